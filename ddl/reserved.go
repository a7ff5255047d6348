package ddl

import "strings"

// The words that cannot be names unless they are quoted.
var (
	googleSQLReserved = newWordSet(`all and any array as asc assert_rows_modified at between by case cast collate
		contains create cross cube current default define desc distinct else end enum escape except exclude exists
		extract false fetch following for from full graph_table group grouping groups hash having if ignore in inner
		intersect interval into is join lateral left like limit lookup merge natural new no not null nulls of on or
		order outer over partition preceding proto range recursive respect right rollup rows select set some struct
		tablesample then to treat true unbounded union unnest using when where window with within
		current_date current_datetime current_time current_timestamp`)  // not reserved, but read as functions

	postgreSQLReserved = newWordSet(`all analyse analyze and any array as asc asymmetric authorization binary both case
		cast check collate collation column concurrently constraint create cross current_catalog current_date
		current_role current_schema current_time current_timestamp current_user default deferrable desc distinct do
		else end except false fetch for foreign freeze from full grant group having ilike in initially inner intersect
		into is isnull join lateral leading left like limit localtime localtimestamp natural not notnull null offset on
		only or order outer overlaps placing primary references returning right select session_user similar some
		symmetric synonym table tablesample then to trailing true ttl union unique user using variadic verbose when
		where window with`)
)

// A wordSet holds lower-case words. Most names are ruled out by their
// first byte and their length, without being lower-cased or hashed.
type wordSet struct {
	words   map[string]bool
	lengths [32]uint32 // for each initial, a bit for each length
}

func newWordSet(words string) *wordSet {
	set := &wordSet{words: make(map[string]bool)}
	for word := range strings.FieldsSeq(words) {
		set.words[word] = true
		set.lengths[word[0]%32] |= 1 << len(word)
	}
	return set
}

// has reports whether name, in any case, is in the set.
func (s *wordSet) has(name string) bool {
	if name == "" || s.lengths[name[0]%32]&(1<<len(name)) == 0 {
		return false
	}
	lower := make([]byte, 0, 32)
	for _, c := range []byte(name) {
		if byteClasses[c] == upperCase {
			c += 'a' - 'A'
		}
		lower = append(lower, c)
	}
	return s.words[string(lower)]
}
