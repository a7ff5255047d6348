package parse

import (
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
)

// A Schema is what the text leaves behind, each object as the statement that would
// create it now. Lists are in the order of creation.
//
// Names are as Spanner keeps them: without quotes and, in the PostgreSQL dialect,
// in lower case unless they were quoted, and without the schema public.
type Schema struct {
	Dialect    ddl.Dialect
	Statements []*Statement // all that were read, in order

	Schemas   []string // the named schemas
	Sequences []Sequence
	Tables    []*Table

	// Unread lists the SQL files in a folder that have no place among its migrations.
	Unread []string

	tables map[string]*Table
	state  *ddl.Schema
}

// Has reports whether an object of any kind has that name, in any letter case.
func (s *Schema) Has(name string) (found bool) {
	if s.state != nil {
		_, found = s.state.Lookup(name)
	}
	return found
}

// Table returns the table of exactly that name, or nil.
func (s *Schema) Table(name string) *Table { return s.tables[name] }

// A Sequence is a sequence with its present settings. Its start counter is that of
// its last restart.
type Sequence struct {
	ddl.CreateSequence
	Pos // of the last statement that changed it
}

// A Table is a table with its indexes. A key column's NotNull is false if it
// accepts NULL. A table that was given no key has the hidden identity column rowid.
type Table struct {
	*ddl.CreateTable
	Pos
	Indexes []Index

	created *Statement
	lines   []int32      // in that statement, of its columns and then of its foreign keys
	altered []*Statement // oldest first
}

// An Index is a secondary index. A search index, a vector index and an index on an
// expression have no Key.
type Index struct {
	*ddl.CreateIndex
	Pos
}

// Column returns the column with that name in any letter case, or nil.
func (t *Table) Column(name string) *ddl.Column { return columnOf(t.CreateTable, name) }

// ColumnPos returns where a column was defined, or last altered.
func (t *Table) ColumnPos(name string) Pos {
	for _, s := range slices.Backward(t.altered) {
		for _, a := range s.Actions {
			if add, ok := a.DDL.(ddl.AddColumn); ok && add.Column.Name == name || a.Column != nil && a.Column.Name == name {
				return s.Pos
			}
		}
	}
	first := t.created.Actions[0].DDL.(ddl.CreateTable)
	if i := slices.IndexFunc(first.Columns, func(c ddl.Column) bool { return c.Name == name }); i >= 0 {
		return Pos{t.File, int(t.lines[i])}
	}
	return t.Pos
}

// ForeignKeyPos returns where one of the table's foreign keys was defined.
func (t *Table) ForeignKeyPos(k ddl.ForeignKey) Pos {
	same := func(other ddl.ForeignKey) bool { return other.Name == k.Name && slices.Equal(other.Columns, k.Columns) }
	for _, s := range slices.Backward(t.altered) {
		for _, a := range s.Actions {
			if add, ok := a.DDL.(ddl.AddForeignKey); ok && same(add.ForeignKey) {
				return s.Pos
			}
		}
	}
	first := t.created.Actions[0].DDL.(ddl.CreateTable)
	if i := slices.IndexFunc(first.ForeignKeys, same); i >= 0 {
		return Pos{t.File, int(t.lines[len(first.Columns)+i])}
	}
	return t.Pos
}

// columnOf returns the column that a name means, in any letter case, or nil. The table may be nil.
func columnOf(t *ddl.CreateTable, name string) *ddl.Column {
	for i := 0; t != nil && i < len(t.Columns); i++ {
		if c := &t.Columns[i]; len(c.Name) == len(name) && (c.Name == name || strings.EqualFold(c.Name, name)) {
			return c
		}
	}
	return nil
}
