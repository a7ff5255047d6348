package lint

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/ddl/parse"
	"github.com/keyspan-go/keyspan/internal/spannerexpr"
	"github.com/keyspan-go/keyspan/sequence"
)

func columnName(t *parse.Table, column string) string { return t.Name + "." + column }

// checkKey checks the columns of the primary key that the table does not take from its parent.
func (c *checker) checkKey(t *parse.Table) {
	own := t.PrimaryKey[c.inherited(t):]
	for _, part := range own {
		if column := t.Column(part.Column); column != nil && column.Generated == nil && !spannerexpr.RefusesNull(column, t.Checks, c.dialect) {
			c.reportNullable(t, column)
		}
	}
	if c.checkSize(t, t.Name, t.Pos, own, t.PrimaryKey) {
		return
	}
	for i := range t.Indexes {
		x := &t.Indexes[i]
		if !c.replaced[i] {
			c.checkSize(t, indexName(x), x.Pos, x.Key, t.PrimaryKey)
		}
	}
}

func (c *checker) reportNullable(t *parse.Table, column *ddl.Column) {
	f := Finding{
		Kind: NullableKey, Severity: Warning, Object: columnName(t, column.Name), Problem: "the key accepts NULL",
		Fix: "make it NOT NULL; in a table that exists, refuse NULL with a check, since a key column cannot be altered",
	}
	if column.Default != nil || column.Identity != nil {
		f.Problem += ", and an explicit NULL is stored in place of the default"
	}
	var mend []ddl.Statement
	if name, err := c.dialect.Quote(column.Name); column.Type == ddl.CommitTimestamp {
		f.Fix = "make it NOT NULL; in a table that exists, always write the column, since a commit timestamp can have no check"
	} else if err == nil {
		mend = append(mend, ddl.AddCheck{Table: t.Name, Check: ddl.Check{Expr: ddl.Raw{GoogleSQL: name + " IS NOT NULL"}}})
	}
	c.add(t.ColumnPos(column.Name), f, mend...)
}

// maxKeyBytes is Spanner's limit on the key of a table, and on that of an index with its table's.
const maxKeyBytes = 8 << 10

// A keyColumn is a column in the key of a table or an index.
type keyColumn struct {
	table  *parse.Table
	column string
}

// checkSize checks the size of a key made of its own parts and the table's key, and
// reports whether it gave a finding. Most columns of unbounded length hold short ids,
// so unless its name says otherwise such a column is left to noteUnboundedKeys.
func (c *checker) checkSize(t *parse.Table, object string, pos parse.Pos, own, tableKey []ddl.KeyPart) bool {
	declared, ownBytes, noted := 0, 0, len(c.unbounded)
	var longest, text *ddl.Column
	for i, key := range [...][]ddl.KeyPart{own, tableKey} {
		for _, part := range key {
			if i == 1 && inKey(own, part.Column) {
				continue
			}
			column := t.Column(part.Column)
			if column == nil || column.Type != ddl.String && column.Type != ddl.Bytes {
				continue
			}
			switch declared += column.Length; {
			case i == 1:
			case column.Length == 0 && endsIn(column.Name, prose) && c.flows.of(t, column.Name).shape == unknown:
				text = column
			case column.Length == 0:
				c.noteUnbounded(t, column)
			default:
				if ownBytes += column.Length; column.Type == ddl.String {
					ownBytes += (utf8.UTFMax - 1) * column.Length
				}
				if longest == nil || column.Length > longest.Length {
					longest = column
				}
			}
		}
	}
	problem, fix := "", "give it a shorter length, or key by a hash of it"
	switch {
	case text != nil:
		problem = text.Name + " has no limit on its length, and a write fails if the key passes 8 KiB"
	case declared > maxKeyBytes && longest != nil:
		problem = fmt.Sprintf("the lengths of its key's columns add up to %d, and a write fails if the key passes 8 KiB", declared)
		fix = "give " + longest.Name + " a shorter length, or key by a hash of it"
	case ownBytes > maxKeyBytes:
		c.noteUnbounded(t, longest)
		return false
	default:
		return false
	}
	c.unbounded = c.unbounded[:noted]
	c.add(pos, Finding{Kind: LongKey, Severity: Warning, Object: object, Problem: problem, Fix: fix})
	return true
}

func (c *checker) noteUnbounded(t *parse.Table, column *ddl.Column) {
	for i := len(c.unbounded) - 1; i >= 0 && c.unbounded[i].table == t; i-- {
		if c.unbounded[i].column == column.Name {
			return
		}
	}
	if f := c.flows.of(t, column.Name); f.shape != spread && !f.certain && !inKey(t.PrimaryKey[:c.inherited(t)], column.Name) {
		c.unbounded = append(slices.Grow(c.unbounded, 4), keyColumn{t, column.Name})
	}
}

// noteUnboundedKeys makes one note for the whole schema, since few such columns ever hold a long value.
func (c *checker) noteUnboundedKeys() {
	if len(c.unbounded) == 0 {
		return
	}
	first := c.unbounded[0]
	f := Finding{
		Kind: LongKey, Severity: Note, Object: columnName(first.table, first.column),
		Problem: "its length lets a key pass 8 KiB, at which a write fails", Fix: "give a shorter length to any that holds what users type",
	}
	const most = 5
	others := make([]string, 0, most+1)
	for _, k := range c.unbounded[1:min(len(c.unbounded), 1+most)] {
		others = append(others, columnName(k.table, k.column))
	}
	if more := len(c.unbounded) - 1 - most; more > 0 {
		others = append(others, fmt.Sprintf("and %d more", more))
	}
	if len(others) > 0 {
		f.Problem += " (as do " + strings.Join(others, ", ") + ")"
	}
	c.add(first.table.ColumnPos(first.column), f)
}

func (c *checker) checkColumns(t *parse.Table) {
	for i := range t.Columns {
		switch column := &t.Columns[i]; {
		case column.Identity != nil:
			c.checkSkipRange(columnName(t, column.Name), t.ColumnPos(column.Name), column.Identity.Options)
		case column.Default == nil && column.Generated == nil:
		default:
			c.checkUUIDLength(t, column)
			c.checkShardFormula(t, column)
		}
	}
}

// skipsMost reports whether a generator skips more than half of the keys.
func skipsMost(o sequence.Options) bool { return o.Skip.Size() > 1<<62 }

// checkSkipRange has no mend, since only the stored keys can say what must be skipped.
func (c *checker) checkSkipRange(generator string, pos parse.Pos, o sequence.Options) {
	f := Finding{Kind: WideSkipRange, Object: generator, Fix: "skip only the keys that were imported; on a live database, Audit works out the range"}
	switch {
	case o.Validate() != nil:
		f.Severity, f.Problem = Error, fmt.Sprintf("it has no key left from counter %d with skip range %v, so every draw fails", max(o.StartCounter, 1), o.Skip)
	case skipsMost(o):
		share := float64(o.Skip.Size()) / (1 << 63)
		f.Severity, f.Problem = Warning, fmt.Sprintf("skip range %v covers %.4g%% of the key space, and new keys crowd into the rest", o.Skip, 100*share)
		if share > 0.99 {
			f.Severity = Error
		}
	default:
		return
	}
	c.add(pos, f)
}
