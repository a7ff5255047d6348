package schema

import (
	"slices"
	"strings"
)

// A derived table takes its columns from a query or a type, so the script does
// not list them. Such a table is mostly a backup or a staging copy, with no key.
// It is followed by name like a view, and ends in Schema.Skipped. Giving it a
// key or a generator is an error.

// columnless are the brackets after a table's name that define no column. MySQL's
// tools write an empty pair where a view will be.
var columnless = phrases("( SELECT, ( ), ( _ )")

var (
	sourceWords = words("AS SELECT OF")
	keyWords    = words("PRIMARY UNIQUE REFERENCES IDENTITY AUTO_INCREMENT SERIAL BIGSERIAL SMALLSERIAL NEXTVAL")
)

func hasAny(tokens []token, set wordSet) bool { return slices.ContainsFunc(tokens, set.has) }

func (t *table) isDerived() bool { return t.view != nil && t.view.derivedAt > 0 }

// derivedTable reads the rest of a CREATE TABLE that defines no column.
func (p *parser) derivedTable(t *table) {
	at, empty := p.peek(), p.is("( )")
	rest := p.restOfDDL()
	source := slices.IndexFunc(rest, sourceWords.has)
	switch {
	case source < 0 && !empty:
		p.failAt(at, "expected the columns of table %s and their types", t.name)
	case source >= 0 && !rest[source].Is("OF"):
		rest = rest[:source]
	}
	p.derive(t)
	p.checkKeyless(t, rest)
}

// selectInto reads the table after SELECT ... INTO.
func (p *parser) selectInto() {
	temporary := p.which("TEMPORARY", "TEMP") != ""
	p.accept("UNLOGGED")
	p.accept("TABLE")
	p.derive(p.newTable(p.objectName(), false, temporary))
}

func (p *parser) derive(t *table) {
	t.view, t.unlisted = &view{derivedAt: p.line(), temporary: t.unlisted}, true
}

func (p *parser) checkKeyless(t *table, clauses []token) {
	if i := slices.IndexFunc(clauses, keyWords.has); i >= 0 && !t.view.temporary {
		p.failColumnsUnknown(t, clauses[i])
	}
}

func (p *parser) failColumnsUnknown(t *table, at token) {
	p.failAt(at, "the script does not list all the columns of %s; %s", t.name, dumpInstead)
}

// noteUnlistedRows lists the derived tables and the histories that the script leaves behind.
func (p *parser) noteUnlistedRows() {
	for _, entry := range p.skipped {
		if entry.Rows && p.tables.has(entry.object) { // which was declared below its rows
			entry.Definition, entry.Rows = false, false
		}
	}
	for _, t := range p.tables.live() {
		switch {
		case t.isDerived() && !t.view.temporary:
			p.start.Line = t.view.derivedAt
			p.noteRows("CREATE TABLE AS", t.name)
		case t.historyAt > 0:
			p.start.Line = t.historyAt
			p.noteRows("SYSTEM VERSIONING", t.name)
		}
	}
}

// noteFilling counts a statement that puts rows into a table, which may not be declared.
func (p *parser) noteFilling(verb string, target reference) *Skipped {
	_, declared := p.tables.find(p, target)
	isScratch := p.dialect == SQLServer && strings.IndexAny(target.Name.Name, "@#") == 0
	isCondition := p.dialect == Oracle && target.at.Is("WHEN") // of an INSERT into several tables
	if declared || isScratch || isCondition || p.conduits[strings.ToLower(target.Name.Name)] || p.guard == untaken {
		return p.note(verb, target.Name)
	}
	return p.noteRows(verb, target.Name)
}
