package ddl

import (
	"slices"

	"github.com/keyspan-go/keyspan/internal/reserved"
)

// CreateIndex creates a secondary index, in its table's schema.
type CreateIndex struct {
	Name, Table string
	Key         []KeyPart
	Unique      bool

	// NullFiltered leaves out rows with a NULL in the key. Without it, NULLs
	// collide in a unique GoogleSQL index; in PostgreSQL they never do.
	NullFiltered bool

	// NotNull leaves out rows with a NULL in any of these columns.
	NotNull []string

	Storing      []string // further columns to copy into the index
	InterleaveIn string   // an ancestor of Table whose key starts Key
	IfNotExists  bool
}

// SQL implements [Statement].
func (s CreateIndex) SQL(d Dialect) (string, error) {
	w := d.writer("index", s.Name)
	w.createIndex(&s)
	return w.finish()
}

func (w *writer) createIndex(s *CreateIndex) {
	w.checkKey(s.Key)
	w.checkName(s.Name)
	w.text("CREATE ")
	w.textIf(s.Unique, "UNIQUE ")
	w.textIf(s.NullFiltered && !w.pg, "NULL_FILTERED ")
	w.text("INDEX ")
	w.textIf(s.IfNotExists, "IF NOT EXISTS ")
	if w.pg {
		w.newName(reserved.Index, s.Name)
		w.checkLength(s.fullName())
	} else {
		w.newName(reserved.Index, s.fullName())
	}
	w.text(" ON ")
	w.qualified(s.Table)
	w.text(" ")
	w.key(s.Key)
	if len(s.Storing) > 0 {
		w.either(" STORING ", " INCLUDE ")
		w.names(s.Storing)
		if name, ok := firstRepeat(append(Key(s.Storing...), s.Key...), func(p *KeyPart) string { return p.Column }); ok {
			w.fail("it names column %q twice", name)
		}
	}
	if !w.pg {
		w.whereNotNull(s.NotNull)
	}
	if s.InterleaveIn != "" {
		w.either(", INTERLEAVE IN ", " INTERLEAVE IN ")
		w.qualified(s.InterleaveIn)
	}
	if w.pg {
		w.whereNotNull(s.filtered())
	}
}

// filtered returns every column in which a NULL keeps a row out of the index.
func (s CreateIndex) filtered() []string {
	columns := slices.Clone(s.NotNull)
	for _, p := range s.Key {
		if s.NullFiltered && !slices.Contains(columns, p.Column) {
			columns = append(columns, p.Column)
		}
	}
	return columns
}

func (w *writer) whereNotNull(columns []string) {
	for i, name := range columns {
		w.textIf(i == 0, " WHERE ")
		w.textIf(i > 0, " AND ")
		w.name(name)
		w.text(" IS NOT NULL")
	}
}

func (s CreateIndex) fullName() string {
	schema, _ := splitName(s.Table)
	return schema + s.Name
}

// DropIndex drops an index.
type DropIndex struct {
	Name     string // with its table's schema, if that has one
	IfExists bool
}

// SQL implements [Statement].
func (s DropIndex) SQL(d Dialect) (string, error) {
	return d.drop("index", "DROP INDEX ", s.Name, s.IfExists)
}
