package ddl

import "github.com/keyspan-go/keyspan/internal/reserved"

// RenameTable gives a table another name. Its indexes, children and foreign keys follow it.
type RenameTable struct{ Name, To string }

// SQL implements [Statement].
func (s RenameTable) SQL(d Dialect) (string, error) {
	w := d.alterTable(s.Name)
	w.text("RENAME TO ")
	w.newName(reserved.Table, s.To)
	return w.finish()
}

// SetInterleave changes how an interleaved table depends on the parent that it has.
type SetInterleave struct {
	Table      string
	Interleave Interleave
}

// SQL implements [Statement].
func (s SetInterleave) SQL(d Dialect) (string, error) {
	w := d.alterTable(s.Table)
	w.text("SET ")
	w.interleave(s.Interleave)
	return w.finish()
}

// AlterIndex adds a column to those that an index stores, or drops one from them.
type AlterIndex struct {
	Name   string // with its table's schema, if that has one
	Column string
	Drop   bool
}

// SQL implements [Statement].
func (s AlterIndex) SQL(d Dialect) (string, error) {
	w := d.writer("index", s.Name)
	w.text("ALTER INDEX ")
	w.qualified(s.Name)
	w.textIf(s.Drop, " DROP")
	w.textIf(!s.Drop, " ADD")
	w.either(" STORED COLUMN ", " INCLUDE COLUMN ")
	w.name(s.Column)
	return w.finish()
}

// DropSchema drops a named schema that holds nothing.
type DropSchema struct {
	Name     string
	IfExists bool
}

// SQL implements [Statement].
func (s DropSchema) SQL(d Dialect) (string, error) {
	return d.drop("schema", "DROP SCHEMA ", s.Name, s.IfExists)
}
