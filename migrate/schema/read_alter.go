package schema

import (
	"slices"
	"strings"
)

// An alteration is the state of one ALTER TABLE statement.
type alteration struct {
	table     *table
	only      bool     // it leaves the table's heirs alone
	withCheck bool     // WITH CHECK
	stated    encoding // see tableOption
}

// tables returns the tables whose columns the statement changes.
func (a *alteration) tables() []*table {
	if a.only {
		return []*table{a.table}
	}
	return a.table.family()
}

func (p *parser) alterTable() {
	optional := p.ifExists()
	a := &alteration{only: p.dialect == Postgres && p.accept("ONLY")}
	ref := p.objectName()
	p.accept("*")
	t, ok := p.tables.find(p, ref)
	if !ok || t.view != nil {
		p.alterOther(ref, optional)
		return
	}
	a.table = t
	if p.dialect == SQLServer {
		a.withCheck, p.noCheck = p.accept("WITH CHECK"), p.accept("WITH NOCHECK")
	}
	for more := true; more; {
		p.alterAction(a)
		// Oracle's actions, and MySQL's options, need no commas.
		more = p.accept(",") || (p.dialect == Oracle || p.dialect.IsMySQL()) && !p.atEnd()
	}
	p.noCheck = false
}

// cleanUps begin the actions with which dumps clear away an earlier run.
var cleanUps = phrases("DROP CONSTRAINT, DROP FOREIGN KEY, ALTER COLUMN _ DROP DEFAULT, ALTER COLUMN _ DROP IDENTITY")

// alterOther reads an ALTER TABLE whose subject is not a declared table.
// PostgreSQL takes that statement for views, sequences and indexes too.
func (p *parser) alterOther(ref reference, optional bool) {
	if v, ok := p.tables.find(p, ref); ok {
		if to, ok := p.newName(v.name); ok {
			p.renameTable(v, to, ref.at)
			return
		}
		if v.isDerived() {
			p.checkKeyless(v, p.restOfDDL())
			return
		}
	} else if g, ok := p.generators.find(p, ref); ok {
		p.alterGenerator(g, ref)
		return
	} else if x, ok := p.indexes.find(p, ref); ok && p.accept("RENAME TO") {
		p.renameIndex(x, p.name())
		return
	} else if !optional && !p.isAny(p.inertActions) && !p.isAny(cleanUps) && !p.is("COMPILE") {
		p.failUndeclared("table", ref)
	}
	p.next() // which in SQL Server may look like the start of a statement
	p.which("CONSTRAINT IF EXISTS", "COLUMN IF EXISTS")
	p.passOver("ALTER TABLE", ref.Name)
}

func (p *parser) alterAction(a *alteration) {
	t := a.table
	if to, ok := p.newName(t.name); ok {
		p.renameTable(t, to, p.start)
		return
	}
	switch d := p.dialect; {
	case p.isAny(p.inertActions):
		p.noteInertAction(t)
	case p.alterPartitions(t), p.layoutClause(t):
	case p.accept("ADD"):
		p.addAction(a)
	case p.accept("DROP"), d == Oracle && p.accept("SET UNUSED"):
		p.dropAction(a)
	case p.accept("RENAME"):
		p.renameAction(a)
	case p.alterConstraint(a):
	case p.which("ALTER COLUMN", "ALTER") != "":
		p.alterColumn(a.tables())
	case d.IsMySQL() && (p.is("MODIFY") || p.is("CHANGE")):
		p.redefineColumn(t, p.pop().Is("CHANGE"))
	case d.IsMySQL() && p.accept("CONVERT TO"):
		p.convertEncoding(t)
	case d.IsMySQL() && p.tableOption(t, &a.stated):
	case d == Oracle && p.accept("MODIFY"):
		if !p.layoutClause(t) {
			p.oneOrList(func() { p.modifyColumn(t) })
		}
	case d == Postgres && p.accept("INHERIT"):
		parent := p.objectName()
		p.link(t, p.mustTable(parent), parent.at)
	case d == Postgres && p.accept("NO INHERIT"):
		parent := p.objectName()
		p.unlink(t, p.mustTable(parent), parent.at)
	default:
		p.unexpected("an action of ALTER TABLE")
	}
}

func (p *parser) noteInertAction(t *table) {
	if p.is("ENABLE ROW LEVEL") {
		p.noteDefinition("ROW LEVEL SECURITY", t.name)
	} else {
		p.note("ALTER TABLE "+strings.ToUpper(p.look(0).Text), t.name)
	}
	p.pop()
	p.skipClause("PARTITION BY", "ADD", "MODIFY", "DROP", "RENAME")
	for p.dialect == SQLServer && p.accept(",") { // a list of triggers
		p.skipClause()
	}
}

func (p *parser) oneOrList(item func()) {
	if p.is("(") {
		p.list(item)
	} else {
		item()
	}
}

func (p *parser) addAction(a *alteration) {
	t := a.table
	isColumn := p.accept("COLUMN")
	optional := p.ifNotExists()
	element := func() {
		if !isColumn && p.isAny(p.constraints) {
			p.tableConstraint(t)
		} else if c := p.addColumn(t, optional); c != nil {
			p.place(t, c)
			p.later(func() {
				for _, heir := range t.family()[1:] {
					p.inheritColumn(heir, c)
				}
			})
		}
	}
	switch {
	case p.accept("SYSTEM VERSIONING"):
		p.keepHistory(t)
	case p.dialect == SQLServer:
		p.each(element)
	default:
		p.oneOrList(element)
	}
}

var dropOptions = phrases("CASCADE CONSTRAINTS, CASCADE, RESTRICT, KEEP INDEX, ONLINE, WITH ()")

func (p *parser) dropAction(a *alteration) {
	t, at := a.table, p.peek()
	kind := p.which("CONSTRAINT", "COLUMN", "PRIMARY KEY", "SYSTEM VERSIONING", "PERIOD FOR _")
	if kind == "" && p.dialect.IsMySQL() {
		kind = p.which("FOREIGN KEY", "CHECK", "INDEX", "KEY")
	} else if kind == "" && p.dialect == SQLServer {
		kind = "CONSTRAINT"
	}
	optional := p.ifExists()
	switch {
	case kind == "SYSTEM VERSIONING":
		t.historyAt = 0
	case kind == "PERIOD FOR _":
	case kind == "PRIMARY KEY":
		p.dropIndex(p.mustKey(t, at, t.primaryKey()))
	case kind == "" && p.dialect == Oracle && p.accept("UNIQUE"):
		p.dropIndex(p.uniqueKeyOn(t))
	case p.dialect == SQLServer:
		p.each(func() {
			if next := p.which("CONSTRAINT", "COLUMN"); next != "" {
				kind, optional = next, p.ifExists()
			}
			p.dropMember(a, kind, optional)
		})
	default:
		p.oneOrList(func() { p.dropMember(a, kind, optional) })
	}
	for p.acceptAny(dropOptions) || p.dialect == Oracle && p.accept("DROP INDEX") {
	}
}

func (p *parser) mustKey(t *table, at token, key *index) *index {
	if key == nil {
		p.failAt(at, "table %s has no such key", t.name)
	}
	return key
}

// uniqueKeyOn reads a list of columns and returns the unique key on them.
func (p *parser) uniqueKeyOn(t *table) *index {
	at := p.peek()
	columns := p.columnNames(t, p.nameList())
	return p.mustKey(t, at, first(t.indexes, func(x *index) bool { return x.Kind == IndexUnique && slices.Equal(x.Columns(), columns) }))
}

// dropMember reads the name of a column, index or constraint, and drops it.
func (p *parser) dropMember(a *alteration, kind string, optional bool) {
	t, name := a.table, p.name()
	switch kind {
	case "", "COLUMN":
		if optional && p.findColumn(t, name.name) == nil {
			return
		}
		for _, member := range a.tables() {
			p.dropColumn(member, p.mustColumn(member, name), name.at)
		}
		return
	case "INDEX", "KEY":
		if x := p.findIndex(t, name.name); x != nil {
			p.dropIndex(x)
			return
		}
	case "FOREIGN KEY":
		if fk := p.findForeignKey(t, name.name); fk != nil {
			t.foreign = without(t.foreign, fk)
			return
		}
	default:
		if p.dropConstraint(t, name.name) {
			return
		}
	}
	if !optional {
		p.failNoConstraint(t, name)
	}
}

func (p *parser) renameAction(a *alteration) {
	t := a.table
	kind := p.which("COLUMN", "CONSTRAINT")
	if kind == "" && p.dialect.IsMySQL() {
		if kind = p.which("INDEX", "KEY"); kind == "" {
			p.renameTable(t, p.renamed(t.name, p.objectName()), p.start)
			return
		}
	}
	from := p.name()
	p.expect("TO")
	to := p.name()
	switch kind {
	case "", "COLUMN":
		for _, member := range a.tables() {
			p.renameColumn(member, p.mustColumn(member, from), to)
		}
	case "CONSTRAINT":
		if !p.renameConstraint(t, from.name, to) {
			p.failNoConstraint(t, from)
		}
	default:
		p.renameIndex(p.mustKey(t, from.at, p.findIndex(t, from.name)), to)
	}
}

// alterConstraint reads an action that turns a constraint on or off, if one comes next.
func (p *parser) alterConstraint(a *alteration) bool {
	t := a.table
	switch {
	case p.accept("VALIDATE CONSTRAINT"):
		p.setEnforced(t, p.name(), true)
	case p.which("ALTER CONSTRAINT", "ALTER CHECK", "MODIFY CONSTRAINT") != "":
		p.restateConstraint(t, p.name())
	case p.dialect == Oracle && (p.is("ENABLE") || p.is("DISABLE")):
		enforced, at := !p.constraintState().unenforced, p.peek()
		switch {
		case p.accept("PRIMARY KEY"):
			p.mustKey(t, at, t.primaryKey()).Unenforced = !enforced
		case p.accept("UNIQUE"):
			p.uniqueKeyOn(t).Unenforced = !enforced
		default:
			p.expect("CONSTRAINT")
			p.setEnforced(t, p.name(), enforced)
		}
		p.which("CASCADE", "KEEP INDEX", "DROP INDEX")
	case p.dialect == SQLServer && (p.is("CHECK CONSTRAINT") || p.is("NOCHECK CONSTRAINT")):
		p.sqlServerCheck(a)
	default:
		return false
	}
	return true
}

// restateConstraint reads a new state. In PostgreSQL, what it leaves unsaid stays.
func (p *parser) restateConstraint(t *table, name mention) {
	if c := p.constrainedColumn(t, name.name); c != nil && (p.is("INHERIT") || p.is("NO INHERIT")) {
		if c.heirsNull = p.which("INHERIT", "NO INHERIT") != "INHERIT"; c.NotNull {
			p.setNotNull(t, c, true)
		}
		return
	}
	s := p.constraintState()
	fk := p.findForeignKey(t, name.name)
	if fk == nil || p.dialect != Postgres || s.unenforced || s.saidEnforced {
		p.setEnforced(t, name, !s.unenforced)
	}
	if fk != nil && s.saidTiming {
		fk.Deferrable = s.deferrable
	}
}

// sqlServerCheck reads [NO]CHECK CONSTRAINT. Turning a constraint on checks the
// stored rows only after WITH CHECK.
func (p *parser) sqlServerCheck(a *alteration) {
	t, on := a.table, p.pop().Is("CHECK")
	p.expect("CONSTRAINT")
	apply := func(name mention) {
		if !p.hasConstraint(t, name.name) {
			p.failNoConstraint(t, name)
		}
		if !on || a.withCheck {
			p.setEnforced(t, name, on)
		}
	}
	if !p.accept("ALL") {
		p.each(func() { apply(p.name()) })
		return
	}
	for _, fk := range t.foreign {
		fk.Unenforced = !on || fk.Unenforced && !a.withCheck
	}
	for _, ck := range t.checks {
		ck.Unenforced = !on || ck.Unenforced && !a.withCheck
	}
}

// convertEncoding reads the rest of MySQL's CONVERT TO CHARACTER SET.
func (p *parser) convertEncoding(t *table) {
	var e encoding
	if !p.encodingClause(&e) {
		p.unexpected("CHARACTER SET")
	}
	p.encodingClause(&e)
	t.encoding = e
	for _, c := range t.columns {
		p.setEncoding(t, c, e, false)
	}
}
