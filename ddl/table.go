package ddl

import (
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/internal/reserved"
)

// Production's limits on a table.
const (
	MaxColumns    = 1024
	MaxKeyColumns = 16 // for an index, counting the table's key too
	MaxIndexes    = 128
)

// CreateTable creates a table.
type CreateTable struct {
	Name        string
	Columns     []Column
	PrimaryKey  []KeyPart
	ForeignKeys []ForeignKey
	Checks      []Check
	Interleave  Interleave
	IfNotExists bool

	RowDeletionPolicy RowDeletionPolicy

	// Singleton makes a GoogleSQL table with no key columns, which holds at most one row.
	Singleton bool
}

// A KeyPart is one column of a primary key or an index.
type KeyPart struct {
	Column string
	Desc   bool // in a primary key, GoogleSQL only
}

// Key returns a key on the columns, all ascending.
func Key(columns ...string) []KeyPart {
	parts := make([]KeyPart, len(columns))
	for i, c := range columns {
		parts[i].Column = c
	}
	return parts
}

// Interleave stores a table's rows with their parent's. The table's key must
// start with the parent's key. The zero Interleave has no parent.
type Interleave struct {
	Parent          string
	OnDeleteCascade bool
	NotEnforced     bool // a row needs no parent row: INTERLEAVE IN, without PARENT
}

// SQL implements [Statement].
func (s CreateTable) SQL(d Dialect) (string, error) {
	w := d.writer("table", s.Name)
	w.createTable(&s)
	return w.finish()
}

func (w *writer) createTable(s *CreateTable) {
	if len(s.Columns) == 0 || len(s.Columns) > MaxColumns {
		w.fail("it needs 1 to %d columns, not %d", MaxColumns, len(s.Columns))
	}
	if !s.Singleton {
		w.checkKey(s.PrimaryKey)
	} else if w.pg || len(s.PrimaryKey) > 0 {
		w.fail("a singleton needs GoogleSQL, and has no key columns")
	}
	if w.err != nil {
		return
	}
	w.text("CREATE TABLE ")
	w.textIf(s.IfNotExists, "IF NOT EXISTS ")
	w.newName(reserved.Table, s.Name)
	w.text(" (\n  ")
	for i := range s.Columns {
		w.textIf(i > 0, ",\n  ")
		w.columnDef(&s.Columns[i], s.isKey(s.Columns[i].Name))
	}
	if w.pg {
		w.text(",\n  PRIMARY KEY ")
		w.key(s.PrimaryKey)
	}
	for i := range s.ForeignKeys {
		w.text(",\n  ")
		w.foreignKey(&s.ForeignKeys[i])
	}
	for _, c := range s.Checks {
		w.text(",\n  ")
		w.check(c)
	}
	w.text("\n)")
	if !w.pg && !w.dry { // checkTable finds the key's names among those checked above
		w.text(" PRIMARY KEY ")
		w.key(s.PrimaryKey)
	}
	if s.Interleave != (Interleave{}) {
		w.either(",\n  ", " ")
		w.interleave(s.Interleave)
	}
	if s.RowDeletionPolicy != (RowDeletionPolicy{}) {
		w.either(",\n  ", " ")
		w.policy(s.RowDeletionPolicy)
	}
	w.checkTable(s)
}

func (w *writer) interleave(in Interleave) {
	w.text("INTERLEAVE IN ")
	w.textIf(!in.NotEnforced, "PARENT ")
	w.qualified(in.Parent)
	w.textIf(in.OnDeleteCascade, " ON DELETE CASCADE")
	if in.NotEnforced && in.OnDeleteCascade {
		w.fail("interleaving that is not enforced cannot cascade")
	}
}

func (w *writer) key(parts []KeyPart) {
	w.text("(")
	for i, p := range parts {
		w.textIf(i > 0, ", ")
		w.name(p.Column)
		w.textIf(p.Desc, " DESC")
	}
	w.text(")")
}

func (s *CreateTable) isKey(column string) bool { return hasColumn(s.PrimaryKey, column) }

func hasColumn(key []KeyPart, column string) bool {
	return slices.ContainsFunc(key, func(p KeyPart) bool { return p.Column == column })
}

// find returns the column of t with exactly that name. If there is none it
// fails, and returns an empty column so that other checks can run on.
func (w *writer) find(t *CreateTable, name string) *Column {
	for i := range t.Columns {
		if t.Columns[i].Name == name {
			return &t.Columns[i]
		}
	}
	for _, c := range t.Columns {
		if strings.EqualFold(c.Name, name) {
			w.fail("column %q is spelled %q in table %q, and DDL must match the case", name, c.Name, t.Name)
		}
	}
	w.fail("table %q has no column %.200q", t.Name, name)
	return &Column{}
}

// findKey is find for a column whose type must be allowed in a key.
func (w *writer) findKey(t *CreateTable, name string) *Column {
	c := w.find(t, name)
	if c.Array {
		w.fail("column %q is an array, which cannot be part of a key", name)
	} else if !c.CanBeKey(w.dialect) {
		w.fail("column %q is %v, which cannot be part of a key in %v", name, c.Type, w.dialect)
	}
	return c
}

func (w *writer) checkKey(parts []KeyPart) {
	if len(parts) == 0 || len(parts) > MaxKeyColumns {
		w.fail("its key needs 1 to %d columns, not %d", MaxKeyColumns, len(parts))
	} else if name, ok := firstRepeat(parts, func(p *KeyPart) string { return p.Column }); ok {
		w.fail("its key names column %q twice", name)
	}
}

func (w *writer) checkTable(t *CreateTable) {
	if len(t.Columns) > MaxColumns {
		w.fail("it has more than %d columns", MaxColumns)
	}
	if name, ok := firstRepeat(t.Columns, func(c *Column) string { return c.Name }); ok {
		w.fail("two columns are named %q, as Spanner ignores case", name)
	}
	if len(t.ForeignKeys)+len(t.Checks) > 0 {
		if name, ok := firstRepeat(t.names(), func(name *string) string { return *name }); ok {
			w.fail("the name %q is used twice; tables and constraints share one namespace that ignores case", name)
		}
	}
	if strings.EqualFold(t.Interleave.Parent, t.Name) {
		w.fail("it cannot be interleaved in itself")
	}
	for _, p := range t.PrimaryKey {
		w.findKey(t, p.Column)
		if p.Desc && w.pg {
			w.fail("the PostgreSQL dialect has no descending primary keys")
		}
	}
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Generated != nil {
			w.column = c.Name
			w.checkGenerated(t, c)
			w.column = ""
		}
	}
	for i := range t.ForeignKeys {
		w.checkReferring(t, t.ForeignKeys[i].Columns)
	}
	for _, c := range t.Checks {
		w.checkReads(t, c)
	}
	w.checkComposite(t, t.PrimaryKey)
	w.checkPolicy(t)
}

// names returns the names that the table takes in the database's namespace.
// A constraint's is taken for all schemas.
func (s *CreateTable) names() []string {
	names := append(make([]string, 0, 1+len(s.ForeignKeys)+len(s.Checks)), s.Name)
	for _, k := range s.ForeignKeys {
		if k.Name != "" {
			names = append(names, k.Name)
		}
	}
	for _, c := range s.Checks {
		if c.Name != "" {
			names = append(names, c.Name)
		}
	}
	return names
}

// checkGenerated applies production's rules for generated columns, most of
// which the emulator does not.
func (w *writer) checkGenerated(t *CreateTable, c *Column) {
	if w.err != nil {
		return // a prefix's parts may not be valid
	}
	isKey := t.isKey(c.Name)
	otherColumns := 0
	use := func(name string) *Column {
		used := w.find(t, name)
		if !t.isKey(name) {
			otherColumns++
		}
		switch {
		case used == c:
			w.fail("it is computed from itself")
		case used.Type == CommitTimestamp:
			w.fail("it cannot be computed from commit timestamp %q; to shard by time, name another part, such as the id, in the composite's Hashed", name)
		case used.Generated != nil && (isKey || w.pg):
			w.fail("as a key, or in the PostgreSQL dialect, it cannot use generated column %q", name)
		case !isKey:
		case otherColumns > 1:
			w.fail("a generated key can use only one column that is not in the key")
		case !t.isKey(name) && (used.Default != nil || used.Identity != nil):
			w.fail("a generated key cannot use column %q, which has a default and is not in the key", name)
		}
		return used
	}
	switch e := c.Generated.(type) {
	case Prefix:
		for _, p := range e.Key.Parts {
			if part := w.find(t, p.Name); part.Array || part.Type.stored() != partTypes[p.Type] {
				w.fail("its composite has %q as %v, which is not that column's type", p.Name, p.Type)
			}
		}
		for _, p := range e.Key.HashedParts() {
			if used := use(p.Name); !used.NotNull && !t.isKey(p.Name) && (isKey || c.NotNull) {
				w.fail("it hashes %q, which must then be NOT NULL", p.Name)
			}
		}
	case Raw:
		if isKey && len(e.Uses) == 0 {
			w.fail("list the columns that a generated key reads in Uses")
		}
		for _, name := range e.Uses {
			use(name)
		}
	}
}
