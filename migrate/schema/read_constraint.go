package schema

import (
	"slices"
	"strings"
)

// tableConstraint reads a key, an index, a foreign key or a check that is not
// written on a column.
func (p *parser) tableConstraint(t *table) {
	var name mention
	optional := p.guard == catalogGuard
	if p.accept("CONSTRAINT") {
		if optional = p.ifNotExists(); !p.is("PRIMARY") && !p.is("UNIQUE") && !p.is("FOREIGN") && !p.is("CHECK") {
			name = p.name()
		}
	}
	if optional && name.name != "" && p.hasConstraint(t, name.name) {
		p.skipClause()
		return
	}
	switch {
	case p.accept("FOREIGN KEY"):
		p.foreignKey(t, name)
	case p.is("CHECK"):
		p.checkConstraint(t, name)
	case p.dialect == SQLServer && p.accept("DEFAULT"):
		value := p.expression()
		p.expect("FOR")
		c := p.mustColumn(t, p.name())
		p.setDefault(c, value)
		c.defaultName = name.name
		p.accept("WITH VALUES")
	case p.dialect == Postgres && p.accept("NOT NULL"):
		p.notNullConstraint(t, name)
	case p.is("PERIOD FOR"):
		p.periodFor(t)
	case p.is("EXCLUDE"), p.is("SCOPE FOR"):
		p.noteDefinition(strings.ToUpper(p.look(0).Text)+" constraint", t.name)
		t.unmodelled = append(t.unmodelled, name.name)
		p.exclusions[Name{t.name.Schema, name.name}] = true
		p.skipClause()
	case p.is("SUPPLEMENTAL LOG"):
		p.skipClause()
	default:
		p.indexDefinition(t, name)
	}
}

func (p *parser) hasConstraint(t *table, name string) bool {
	return p.findForeignKey(t, name) != nil || p.findCheck(t, name) != nil || p.findIndex(t, name) != nil || p.constrainedColumn(t, name) != nil
}

// columnConstraint reads a key, foreign key or check written on c, if one comes next.
func (p *parser) columnConstraint(t *table, c *column, name mention) bool {
	switch {
	case p.is("PRIMARY"), p.is("UNIQUE"), p.dialect.IsMySQL() && p.is("KEY"), p.dialect == SQLServer && p.is("INDEX"):
		p.columnIndex(t, c, name)
	case p.is("CHECK"):
		p.checkConstraint(t, name)
	case p.dialect == SQLServer && p.is("FOREIGN KEY ("):
		p.expect("FOREIGN KEY")
		p.foreignKey(t, name)
	case p.accept("FOREIGN KEY"), p.is("REFERENCES"):
		fk := p.references(t, name, []mention{{c.Name, p.peek()}})
		// MySQL before version 9 reads this form and then ignores it, and a script does not say its version.
		fk.Unenforced = fk.Unenforced || p.dialect.IsMySQL()
	default:
		return false
	}
	return true
}

// A state is what may follow any constraint.
type state struct {
	deferrable, unenforced, noInherit bool
	saidTiming, saidEnforced          bool
}

var constraintStates = phrases(`DEFERRABLE, INITIALLY DEFERRED, NOT DEFERRABLE, INITIALLY IMMEDIATE, NOT VALID, NOT ENFORCED,
	ENFORCED, NO INHERIT, NOT FOR REPLICATION, NOVALIDATE, RELY, NORELY`)

func (p *parser) constraintState() (s state) {
	for !p.is(",") && !p.is(")") {
		phrase := p.which(constraintStates...)
		if phrase == "" && p.dialect == Oracle {
			phrase = p.which("ENABLE", "DISABLE", "VALIDATE")
		}
		switch phrase {
		case "":
			return s
		case "DEFERRABLE", "INITIALLY DEFERRED":
			s.deferrable, s.saidTiming = true, true
		case "NOT DEFERRABLE", "INITIALLY IMMEDIATE":
			s.saidTiming = true
		case "ENFORCED":
			s.saidEnforced = true
		case "NOT VALID", "NOT ENFORCED", "NOVALIDATE", "DISABLE":
			s.unenforced = true
		case "NO INHERIT":
			s.noInherit = true
		}
	}
	return s
}

func (p *parser) checkConstraint(t *table, name mention) {
	p.expect("CHECK")
	p.accept("NOT FOR REPLICATION")
	ck := &check{Check: Check{Name: name.name, Expr: p.sql(unwrap(p.bracketed()))}}
	s := p.constraintState()
	ck.Unenforced, ck.noInherit = s.unenforced || p.noCheck, s.noInherit
	p.later(func() { p.addFamilyCheck(t, ck) })
}

func (p *parser) addFamilyCheck(t *table, ck *check) {
	p.addCheck(t, ck)
	for _, heir := range t.family()[1:] {
		p.inheritCheck(heir, ck)
	}
}

func (p *parser) addCheck(t *table, ck *check) {
	if ck.Name == "" {
		columns := p.columnsIn(t, p.tokenize(ck.Expr))
		if len(columns) > 1 {
			columns = nil
		}
		ck.Name = p.constraintName(t, columns, "check", "chk")
	}
	p.checkRoom(len(t.checks), "checks")
	t.checks = append(t.checks, ck)
}

// foreignKey reads what follows FOREIGN KEY.
func (p *parser) foreignKey(t *table, name mention) {
	var indexName string
	optional := p.accept("IF NOT EXISTS")
	if p.dialect.IsMySQL() && !p.is("(") {
		indexName = p.name().name
	}
	if optional && (p.findForeignKey(t, name.name) != nil || p.findForeignKey(t, indexName) != nil) {
		p.skipClause()
		return
	}
	columns, temporal := p.referringColumns()
	if temporal {
		p.noteDefinition("PERIOD foreign key", t.name)
		t.unmodelled = append(t.unmodelled, name.name)
		p.skipClause()
		return
	}
	fk := p.references(t, name, columns)
	if !p.dialect.IsMySQL() {
		return
	}
	if name.name != "" {
		indexName = name.name
	}
	// Once the declared indexes are in, MySQL adds one if none leads with the columns.
	p.later(func() {
		p.later(func() {
			if first(t.indexes, func(x *index) bool { return x.leadsWith(fk.Columns) }) == nil {
				x := &index{Index: Index{Name: indexName}, implicit: true}
				for _, column := range fk.Columns {
					x.Parts = append(x.Parts, IndexPart{Column: column})
				}
				p.addIndex(t, x, fk.at, true)
			}
		})
	})
}

var actions = map[string]Action{"NO ACTION": NoAction, "RESTRICT": Restrict, "CASCADE": Cascade, "SET NULL": SetNull, "SET DEFAULT": SetDefault}

func (p *parser) action(t *table) Action {
	action, ok := actions[p.which("NO ACTION", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT")]
	if !ok {
		p.unexpected("a referential action")
	}
	if p.dialect == Postgres && p.accept("()") {
		p.noteDefinition("column list of ON DELETE", t.name)
	}
	return action
}

// references reads a REFERENCES clause, and adds the key when the statement ends.
func (p *parser) references(t *table, name mention, columns []mention) *foreignKey {
	p.expect("REFERENCES")
	ref := p.objectName()
	if p.dialect.IsMySQL() && !ref.qualified {
		ref.Schema = t.name.Schema
	}
	fk := &foreignKey{ForeignKey: ForeignKey{Name: name.name, RefTable: ref.Name}, table: t, at: ref.at}
	if p.is("(") {
		for _, m := range p.nameList() {
			fk.RefColumns = append(fk.RefColumns, m.name)
		}
	}
	for {
		if match := p.which("MATCH FULL", "MATCH SIMPLE", "MATCH PARTIAL"); match != "" {
			fk.MatchFull = match == "MATCH FULL" && p.dialect == Postgres
		} else if p.accept("ON DELETE") {
			fk.OnDelete = p.action(t)
		} else if p.accept("ON UPDATE") {
			fk.OnUpdate = p.action(t)
		} else {
			break
		}
	}
	s := p.constraintState()
	fk.Deferrable, fk.Unenforced = s.deferrable, s.unenforced || p.noCheck
	p.later(func() {
		fk.Columns = p.columnNames(t, columns)
		p.addForeignKey(fk, ref)
	})
	return fk
}

func (p *parser) addForeignKey(fk *foreignKey, ref reference) {
	t := fk.table
	if fk.Name == "" {
		fk.Name = p.constraintName(t, fk.Columns, "fkey", "ibfk")
	}
	p.checkRoom(len(t.foreign), "foreign keys")
	t.foreign = append(t.foreign, fk)
	target, ok := p.tables.lookup(p, ref)
	if !ok {
		p.waiting[ref.Name] = append(p.waiting[ref.Name], fk)
		return
	}
	fk.target, target.referrers = target, append(target.referrers, fk)
	if key := target.primaryKey(); fk.RefColumns == nil && key != nil {
		fk.RefColumns = key.Columns()
	}
}

// dropConstraint reports whether t had a constraint of that name.
func (p *parser) dropConstraint(t *table, name string) bool {
	if fk := p.findForeignKey(t, name); fk != nil {
		t.foreign = without(t.foreign, fk)
	} else if p.findCheck(t, name) != nil {
		for _, member := range t.family() {
			member.checks = without(member.checks, p.findCheck(member, name))
		}
	} else if x := p.findIndex(t, name); x != nil {
		p.dropIndex(x)
	} else if c := p.constrainedColumn(t, name); c == nil {
		return slices.Contains(t.unmodelled, name)
	} else if p.same(c.defaultName, name) {
		c.clearDefault()
	} else {
		p.setNotNull(t, c, false)
		c.notNullName, c.heirsNull = "", false
	}
	return true
}

// setEnforced records whether the stored rows are known to keep a constraint.
func (p *parser) setEnforced(t *table, name mention, enforced bool) {
	if fk := p.findForeignKey(t, name.name); fk != nil {
		fk.Unenforced = !enforced
	} else if ck := p.findCheck(t, name.name); ck != nil && enforced && p.awaitingColumn(t, ck) != nil {
		p.setNotNull(t, p.awaitingColumn(t, ck), true)
	} else if ck != nil {
		for _, member := range t.family() {
			if inherited := p.findCheck(member, name.name); inherited != nil {
				inherited.Unenforced = !enforced
			}
		}
	} else if x := p.findIndex(t, name.name); x != nil {
		x.Unenforced = !enforced
	} else if c := p.constrainedColumn(t, name.name); c != nil {
		c.NotNull = enforced
	} else {
		p.failNoConstraint(t, name)
	}
}

func (p *parser) failNoConstraint(t *table, name mention) {
	p.failAt(name.at, "table %s has no constraint or index %q; if the server chose that name, declare it with the name", t.name, name.name)
}
