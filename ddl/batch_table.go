package ddl

import (
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/internal/reserved"
)

// maxInterleaveDepth counts the root table too.
const maxInterleaveDepth = 7

// alter returns the table that a statement changes.
func (b *batch) alter(table string) *object {
	b.about("table", table)
	o := b.use("table", table)
	o.own()
	return o
}

// own copies the lists of a table before its first change. Until then they are the caller's.
func (o *object) own() {
	if t := o.table; t != nil && !o.owned {
		t.Columns = append(make([]Column, 0, len(t.Columns)*3/2+2), t.Columns...)
		t.ForeignKeys, t.Checks, o.owned = slices.Clone(t.ForeignKeys), slices.Clone(t.Checks), true
	}
}

func (s CreateTable) applyTo(b *batch) {
	b.about("table", s.Name)
	o := b.create("table", s.Name, s.IfNotExists)
	if o == nil {
		return
	}
	o.table, o.depth = &s, 1
	for i := range s.Columns {
		b.useDefault(o, &s.Columns[i])
	}
	for _, k := range s.ForeignKeys {
		b.foreignKey(o, k)
	}
	for _, c := range s.Checks {
		b.constraint(o, c.Name)
	}
	if b.part++; s.Interleave.Parent == "" {
		return
	}
	parent := b.use("table", s.Interleave.Parent)
	b.require(o, parent, childTable, "")
	if parent.table != nil {
		b.checkUnder(parent.table, &s, s.PrimaryKey)
		b.checkNullability(parent.table, &s)
		if o.depth += parent.depth; o.depth > maxInterleaveDepth {
			b.fail("it is interleaved more than %d tables deep", maxInterleaveDepth)
		}
	}
}

// checkUnder checks that key, on columns of t, starts with parent's key.
func (b *batch) checkUnder(parent, t *CreateTable, key []KeyPart) {
	if len(key) < len(parent.PrimaryKey) {
		b.fail("its key is shorter than that of parent %q", parent.Name)
		return
	}
	for i, p := range parent.PrimaryKey {
		want, got := b.find(parent, p.Column), b.find(t, key[i].Column)
		if !strings.EqualFold(want.Name, got.Name) || p.Desc != key[i].Desc || want.Type != got.Type || want.Length != got.Length {
			b.fail("key column %d must match %s.%s in name, type, length and order", i+1, parent.Name, p.Column)
		}
	}
}

// checkNullability checks a child that was read from text. One that is written has no key that accepts NULL.
func (b *batch) checkNullability(parent, child *CreateTable) {
	for i := 0; i < len(parent.PrimaryKey) && !b.writing && !b.pg && b.err == nil; i++ {
		if want, got := b.find(parent, parent.PrimaryKey[i].Column), b.find(child, child.PrimaryKey[i].Column); want.NotNull != got.NotNull {
			b.fail("key column %q must be NOT NULL in both it and parent %q, or in neither", got.Name, parent.Name)
		}
	}
}

func (s RenameTable) applyTo(b *batch) {
	o := b.alter(s.Name)
	if other := b.named(s.To); other != o && other.state == created {
		b.fail("table %q collides with %s %q; they share one namespace that ignores case", s.To, other.kind, other.name)
		return
	}
	rename := func(name *string) {
		if strings.EqualFold(*name, o.name) {
			*name = s.To
		}
	}
	for n := range o.users() {
		if x := n.by.index; x != nil {
			rename(&x.Table)
			rename(&x.InterleaveIn)
		} else if t := n.by.table; t != nil {
			n.by.own()
			rename(&t.Interleave.Parent)
			for i := range t.ForeignKeys {
				rename(&t.ForeignKeys[i].References)
			}
		}
	}
	b.entry(o.name).object = &object{kind: "table", name: o.name, state: dropped}
	if o.name = s.To; o.table != nil {
		o.table.Name = s.To
	}
	b.entry(s.To).object = o
}

func (s SetInterleave) applyTo(b *batch) {
	if t := b.alter(s.Table).table; t != nil {
		if t.Interleave.Parent != s.Interleave.Parent {
			b.fail("it is not interleaved in %q, and its parent cannot change", s.Interleave.Parent)
			return
		}
		t.Interleave = s.Interleave
	}
}

func (s AddRowDeletionPolicy) applyTo(b *batch)     { b.setPolicy(s.Table, false, s.Policy) }
func (s ReplaceRowDeletionPolicy) applyTo(b *batch) { b.setPolicy(s.Table, true, s.Policy) }
func (s DropRowDeletionPolicy) applyTo(b *batch)    { b.setPolicy(s.Table, true, RowDeletionPolicy{}) }

func (b *batch) setPolicy(table string, replaces bool, p RowDeletionPolicy) {
	t := b.alter(table).table
	if t == nil {
		return
	}
	if has := t.RowDeletionPolicy != (RowDeletionPolicy{}); has && !replaces {
		b.fail("it has a row deletion policy already; replace that")
	} else if !has && replaces {
		b.fail("it has no row deletion policy")
	}
	t.RowDeletionPolicy = p
	b.checkPolicy(t)
}

func (b *batch) constraint(table *object, name string) {
	if name == "" {
		return
	}
	if o := b.create(constraint, name, false); o != nil {
		o.owner = table
		b.require(table, o, constraint, name)
	}
}

// foreignKey checks k against whichever of its two tables the batch created.
func (b *batch) foreignKey(from *object, k ForeignKey) {
	b.part++
	b.constraint(from, k.Name)
	to := b.use("table", k.References)
	b.require(from, to, foreignKey, k.Name)
	if from.table != nil {
		b.checkReferring(from.table, k.Columns)
	}
	if to.table == nil || len(k.Columns) != len(k.ReferencedColumns) {
		return
	}
	b.checkReferring(to.table, k.ReferencedColumns)
	for i, name := range k.Columns {
		if referenced := b.find(to.table, k.ReferencedColumns[i]); from.table != nil && b.find(from.table, name).Type != referenced.Type {
			b.fail("column %q must have the type %v, like %s.%s", name, referenced.Type, k.References, referenced.Name)
		}
	}
}

func (s AddForeignKey) applyTo(b *batch) {
	o := b.alter(s.Table)
	if b.foreignKey(o, s.ForeignKey); o.table != nil {
		o.table.ForeignKeys = append(o.table.ForeignKeys, s.ForeignKey)
	}
}

func (s AddCheck) applyTo(b *batch) {
	o := b.alter(s.Table)
	if t := o.table; t != nil {
		b.checkReads(t, s.Check)
		t.Checks = append(t.Checks, s.Check)
	}
	b.constraint(o, s.Check.Name)
}

func (s DropConstraint) applyTo(b *batch) {
	o := b.alter(s.Table)
	c := b.use(constraint, s.Name)
	if c.owner != nil && c.owner != o {
		b.fail("constraint %q belongs to table %q", s.Name, c.owner.name)
		return
	}
	if o.table != nil && c.state == assumed {
		o.adopt(s.Name)
	}
	o.release(func(n *need) bool { return (n.kind == foreignKey || n.kind == constraint) && n.name == s.Name })
	b.drop(constraint, s.Name, false)
	if t := o.table; t != nil {
		t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(k ForeignKey) bool { return k.Name == s.Name })
		t.Checks = slices.DeleteFunc(t.Checks, func(c Check) bool { return c.Name == s.Name })
	}
}

// adopt gives a name that Spanner chose to the first of the table's unnamed
// constraints that it fits. Such names begin FK_Table_Referenced_ or CK_Table_.
func (o *object) adopt(name string) {
	t := o.table
	if i := slices.IndexFunc(t.Checks, func(c Check) bool { return c.Name == "" }); i >= 0 && reserved.HasPrefix(name, "CK_") {
		t.Checks[i].Name = name
	}
	for n := o.needs; n != nil; n = n.nextNeed {
		if n.kind == foreignKey && n.name == "" && reserved.HasPrefix(name, "FK_"+t.Name+"_"+n.on.name+"_") {
			if i := slices.IndexFunc(t.ForeignKeys, func(k ForeignKey) bool { return k.Name == "" && k.References == n.on.name }); i >= 0 {
				n.name, t.ForeignKeys[i].Name = name, name
				return
			}
		}
	}
}
