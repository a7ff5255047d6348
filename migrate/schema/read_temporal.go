package schema

import "slices"

// The model has no place for what SQL says about time. A key WITHOUT OVERLAPS
// is kept as the ordinary key that it implies, and the rest ends in Schema.Skipped.

// A period is MariaDB's name for the time from one column to another.
type period struct {
	name       string
	start, end *column
}

// periodFor reads PERIOD FOR name (start, end).
func (p *parser) periodFor(t *table) {
	p.expect("PERIOD FOR")
	if p.accept("SYSTEM_TIME ()") { // whose columns have been noted
		return
	}
	if p.noteDefinition("PERIOD constraint", t.name); !p.dialect.IsMySQL() {
		p.skipClause()
		return
	}
	name := p.name()
	p.expect("(")
	start := p.name()
	p.expect(",")
	end := p.name()
	p.expect(")")
	declare := func() {
		t.period = period{name.name, p.mustColumn(t, start), p.mustColumn(t, end)}
		t.period.start.NotNull, t.period.end.NotNull = true, true
	}
	p.deferred = slices.Insert(p.deferred, 0, declare) // a key above may name it
}

// keyWithoutOverlaps reports x's rule. In MariaDB, where x's last part names a
// period, it puts that period's columns there in the order that the server does.
func (p *parser) keyWithoutOverlaps(t *table, x *indexDraft) {
	p.noteDefinition("WITHOUT OVERLAPS", t.name)
	if !p.dialect.IsMySQL() {
		return
	}
	last := len(x.columns) - 1
	named := x.columns[last]
	if t.period.name == "" || !p.same(t.period.name, named.name) {
		p.failAt(x.at, "table %s has no period %q", t.name, named.name)
	}
	x.columns = slices.Replace(x.columns, last, last+1, mention{t.period.end.Name, named.at}, mention{t.period.start.Name, named.at})
	x.Parts = append(x.Parts, IndexPart{})
}

// referringColumns reads the columns of a foreign key, and reports whether one
// is a PERIOD, which need only be covered by the rows it refers to.
func (p *parser) referringColumns() (columns []mention, temporal bool) {
	p.list(func() {
		if p.is("PERIOD _") {
			p.pop()
			temporal = true
		}
		columns = append(columns, p.name())
	})
	return columns, temporal
}

// keepHistory follows SYSTEM VERSIONING. SQL Server's history is a table of its own.
func (p *parser) keepHistory(t *table) {
	if !p.dialect.IsMySQL() {
		p.noteDefinition("SYSTEM VERSIONING", t.name)
	} else if t.historyAt == 0 {
		t.historyAt = p.line()
	}
}

// overCurrentRows takes from a key the ROW END column that MariaDB adds to it,
// which is the same in all rows but those of the history.
func (p *parser) overCurrentRows(t *table, x Index) Index {
	if last := len(x.Parts) - 1; t.historyAt > 0 && x.IsKey() && last > 0 {
		if c := p.findColumn(t, x.Parts[last].Column); c != nil && c.endsRow {
			x.Parts = x.Parts[:last]
		}
	}
	return x
}
