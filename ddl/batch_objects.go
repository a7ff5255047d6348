package ddl

import (
	"fmt"
	"iter"
	"strings"

	"github.com/keyspan-go/keyspan/internal/slab"
	"github.com/keyspan-go/keyspan/sequence"
)

// A batch is what the statements so far have created, used and dropped.
type batch struct {
	writer
	namespace
	created []*object
	writing bool // the statements are a program's own, and were not read from text

	objectSlab slab.Slab[object]
	needSlab   slab.Slab[need]
}

func newBatch(d Dialect) batch {
	return batch{writer: d.checker()}
}

// An object is one name in the database's namespace.
type object struct {
	kind, name     string
	state          state
	owned          bool  // see own
	children       int32 // the tables and indexes interleaved in it
	depth, indexes int32

	// The definition, if the batch created it.
	sequence *CreateSequence
	table    *CreateTable
	index    *CreateIndex
	owner    *object // of a constraint: its table

	needs, neededBy *need // the newest of each list
}

func (o *object) definition() Statement {
	switch {
	case o.table != nil:
		return o.table
	case o.index != nil:
		return o.index
	case o.sequence != nil:
		return o.sequence
	case o.kind == "schema" && o.state == created:
		return &CreateSchema{Name: o.name}
	}
	return nil
}

type state uint8

const (
	assumed state = iota // used without being created, so it must exist already
	created
	dropped
)

// A need is a reason why an object cannot be dropped.
type need struct {
	on, by   *object
	kind     string
	name     string // of the foreign key or the column that has the need, if it is not by itself
	released bool

	nextNeed, nextUser *need // in the lists of by and of on
}

// The kinds of need.
const (
	index         = "index"
	childIndex    = "interleaved index"
	childTable    = "interleaved table"
	foreignKey    = "foreign key"
	columnDefault = "the default of column"
	changeStream  = "change stream"
	constraint    = "constraint" // held by its table only so that both go together
)

func (b *batch) require(by, on *object, kind, name string) {
	n := b.needSlab.New()
	n.on, n.by, n.kind, n.name, n.nextNeed, n.nextUser = on, by, kind, name, by.needs, on.neededBy
	by.needs, on.neededBy = n, n
	n.count(1)
}

// release ends those of o's needs for which done is true.
func (o *object) release(done func(*need) bool) {
	for link := &o.needs; *link != nil; {
		if n := *link; done(n) {
			n.released, *link = true, n.nextNeed
			n.count(-1)
		} else {
			link = &n.nextNeed
		}
	}
}

func (n *need) count(delta int32) {
	switch n.kind {
	case childTable, childIndex:
		n.on.children += delta
	case index:
		n.on.indexes += delta
	}
}

// users returns the needs that others have of o.
func (o *object) users() iter.Seq[*need] {
	return func(yield func(*need) bool) {
		for link := &o.neededBy; *link != nil; {
			if n := *link; n.released {
				*link = n.nextUser
			} else if link = &n.nextUser; !yield(n) {
				return
			}
		}
	}
}

func (b *batch) about(kind, name string) { b.kind, b.object = kind, name }

// create records an object. It returns nil if the name is taken.
func (b *batch) create(kind, name string, ifNotExists bool) *object {
	e := b.entry(name)
	o := e.object
	switch {
	case o.state == created:
		if !ifNotExists || o.kind != kind || o.name != name {
			b.fail("%s %q collides with %s %q; they share one namespace that ignores case", kind, name, o.kind, o.name)
		}
		if o.kind != constraint || kind == constraint {
			return nil
		}
		fallthrough // the constraint stays in its table, which may be in another schema
	case o == &noObject || o.state == dropped:
		o = b.objectSlab.New()
		e.object = o
	case !ifNotExists:
		b.fail("an earlier statement uses %s %q; create it first", kind, name)
	}
	o.kind, o.name, o.state = kind, name, created
	b.created = append(b.created, o)
	if schema, _, ok := strings.Cut(name, "."); ok {
		b.require(o, b.use("schema", schema), kind, "")
	}
	return o
}

// use returns the named object. It has no definition unless the batch created it.
func (b *batch) use(kind, name string) *object {
	e := b.entry(name)
	o := e.object
	switch {
	case o == &noObject:
		o = &object{kind: kind, name: name}
		e.object = o
	case o.state == dropped:
		b.fail("an earlier statement drops %s %q", kind, name)
		return &object{kind: kind, name: name}
	case o.state == assumed:
	case o.kind != kind:
		b.fail("%q is not a %s but the %s created before", name, kind, o.kind)
		return &object{kind: kind, name: name}
	case o.name != name:
		b.fail("%s %q was created as %q, and DDL must match the case", kind, name, o.name)
	}
	return o
}

// drop forgets an object, which nothing may need.
func (b *batch) drop(kind, name string, ifExists bool) {
	b.about(kind, name)
	if ifExists && b.named(name).state == dropped {
		return
	}
	o := b.use(kind, name)
	o.release(func(n *need) bool {
		if n.on.owner == o { // a table takes its constraints with it
			n.on.state = dropped
		}
		return true
	})
	for n := range o.users() {
		b.fail("%s needs it; drop that first", n.describe())
		break
	}
	*o = object{kind: kind, name: name, state: dropped}
}

func (n *need) describe() string {
	if n.kind == foreignKey || n.kind == columnDefault {
		return fmt.Sprintf("%s %q of table %q", n.kind, n.name, n.by.name)
	}
	return fmt.Sprintf("%s %q", n.kind, n.by.name)
}

func (s CreateSchema) applyTo(b *batch) {
	b.about("schema", s.Name)
	b.create("schema", s.Name, s.IfNotExists)
}

func (s DropSchema) applyTo(b *batch)       { b.drop("schema", s.Name, s.IfExists) }
func (s DropSequence) applyTo(b *batch)     { b.drop("sequence", s.Name, s.IfExists) }
func (s DropTable) applyTo(b *batch)        { b.drop("table", s.Name, s.IfExists) }
func (s DropIndex) applyTo(b *batch)        { b.drop("index", s.Name, s.IfExists) }
func (s DropChangeStream) applyTo(b *batch) { b.drop(changeStream, s.Name, s.IfExists) }

func (SetDefaultSequenceKind) applyTo(*batch) {}

func (s CreateSequence) applyTo(b *batch) {
	b.about("sequence", s.Name)
	if o := b.create("sequence", s.Name, s.IfNotExists); o != nil {
		o.sequence = &s
	}
}

func (s AlterSequence) applyTo(b *batch) {
	b.about("sequence", s.Name)
	if q := b.use("sequence", s.Name).sequence; q != nil {
		if q.Form != s.Form && !b.pg {
			b.fail("it was created in the %v form, and cannot be altered in the %v form", q.Form, s.Form)
		}
		q.Options = s.Change.appliedTo(q.Options)
	}
}

func (c Change) appliedTo(o sequence.Options) sequence.Options {
	if c.RestartCounter != 0 {
		o.StartCounter = c.RestartCounter
	} else {
		o.Skip = c.Skip
	}
	return o
}

func (s CreateChangeStream) applyTo(b *batch) {
	b.about(changeStream, s.Name)
	o := b.create(changeStream, s.Name, s.IfNotExists)
	if o == nil {
		return
	}
	for _, watched := range s.Tables {
		t := b.use("table", watched.Table)
		b.require(o, t, changeStream, "")
		for _, name := range watched.Columns {
			if t.table != nil && t.table.isKey(b.find(t.table, name).Name) {
				b.fail("it cannot name key column %q, which is always watched", name)
			}
			b.require(o, t, changeStream, name)
		}
	}
}
