package ddl

import "github.com/keyspan-go/keyspan/internal/reserved"

// CreateSchema creates a named schema.
type CreateSchema struct {
	Name        string
	IfNotExists bool // the emulator takes it, but Spanner's reference does not list it
}

// SQL implements [Statement].
func (s CreateSchema) SQL(d Dialect) (string, error) {
	w := d.writer("schema", s.Name)
	w.text("CREATE SCHEMA ")
	w.textIf(s.IfNotExists, "IF NOT EXISTS ")
	w.checkNew(reserved.Schema, s.Name)
	w.name(s.Name)
	return w.finish()
}

// DropTable drops a table and its rows.
type DropTable struct {
	Name     string
	IfExists bool
}

// SQL implements [Statement].
func (s DropTable) SQL(d Dialect) (string, error) {
	return d.drop("table", "DROP TABLE ", s.Name, s.IfExists)
}

func (d Dialect) drop(kind, verb, name string, ifExists bool) (string, error) {
	w := d.writer(kind, name)
	w.text(verb)
	w.textIf(ifExists, "IF EXISTS ")
	w.qualified(name)
	return w.finish()
}

func (d Dialect) alterTable(table string) writer {
	w := d.writer("table", table)
	w.text("ALTER TABLE ")
	w.qualified(table)
	w.text(" ")
	return w
}
