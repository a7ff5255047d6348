package parse

import "github.com/keyspan-go/keyspan/ddl"

// A replay builds the Schema. Package ddl applies the statements, and this adds where each object came from.
type replay struct {
	state      *ddl.Schema
	statements []*Statement
	current    *Statement

	altered   map[*ddl.CreateTable][]*Statement
	sequences map[*ddl.CreateSequence]Pos
}

// creations are what each CREATE named, in order. That may be an older object, or one dropped since.
type creations struct {
	tables  []creation[ddl.CreateTable]
	indexes []creation[ddl.CreateIndex]
}

type creation[T any] struct {
	object *T
	by     *Statement
	lines  []int32 // of a table's columns, then of its foreign keys
}

func newReplay(d ddl.Dialect) replay {
	return replay{state: ddl.NewSchema(d), altered: map[*ddl.CreateTable][]*Statement{}, sequences: map[*ddl.CreateSequence]Pos{}}
}

// apply records an action of the current statement. Table names the table whose columns or foreign keys it changes, if any.
func (r *replay) apply(a Action, table string) {
	s := r.current
	if s.Actions == nil {
		s.Actions = s.firstAction[:0]
	}
	if faults := r.state.Apply(a.DDL); faults != nil {
		s.Refused = append(s.Refused, faults...)
	}
	if table != "" {
		a.Table = r.knownTable(table)
	}
	s.Actions = append(s.Actions, a)
	if a.Table == nil {
		return
	}
	if by := r.altered[a.Table]; len(by) == 0 || by[len(by)-1] != s {
		r.altered[a.Table] = append(by, s)
	}
}

// knownTable returns the table with that name in any letter case, or nil. The next two are alike.
func (r *replay) knownTable(name string) *ddl.CreateTable {
	definition, _ := r.state.Lookup(name)
	t, _ := definition.(*ddl.CreateTable)
	return t
}

func (r *replay) knownIndex(name string) *ddl.CreateIndex {
	definition, _ := r.state.Lookup(name)
	x, _ := definition.(*ddl.CreateIndex)
	return x
}

func (r *replay) knownSequence(name string) *ddl.CreateSequence {
	definition, _ := r.state.Lookup(name)
	q, _ := definition.(*ddl.CreateSequence)
	return q
}

// survivors picks out the first creation of each object that is left.
type survivors[T any] struct{ kept, rest []creation[T] }

func survivorsOf[T any](all []creation[T]) survivors[T] { return survivors[T]{all[:0], all} }

// keep must be given the objects in the order of their creation.
func (s *survivors[T]) keep(object *T) {
	for i, c := range s.rest {
		if c.object == object {
			s.kept, s.rest = append(s.kept, c), s.rest[i+1:]
			return
		}
	}
}

func (r *replay) schema(d ddl.Dialect, all creations) *Schema {
	s := &Schema{Dialect: d, Statements: r.statements, state: r.state}
	tables, indexes := survivorsOf(all.tables), survivorsOf(all.indexes)
	for object := range r.state.Objects() {
		switch object := object.(type) {
		case *ddl.CreateSchema:
			s.Schemas = append(s.Schemas, object.Name)
		case *ddl.CreateSequence:
			s.Sequences = append(s.Sequences, Sequence{*object, r.sequences[object]})
		case *ddl.CreateTable:
			tables.keep(object)
		case *ddl.CreateIndex:
			indexes.keep(object)
		}
	}
	s.addTables(tables.kept, r.altered)
	s.addIndexes(indexes.kept)
	return s
}

func (s *Schema) addTables(created []creation[ddl.CreateTable], altered map[*ddl.CreateTable][]*Statement) {
	s.Tables, s.tables = make([]*Table, len(created)), make(map[string]*Table, len(created))
	tables := make([]Table, len(created))
	for i, c := range created {
		tables[i] = Table{CreateTable: c.object, Pos: c.by.Pos, created: c.by, lines: c.lines, altered: altered[c.object]}
		s.Tables[i], s.tables[c.object.Name] = &tables[i], &tables[i]
	}
}

// addIndexes gives each table its indexes. Those that were created in a row, as most are, share one array.
func (s *Schema) addIndexes(created []creation[ddl.CreateIndex]) {
	all := make([]Index, len(created))
	for i, c := range created {
		all[i] = Index{c.object, c.by.Pos}
	}
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Table == all[0].Table {
			n++
		}
		if t := s.tables[all[0].Table]; t != nil && t.Indexes == nil {
			t.Indexes = all[:n:n]
		} else if t != nil {
			t.Indexes = append(t.Indexes, all[:n]...)
		}
		all = all[n:]
	}
}
