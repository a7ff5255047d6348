package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/reserved"
	"github.com/keyspan-go/keyspan/keys"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// widened returns x's columns and, if it is a local key, the partition columns that make it global.
func (x *index) widened() []string {
	columns := x.Columns()
	if x.scope == nil || x.table.lookup(x.scope.Missing) == nil {
		return columns
	}
	for _, name := range x.scope.Missing {
		if !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
	}
	return columns
}

// carryIndexes takes the keys first, since a table has room for only so many indexes.
func (p *planner) carryIndexes(t *table) error {
	for _, unique := range []bool{true, false} {
		for _, x := range t.indexes {
			var err error
			switch {
			case x.IsKey() != unique:
			case p.excluded[x.String()] && unique:
				p.reportExcludedRule(x)
			case p.excluded[x.String()]:
				p.report(Note, NotCarried, x, "it is left out, as the options ask", "add it again if a query needs it")
			case unique:
				err = p.carryKey(x)
			default:
				err = p.carryPlainIndex(x)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// whyNoIndex is [planner.unindexable] without the fix.
func (p *planner) whyNoIndex(x *index, columns []*column) string {
	problem, _ := p.unindexable(x, columns)
	return problem
}

// unindexable says why Spanner can have no index like x, if so.
func (p *planner) unindexable(x *index, columns []*column) (problem, fix string) {
	t := x.table
	switch method := strings.ToLower(x.Method); {
	case x.Kind == schema.IndexFullText, x.Kind == schema.IndexSpatial:
		return "a " + x.Kind.String() + " index is not carried over", "rebuild it with Spanner's own search or on columns of your own"
	case method != "" && method != "btree" && method != "hash" && method != "bitmap":
		return "a " + method + " index is not carried over", "rebuild it with Spanner's own search or on columns of your own"
	case len(x.Parts) == 0 || len(x.Columns()) != len(x.Parts):
		return "an index on an expression is not carried over", "add a generated column for the expression, and index that"
	case columns == nil:
		return "it names a column that the plan lacks", "add another index if a query needs it"
	case len(t.newIndexes) >= ddl.MaxIndexes:
		return fmt.Sprintf("a table has at most %d indexes", ddl.MaxIndexes), "drop the ones that no query uses"
	}
	width := len(t.primaryKey())
	for i, c := range columns {
		if !c.inKey && !slices.Contains(columns[:i], c) {
			width++
		}
		cut := i < len(x.Parts) && x.Parts[i].Prefix > 0
		switch {
		case !c.definition().CanBeKey(p.opts.Dialect):
			return fmt.Sprintf("%s is %s, which %v cannot index", c.Source, typeName(c.SourceType), p.opts.Dialect), "choose another type for the column in the options"
		case c.stats != nil && c.stats.MaxBytes > maxKeyBytes, cut && c.stats == nil && c.mayOutgrowKey():
			return fmt.Sprintf("values of %s can be over the %d bytes that an index key holds", c.Source, maxKeyBytes), "index a generated column with the start or the hash of the value"
		}
	}
	if size := keyBytes(slices.Concat(columns, t.key)); size > maxKeyBytes {
		return fmt.Sprintf("with the primary key its longest values add up to %d bytes, over the %d that an index key holds", size, maxKeyBytes),
			"index a generated column with the start or the hash of the values"
	}
	if width > ddl.MaxKeyColumns {
		return fmt.Sprintf("with the primary key it has %d columns, over the limit of %d", width, ddl.MaxKeyColumns), "index fewer columns"
	}
	return "", ""
}

// carryPlainIndex keeps x as an index that allows duplicates.
func (p *planner) carryPlainIndex(x *index) error {
	t := x.table
	columns := t.lookup(x.Columns())
	if problem, fix := p.unindexable(x, columns); problem != "" {
		p.report(Warning, NotCarried, x, problem, fix)
		return nil
	}
	out := x.onColumns(columns)
	if x.Where != "" && t.rules.LeavesOutNulls(x.Index) {
		out.NullFiltered = anyNullable(columns)
	} else if x.Where != "" {
		p.report(Note, Changed, x, "it covers every row, not only those where "+x.Where, "drop it if that costs too much")
	}
	return p.addIndex(out)
}

// addLookup indexes the columns that lead the key x, for the queries that name them.
func (p *planner) addLookup(x *index, unique bool) error {
	leading := *x.Index
	if i := slices.IndexFunc(x.Parts, func(part schema.IndexPart) bool { return part.Column == "" }); i >= 0 {
		leading.Parts = x.Parts[:i]
	}
	plain := &index{Index: &leading, table: x.table}
	columns := x.table.lookup(leading.Columns())
	if unique {
		columns = x.table.lookup(x.widened())
	}
	if p.whyNoIndex(plain, columns) != "" || p.mayOutgrowIndex(plain, columns) {
		return nil
	}
	out := x.onColumns(columns)
	if out.Unique, out.NullFiltered = unique, unique && anyNullable(columns); !unique {
		out.suffix = lookupSuffix
	}
	return p.addIndex(out)
}

const lookupSuffix = "lookup"

func anyNullable(columns []*column) bool {
	return slices.ContainsFunc(columns, func(c *column) bool { return !c.NotNull })
}

// onColumns returns an index like x on the given columns, which start as x's parts do.
func (x *index) onColumns(columns []*column) newIndex {
	out := newIndex{CreateIndex: ddl.CreateIndex{Table: x.table.name}, src: x, columns: columns}
	for i, c := range columns {
		if !slices.Contains(columns[:i], c) {
			out.Key = append(out.Key, ddl.KeyPart{Column: c.Name, Desc: i < len(x.Parts) && x.Parts[i].Desc})
		}
	}
	return out
}

// addIndex adds an index that is on columns of the source, with those that it stores and its shard.
func (p *planner) addIndex(out newIndex) error {
	x, t := out.src, out.src.table
	if x.shards > 0 {
		if err := p.shard(&out); err != nil {
			return fmt.Errorf("plan: options: %v cannot be sharded: %w", x, err)
		}
	}
	for _, name := range x.Include {
		if c := t.bySource[name]; c != nil && !c.inKey && !slices.Contains(out.columns, c) && !slices.Contains(out.Storing, c.Name) {
			out.Storing = append(out.Storing, c.Name)
		}
	}
	t.newIndexes = append(t.newIndexes, out)
	return nil
}

// shard puts a shard column before an index. It hashes the first column, so that a
// lookup reads one shard. Many rows share a time, so for that it hashes the row's
// key, or in a unique index the index's own other columns.
func (p *planner) shard(out *newIndex) error {
	t, first := out.src.table, out.columns[0]
	hashed := []*column{first}
	if isTime(first.SourceType) {
		if hashed = t.key; out.Unique {
			hashed = out.columns
		}
	}
	hashed = slices.DeleteFunc(slices.Clone(hashed), func(c *column) bool {
		return c.Generated != "" || hashable[c.Type] == 0 && (c.Type != ddl.Timestamp || p.pg())
	})
	if len(hashed) == 0 {
		return fmt.Errorf("it has no column that %v can hash", p.opts.Dialect)
	}
	name := t.nameColumn(first.Name + "_shard")
	key := keys.Composite{Prefix: name, Shards: out.src.shards, Hashed: names(hashed)}
	for _, c := range slices.Concat(out.columns, hashed) {
		typ, ok := c.Type.KeyType()
		if !ok {
			return fmt.Errorf("%v is %v", c, c.Type)
		}
		if i := len(key.Parts); !slices.ContainsFunc(key.Parts, func(part keys.Part) bool { return part.Name == c.Name }) {
			key.Parts = append(key.Parts, keys.Part{Name: c.Name, Type: typ, Desc: i < len(out.Key) && out.Key[i].Desc})
		}
	}
	if err := key.Validate(); err != nil {
		return err
	}
	shard := Column{Name: name, Type: ddl.Int64, NotNull: !anyNullable(hashed), Conversion: Computed}
	t.columns = append(t.columns, &column{table: t, Column: shard, hash: &hash{Composite: key, parts: hashed}})
	out.Key, out.prefix = ddl.CompositeKey(key), &key
	p.report(Warning, KeyChanged, out.src, fmt.Sprintf("it is spread over %d shards by the added column %s", key.Shards, name),
		"read a range from every shard, with the index's keys.Composite in the plan")
	return nil
}

// dropRepeatedIndexes leaves out the indexes that Spanner would store twice. It
// builds its own for each foreign key, and never uses another for that.
func (p *planner) dropRepeatedIndexes(t *table) {
	all := slices.Clone(t.newIndexes)
	t.newIndexes = t.newIndexes[:0]
	for i, x := range all {
		columns := collect(x.Key, func(part ddl.KeyPart) string { return part.Column })
		plain := !x.Unique && len(x.Storing) == 0 && x.src.chosenName == "" && slices.Equal(x.Key, ddl.Key(columns...))
		backs := slices.IndexFunc(t.newForeignKeys, func(k ddl.ForeignKey) bool { return slices.Equal(k.Columns, columns) })
		startsWith := func(key []ddl.KeyPart) bool { return len(key) >= len(x.Key) && slices.Equal(key[:len(x.Key)], x.Key) }
		served := func(other newIndex) bool { return !other.NullFiltered && startsWith(other.Key) }
		switch {
		case x.suffix == lookupSuffix && len(x.Storing) == 0 && (backs >= 0 || startsWith(ddl.Key(names(t.primaryKey())...)) ||
			slices.ContainsFunc(t.newIndexes, served) || slices.ContainsFunc(all[i+1:], served)):
		case plain && backs >= 0:
			p.report(Note, NotCarried, x.src, "it only repeats the index that Spanner builds for a foreign key",
				"take its name out of any hints; add it again if a query looks for NULL in it")
		default:
			t.newIndexes = append(t.newIndexes, x)
		}
	}
}

// nameIndexes comes after the foreign keys have their names, which MySQL gives to their indexes too.
func (p *planner) nameIndexes(t *table) {
	for i, x := range t.newIndexes {
		name := x.src.Name
		if x.src.onPartition || x.src.Kind == schema.IndexPrimary && p.src.Dialect.IsMySQL() {
			name = "" // it would name one partition, or be PRIMARY
		}
		words := append(names(x.columns), cmp.Or(x.suffix, "idx"))
		if name = cmp.Or(x.src.chosenName, name); x.suffix != "" && name != "" {
			name, words = "", []string{strings.TrimPrefix(name, t.src.Name.Name+"_"), x.suffix}
		}
		t.newIndexes[i].Name = p.nameWithin(t, reserved.Index, x.src, name, words)
	}
}
