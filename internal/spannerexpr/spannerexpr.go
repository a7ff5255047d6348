// Package spannerexpr answers questions about the expressions in Spanner's DDL,
// for those that read it.
package spannerexpr

import (
	"slices"
	"strings"
	"sync"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/sqlexpr"
	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// Grammar returns the grammar of a dialect's expressions.
func Grammar(d ddl.Dialect) sqlexpr.Dialect {
	if d == ddl.PostgreSQL {
		return sqlexpr.Postgres
	}
	return sqlexpr.GoogleSQL
}

// Tree returns the tree of an expression, or nil if there is none or it is beyond the parser.
func Tree(e ddl.Expr, d ddl.Dialect) sqlexpr.Expr {
	if e == nil {
		return nil
	}
	if next, ok := e.(ddl.NextValue); ok { // its sequence may have a name that ddl would not write
		return &sqlexpr.Call{Name: "nextval", Args: []sqlexpr.Expr{&sqlexpr.Literal{Kind: sqlexpr.String, Text: next.Sequence}}}
	}
	text, err := e.SQL(d)
	if err != nil {
		return nil
	}
	r, ok := readers[d].Get().(*reader)
	if !ok {
		r = &reader{lexer: sqllex.FromString("", Grammar(d).Syntax())}
	}
	defer readers[d].Put(r)
	r.lexer.Reset(text, 1)
	if r.tokens, err = r.lexer.AppendStatement(r.tokens[:0], len(text)); err != nil {
		return nil
	}
	tree, _ := sqlexpr.ParseTokens(r.tokens[:len(r.tokens)-1], Grammar(d))
	return tree
}

// A reader is kept for the next expression, since a lexer costs more to make than to run on one.
type reader struct {
	lexer  *sqllex.Lexer
	tokens []sqllex.Token
}

var readers [ddl.PostgreSQL + 1]sync.Pool

// Sequence returns the sequence that e draws a key from, if it is such a call.
func Sequence(e sqlexpr.Expr) (name string, ok bool) {
	call, ok := e.(*sqlexpr.Call)
	if !ok || len(call.Args) != 1 || call.Name != "get_next_sequence_value" && call.Name != "nextval" {
		return "", false
	}
	switch arg := Uncast(call.Args[0]).(type) {
	case *sqlexpr.Name:
		return strings.Join(append(arg.Qualifier[:len(arg.Qualifier):len(arg.Qualifier)], arg.Text), "."), true
	case *sqlexpr.Literal:
		return strings.TrimPrefix(strings.ReplaceAll(arg.Text, `"`, ""), "public."), true
	}
	return "", false
}

// IsNewUUID reports whether e is a call that makes a random UUID.
func IsNewUUID(e sqlexpr.Expr) bool {
	call, ok := e.(*sqlexpr.Call)
	return ok && slices.Contains([]string{"generate_uuid", "spanner.generate_uuid", "new_uuid", "gen_random_uuid"}, call.Name)
}

// Terms returns the conditions that must all hold for e to.
func Terms(e sqlexpr.Expr) (terms []sqlexpr.Expr) {
	and, ok := e.(*sqlexpr.Logic)
	if !ok || and.Op != "AND" {
		return []sqlexpr.Expr{e}
	}
	for _, term := range and.Terms {
		terms = append(terms, Terms(term)...)
	}
	return terms
}

// IsColumn reports whether e is the column, in any letter case and under any casts.
func IsColumn(e sqlexpr.Expr, column string) bool {
	name, ok := Uncast(e).(*sqlexpr.Name)
	return ok && len(name.Qualifier) == 0 && strings.EqualFold(name.Text, column)
}

// RefusesNull reports whether c is NOT NULL, by its definition or because one of its
// table's checks says that it IS NOT NULL. It is false if c is nil.
func RefusesNull(c *ddl.Column, checks []ddl.Check, d ddl.Dialect) bool {
	saysSo := func(term sqlexpr.Expr) bool {
		is, ok := term.(*sqlexpr.Is)
		return ok && is.Not && is.What == "NULL" && IsColumn(is.X, c.Name)
	}
	return c != nil && (c.NotNull || slices.ContainsFunc(checks, func(check ddl.Check) bool {
		raw, _ := check.Expr.(ddl.Raw)
		return slices.Contains(raw.Uses, c.Name) && slices.ContainsFunc(Terms(Tree(raw, d)), saysSo)
	}))
}

// Uncast returns what is left of e without the casts around it.
func Uncast(e sqlexpr.Expr) sqlexpr.Expr {
	for {
		cast, ok := e.(*sqlexpr.Cast)
		if !ok {
			return e
		}
		e = cast.X
	}
}

// Columns calls use for each name in e that stands where a column may.
func Columns(e sqlexpr.Expr, use func(name string, quoted bool)) {
	sqlexpr.Walk(e, func(e sqlexpr.Expr) bool {
		switch e := e.(type) {
		case *sqlexpr.Name:
			if len(e.Qualifier) > 0 { // a field of a proto or of JSON
				use(e.Qualifier[0], false)
			} else {
				use(e.Text, e.Quoted)
			}
		case *sqlexpr.Call:
			if n, ok := valueArguments[e.Name]; ok && n < len(e.Args) && !isLiteral(e.Args[0]) { // PostgreSQL's date_trunc starts with its unit
				for _, arg := range e.Args[:n] {
					Columns(arg, use)
				}
				return false
			}
		}
		return true
	})
}

// valueArguments counts the leading arguments that are values, for the functions
// that go on with a word such as DAY or NFKC.
var valueArguments = map[string]int{
	"get_next_sequence_value": 0, "get_internal_sequence_state": 0,
	"date_trunc": 1, "timestamp_trunc": 1, "normalize": 1, "normalize_and_casefold": 1,
	"date_diff": 2, "timestamp_diff": 2,
}

func isLiteral(e sqlexpr.Expr) bool {
	_, ok := Uncast(e).(*sqlexpr.Literal)
	return ok
}
