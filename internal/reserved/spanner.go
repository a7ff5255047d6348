package reserved

import (
	"slices"
	"strings"
)

// A Kind says what a name is for, since Spanner reserves different names for each.
type Kind uint8

// The kinds of name.
const (
	Schema Kind = iota + 1
	Table
	Column
	Sequence
	Index
	Constraint
)

var schemas = strings.Fields("aead default definition_schema hll_count information_schema keys kll_quantiles ml net pg public safe spanner")

// BySpanner reports whether Spanner reserves a name, given without its schema, or
// the way it starts. The dialect is PostgreSQL if pg is set.
func BySpanner(kind Kind, name string, pg bool) bool {
	switch kind {
	case Schema:
		return slices.Contains(schemas, strings.ToLower(name)) || HasPrefix(name, "spanner_") || HasPrefix(name, "pg_")
	case Table, Sequence:
		return pg && HasPrefix(name, "pg_")
	case Index:
		return pg && HasPrefix(name, "pg_") || strings.EqualFold(name, "primary_key")
	case Constraint:
		return HasPrefix(name, "pk_") || HasPrefix(name, "ck_is_not_null_")
	}
	return false
}

// HasPrefix reports whether a name starts with prefix, in any letter case.
func HasPrefix(name, prefix string) bool {
	return len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
}
