package ddl

import "github.com/keyspan-go/keyspan/internal/reserved"

// A ForeignKey requires its columns' values to exist in another table.
type ForeignKey struct {
	Name              string // empty lets Spanner choose
	Columns           []string
	References        string // the other table
	ReferencedColumns []string
	OnDeleteCascade   bool
	NotEnforced       bool // only a hint to the query optimizer; GoogleSQL only
}

// A Check requires an expression not to be false for any row.
type Check struct {
	Name string // empty lets Spanner choose
	Expr Expr   // a [Raw] condition
}

// AddForeignKey adds a foreign key to a table, and validates its rows.
type AddForeignKey struct {
	Table      string
	ForeignKey ForeignKey
}

// SQL implements [Statement].
func (s AddForeignKey) SQL(d Dialect) (string, error) {
	w := d.alterTable(s.Table)
	w.text("ADD ")
	w.foreignKey(&s.ForeignKey)
	return w.finish()
}

// AddCheck adds a check to a table, and validates its rows.
type AddCheck struct {
	Table string
	Check Check
}

// SQL implements [Statement].
func (s AddCheck) SQL(d Dialect) (string, error) {
	w := d.alterTable(s.Table)
	w.text("ADD ")
	w.check(s.Check)
	return w.finish()
}

// DropConstraint drops a foreign key or a check.
type DropConstraint struct{ Table, Name string }

// SQL implements [Statement].
func (s DropConstraint) SQL(d Dialect) (string, error) {
	w := d.alterTable(s.Table)
	w.text("DROP CONSTRAINT ")
	w.name(s.Name)
	return w.finish()
}

func (w *writer) constraintName(name string) {
	if name != "" {
		w.checkNew(reserved.Constraint, name)
		w.text("CONSTRAINT ")
		w.name(name)
		w.text(" ")
	}
}

func (w *writer) foreignKey(k *ForeignKey) {
	if len(k.Columns) == 0 || len(k.Columns) > MaxKeyColumns || len(k.Columns) != len(k.ReferencedColumns) {
		w.fail("a foreign key needs 1 to %d columns and as many referenced columns, not %d and %d", MaxKeyColumns, len(k.Columns), len(k.ReferencedColumns))
	}
	for _, columns := range [][]string{k.Columns, k.ReferencedColumns} {
		if name, ok := firstRepeat(columns, func(name *string) string { return *name }); ok {
			w.fail("a foreign key names column %q twice", name)
		}
	}
	w.constraintName(k.Name)
	w.text("FOREIGN KEY ")
	w.names(k.Columns)
	w.text(" REFERENCES ")
	w.qualified(k.References)
	w.text(" ")
	w.names(k.ReferencedColumns)
	w.textIf(k.OnDeleteCascade, " ON DELETE CASCADE")
	w.textIf(k.NotEnforced, " NOT ENFORCED")
	if k.NotEnforced && (w.pg || k.OnDeleteCascade) {
		w.fail("a foreign key that is not enforced needs GoogleSQL, and cannot cascade")
	}
}

// checkReferring checks the columns at one end of a foreign key.
func (w *writer) checkReferring(t *CreateTable, columns []string) {
	for _, name := range columns {
		if w.findKey(t, name).Type == CommitTimestamp {
			w.fail("commit timestamp %q cannot be part of a foreign key", name)
		}
	}
}

// checkReads checks the columns that a check is said to read.
func (w *writer) checkReads(t *CreateTable, c Check) {
	raw, _ := c.Expr.(Raw)
	for _, name := range raw.Uses {
		if w.find(t, name).Type == CommitTimestamp {
			w.fail("a check cannot read commit timestamp %q", name)
		}
	}
}

func (w *writer) check(c Check) {
	if _, ok := c.Expr.(Raw); !ok {
		w.fail("a check needs a condition on the table's columns; pass a Raw, by value")
	}
	w.constraintName(c.Name)
	w.text("CHECK (")
	w.expr(c.Expr)
	w.text(")")
}
