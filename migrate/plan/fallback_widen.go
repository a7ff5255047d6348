package plan

import (
	"fmt"
	"slices"

	"github.com/keyspan-go/keyspan/internal/sqllex"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// keyDigits is the number of digits in Spanner's highest key.
const keyDigits = 19

// findNarrow follows Spanner's keys from the generated columns along foreign
// keys, and warns of what would refuse them although no statement can mend it.
func (b *fallbackBuilder) findNarrow() error {
	for _, ref := range b.opts.Widen {
		if t := b.tables[ref.Table]; t == nil || t.Column(ref.Column) == nil {
			return fmt.Errorf("plan: Widen: the source has no column %q", ref)
		}
	}
	if b.opts.OneWay {
		return nil
	}
	next := b.keyFlow()
	queue := slices.Clone(b.opts.Widen)
	for _, g := range b.counters {
		queue = append(queue, fedColumns(g)...)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if ref := b.declarer(queue[0]); !b.keyed[ref] {
			b.keyed[ref] = true
			queue = append(queue, next[ref]...)
		}
	}
	for _, t := range b.source.Tables {
		var limits []expression
		for _, check := range t.Checks {
			if e := b.parse(check.Expr); e.bounds() {
				limits = append(limits, e)
			}
		}
		for _, c := range t.Columns {
			if ref := (schema.ColumnRef{Table: t.Name, Column: c.Name}); b.keyed[b.declarer(ref)] {
				b.checkKeyed(ref, c.Type, limits)
			}
		}
	}
	return nil
}

func fedColumns(g *schema.Generator) []schema.ColumnRef {
	if g.Owner == (schema.ColumnRef{}) || slices.Contains(g.Columns, g.Owner) {
		return g.Columns
	}
	return append(slices.Clone(g.Columns), g.Owner)
}

// keyFlow returns, for each column, those that must be as wide as it is.
func (b *fallbackBuilder) keyFlow() map[schema.ColumnRef][]schema.ColumnRef {
	next := map[schema.ColumnRef][]schema.ColumnRef{}
	for _, t := range b.source.Tables {
		for _, fk := range t.ForeignKeys {
			for i := range min(len(fk.Columns), len(fk.RefColumns)) {
				child := b.declarer(schema.ColumnRef{Table: t.Name, Column: fk.Columns[i]})
				parent := b.declarer(schema.ColumnRef{Table: fk.RefTable, Column: fk.RefColumns[i]})
				next[parent] = append(next[parent], child)
				if b.source.Dialect != schema.Postgres { // the others want one type at both ends
					next[child] = append(next[child], parent)
				}
			}
		}
	}
	return next
}

// declarer returns the column that ref is inherited from, by a partition or
// by INHERITS, since only that one can be altered. Otherwise it returns ref.
func (b *fallbackBuilder) declarer(ref schema.ColumnRef) schema.ColumnRef {
	for range b.tables { // a bound, in case a hand-built schema has a cycle
		t := b.tables[ref.Table]
		if t == nil {
			break
		}
		parents := append([]schema.Name{t.PartitionOf}, t.Inherits...)
		i := slices.IndexFunc(parents, func(name schema.Name) bool {
			return b.tables[name] != nil && b.tables[name].Column(ref.Column) != nil
		})
		if i < 0 {
			break
		}
		ref.Table = parents[i]
	}
	return ref
}

// narrow returns the columns to widen in a statement on t.
func (b *fallbackBuilder) narrow(t *schema.Table) (columns []schema.Column) {
	for _, c := range t.Columns {
		if isNarrowNumber(c.Type) && b.keyed[schema.ColumnRef{Table: t.Name, Column: c.Name}] {
			columns = append(columns, c)
		}
	}
	return columns
}

// widened reports whether a column's type changes, in its own table's statement or a parent's.
func (b *fallbackBuilder) widened(t *schema.Table, c *schema.Column) bool {
	return c != nil && isNarrowNumber(c.Type) && b.keyed[b.declarer(schema.ColumnRef{Table: t.Name, Column: c.Name})]
}

func isNarrowNumber(t schema.Type) bool {
	return t.Dims == 0 && (t.Kind == schema.TypeInt && t.Bytes < 8 ||
		t.Kind == schema.TypeDecimal && t.Scale == 0 && 0 < t.Precision && t.Precision < keyDigits)
}

// checkKeyed warns of what keeps a column from holding Spanner's keys: its type, or one of its table's limits.
func (b *fallbackBuilder) checkKeyed(ref schema.ColumnRef, t schema.Type, limits []expression) {
	isShortText := 0 < t.Length && t.Length < keyDigits && t.Kind != schema.TypeInt
	isShortFraction := t.Kind == schema.TypeDecimal && t.Scale != 0 && t.Precision-t.Scale < keyDigits
	if isShortText || isShortFraction || t.Kind == schema.TypeFloat {
		b.warn(ByHand, ref, "its type cannot hold Spanner's keys", fmt.Sprintf("widen it to %d digits", keyDigits))
	}
	for _, limit := range limits {
		if limit.reads(ref.Column) {
			b.warn(BlocksChange, ref, "CHECK ("+limit.sql+") may refuse Spanner's keys", "drop it if it sets an upper limit")
		}
	}
}

// An expression is a check or a computed column of the source.
type expression struct {
	sql    string
	tokens []sqllex.Token
}

func (b *fallbackBuilder) parse(sql string) expression {
	syntax := sqllex.Postgres()
	syntax.Backticks, syntax.Brackets = b.source.Dialect.IsMySQL(), b.source.Dialect == schema.SQLServer
	tokens, _ := sqllex.Tokenize(sql, syntax) // text that cannot be read names nothing
	return expression{sql, tokens}
}

func (e expression) reads(column string) bool {
	return slices.ContainsFunc(e.tokens, func(t sqllex.Token) bool { return t.Is(column) || t.Kind == sqllex.Quoted && t.Text == column })
}

// bounds reports whether e has <, <= or BETWEEN in it.
func (e expression) bounds() bool {
	for i, t := range e.tokens {
		if t.Is("BETWEEN") || t.Is("<") && i+1 < len(e.tokens) && !e.tokens[i+1].Is(">") {
			return true
		}
	}
	return false
}
