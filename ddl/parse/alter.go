package parse

import (
	"errors"
	"slices"

	"github.com/keyspan-go/keyspan/ddl"
)

func (p *parser) alterTable() {
	table := p.alteredTable()
	p.list(func() {
		if p.Accept("ALTER TABLE") { // how the PostgreSQL dialect chains renames
			table = p.alteredTable()
		}
		p.tableAction(&table)
	})
}

func (p *parser) alteredTable() string {
	if p.Accept("IF EXISTS"); p.pg {
		p.Accept("ONLY")
	}
	return p.path()
}

// tableAction reads one change to a table, and updates its name if that is the change.
func (p *parser) tableAction(name *string) {
	table := *name
	switch {
	case p.Is("ADD COLUMN"): // the commonest
		p.Pass()
		p.add(table)
	case p.atSynonym():
		p.Next()
		p.Next()
		p.path()
	case p.Which("RENAME TO", "RENAME WITH SYNONYM TO") != "":
		*name = p.path()
		p.do(ddl.RenameTable{Name: table, To: *name})
	case p.Accept("ADD ROW DELETION POLICY"), p.pg && p.Accept("ADD TTL"):
		p.do(ddl.AddRowDeletionPolicy{Table: table, Policy: p.rowDeletionPolicy()})
	case p.Accept("REPLACE ROW DELETION POLICY"), p.pg && p.Accept("ALTER TTL"):
		p.do(ddl.ReplaceRowDeletionPolicy{Table: table, Policy: p.rowDeletionPolicy()})
	case p.Accept("DROP ROW DELETION POLICY"), p.pg && p.Accept("DROP TTL"):
		p.do(ddl.DropRowDeletionPolicy{Table: table})
	case p.Accept("ADD"):
		p.add(table)
	case p.Accept("DROP CONSTRAINT"):
		p.Accept("IF EXISTS")
		p.do(ddl.DropConstraint{Table: table, Name: withoutSchema(p.path())})
		p.Which("RESTRICT", "CASCADE")
	case p.Accept("DROP"):
		p.dropColumn(table)
	case p.Accept("ALTER"):
		p.alterColumn(table)
	case p.Accept("SET INTERLEAVE IN"):
		p.do(ddl.SetInterleave{Table: table, Interleave: p.interleave(table)})
	case p.Is("SET ON DELETE"):
		p.Next()
		cascade := p.onDelete(table)
		if t := p.knownTable(table); t != nil {
			p.do(ddl.SetInterleave{Table: table, Interleave: ddl.Interleave{Parent: t.Interleave.Parent, OnDeleteCascade: cascade}})
		}
	case p.Accept("SET") && p.placement():
	default:
		p.unknown("ADD, ALTER, DROP, RENAME TO or another change to a table")
	}
}

// atSynonym tells ADD SYNONYM name from the addition of a column named synonym.
func (p *parser) atSynonym() bool {
	return p.IsAny("ADD SYNONYM _", "DROP SYNONYM _") && (p.Look(3).Ends() || p.Look(3).Is(",") || p.Look(3).Is("."))
}

// add reads the column or constraint that follows ADD.
func (p *parser) add(table string) {
	d, t := p.newDraft(table), p.knownTable(table)
	if p.atConstraint() {
		p.constraint(d)
	} else {
		p.Accept("COLUMN")
		ifNotExists := p.Accept("IF NOT EXISTS")
		p.column(d)
		p.setValue(t, &d.Columns[0], d.values[0])
		p.doTo(table, Action{DDL: ddl.AddColumn{Table: table, Column: d.Columns[0], IfNotExists: ifNotExists}})
	}
	if d.hasKey {
		p.refuse("table", table, errors.New("its primary key cannot change"))
	}
	for _, k := range d.ForeignKeys {
		p.doTo(table, Action{DDL: ddl.AddForeignKey{Table: table, ForeignKey: k}})
	}
	for i, c := range d.Checks {
		c.Expr = p.condition(t, d.checks[i])
		p.do(ddl.AddCheck{Table: table, Check: c})
	}
}

func (p *parser) dropColumn(table string) {
	p.Accept("COLUMN")
	ifExists := p.Accept("IF EXISTS")
	name := p.name()
	if t := p.knownTable(table); !ifExists || t == nil || columnOf(t, name) != nil {
		p.do(ddl.DropColumn{Table: table, Column: name})
	}
	p.Accept("RESTRICT")
}

func (p *parser) alterColumn(table string) {
	p.Accept("COLUMN")
	start := p.Cursor
	name := p.name()
	t := p.knownTable(table)
	var was *ddl.Column
	if c := columnOf(t, name); c != nil {
		was = new(*c)
	}
	do := func(s ddl.Statement) { p.doTo(table, Action{DDL: s, Column: was}) }
	switch {
	case p.Accept("SET DEFAULT"):
		if e := p.expression(t, was, p.defaultTokens()); e != nil {
			do(ddl.SetDefault{Table: table, Column: name, Default: e})
		} else {
			do(ddl.DropDefault{Table: table, Column: name})
		}
	case p.Accept("DROP DEFAULT"):
		do(ddl.DropDefault{Table: table, Column: name})
	case p.Accept("SET ON UPDATE"):
		p.defaultTokens()
		do(ddl.SetOnUpdate{Table: table, Column: name})
	case p.Accept("DROP ON UPDATE"):
		do(ddl.DropOnUpdate{Table: table, Column: name})
	case p.Accept("SET OPTIONS"):
		if allow, set := p.columnOptions(); set {
			do(ddl.AllowCommitTimestamp{Table: table, Column: name, Allow: allow})
		}
	case p.Accept("SET LOCALITY GROUP _"):
	case p.Accept("ALTER IDENTITY"), p.IsAny("SET SKIP", "SET NO", "RESTART COUNTER"):
		p.alterIdentity(table, name, was, p.settings())
	case p.pg:
		if c, ok := p.retype(table, name, was); ok {
			do(ddl.AlterColumn{Table: table, Column: c})
		}
	default:
		p.Cursor = start
		p.redefine(table, was)
	}
}

// redefine reads GoogleSQL's new definition of a column.
func (p *parser) redefine(table string, was *ddl.Column) {
	d := p.newDraft(table)
	p.column(d)
	c := d.Columns[0]
	p.setValue(p.knownTable(table), &c, d.values[0])
	_, pending := c.Default.(ddl.PendingCommitTimestamp)
	if c.Type == ddl.Timestamp && (was == nil && pending || was != nil && was.Type == ddl.CommitTimestamp) {
		c.Type = ddl.CommitTimestamp // the statement leaves that option alone
	}
	identity := c.Identity
	if c.Hidden, c.Identity = false, nil; !c.Virtual || c.NotNull || was != nil && was.Generated != nil && !was.Virtual {
		c.Generated, c.Virtual = nil, false // that of a stored column is only repeated
	}
	p.doTo(table, Action{DDL: ddl.AlterColumn{Table: table, Column: c}, Column: was})
	if identity != nil {
		var s settings
		if o := identity.Options; !o.Skip.IsZero() {
			s.low, s.high = new(o.Skip.Min()), new(o.Skip.Max())
		}
		s.counters = slices.DeleteFunc([]int64{identity.Options.StartCounter}, func(n int64) bool { return n == 0 })
		p.alterIdentity(table, c.Name, was, s)
	}
}

// retype reads the PostgreSQL dialect's clauses for the type of a column and for
// NOT NULL, which come in pairs. It reports false if the type is not known.
func (p *parser) retype(table, name string, was *ddl.Column) (c ddl.Column, ok bool) {
	c.Name = name
	if ok = was != nil; ok {
		c.Type, c.TypeName, c.Length, c.Array, c.NotNull = was.Type, was.TypeName, was.Length, was.Array, was.NotNull
	}
	for {
		switch p.Which("TYPE", "SET DATA TYPE", "SET NOT NULL", "DROP NOT NULL") {
		case "":
			p.unknown("TYPE, SET DEFAULT or another change to a column")
			return c, false
		case "SET NOT NULL":
			c.NotNull = true
		case "DROP NOT NULL":
			c.NotNull = false
		default:
			p.columnType(table, &c)
			ok = true
		}
		next := p.Cursor
		if p.Which(", ALTER COLUMN", ", ALTER") == "" || p.name() != name || !p.IsAny("TYPE", "SET DATA", "SET NOT", "DROP NOT") {
			p.Cursor = next
			return c, ok
		}
	}
}
