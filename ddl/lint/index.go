package lint

import (
	"slices"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/ddl/parse"
	"github.com/keyspan-go/keyspan/internal/spannerexpr"
)

// checkIndexes reports the indexes that cost a write, and that no query or rule needs.
func (c *checker) checkIndexes(t *parse.Table) {
	indexes := t.Indexes[:min(len(t.Indexes), ddl.MaxIndexes)]
	for i := len(indexes) - 1; i >= 0; i-- { // of two that are equal, the later one goes
		x := &indexes[i]
		if len(x.Key) == 0 {
			continue
		}
		repeated := ""
		if repeatsKey(x, t.PrimaryKey) {
			repeated = "the primary key"
		}
		for j := 0; j < len(indexes) && repeated == ""; j++ {
			if other := &indexes[j]; j != i && c.serves(t, other, x) && !c.replaced[j] {
				repeated = "index " + other.Name
			}
		}
		if repeated != "" {
			c.replaced[i] = true
			c.add(x.Pos, Finding{
				Kind: RedundantIndex, Severity: Warning, Object: indexName(x),
				Problem: repeated + " serves the same look-ups, so this index only slows writes",
				Fix:     "drop it, once no query names it",
			}, ddl.DropIndex{Name: indexName(x)})
		}
	}
}

func startsWith(key, prefix []ddl.KeyPart) bool {
	return len(prefix) <= len(key) && slices.Equal(key[:len(prefix)], prefix)
}

// repeatsKey reports whether an index has the rows in the order that the table has them, and adds no rule.
func repeatsKey(x *parse.Index, key []ddl.KeyPart) bool {
	if len(key) == 0 || len(x.NotNull) > 0 {
		return false
	}
	return slices.Equal(x.Key, key) || !x.Unique && startsWith(key, x.Key) || !x.NullFiltered && startsWith(x.Key, key)
}

// serves reports whether index a has every row and column of b, in b's order, and keeps b's rule.
func (c *checker) serves(t *parse.Table, a, b *parse.Index) bool {
	if !startsWith(a.Key, b.Key) || b.Unique && (!a.Unique || len(a.Key) > len(b.Key) || a.NullFiltered != b.NullFiltered) {
		return false
	}
	for _, p := range a.Key {
		if a.NullFiltered && !c.filters(t, b, p.Column) {
			return false
		}
	}
	if slices.ContainsFunc(a.NotNull, func(name string) bool { return !c.filters(t, b, name) }) {
		return false
	}
	return !slices.ContainsFunc(b.Storing, func(name string) bool { return !slices.Contains(a.Storing, name) && !inKey(a.Key, name) })
}

// filters reports whether the index has no row with a NULL in the column.
func (c *checker) filters(t *parse.Table, x *parse.Index, column string) bool {
	return x.NullFiltered && inKey(x.Key, column) || slices.Contains(x.NotNull, column) ||
		spannerexpr.RefusesNull(t.Column(column), t.Checks, c.dialect)
}
