package parse

import (
	"errors"
	"strconv"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// A draft is a table being read. Its expressions wait until all columns are known.
// The parser keeps one, to use its slices again.
type draft struct {
	ddl.CreateTable
	hasKey      bool
	values      []value          // of each column
	checks      [][]sqllex.Token // of each check
	columnLines []int32
	keyLines    []int32 // of the foreign keys
}

func (p *parser) newDraft(name string) *draft {
	d := &p.draft
	d.CreateTable, d.hasKey = ddl.CreateTable{Name: name, Columns: d.Columns[:0]}, false
	d.values, d.checks, d.columnLines, d.keyLines = d.values[:0], d.checks[:0], d.columnLines[:0], d.keyLines[:0]
	return d
}

func (p *parser) createTable() {
	ifNotExists := p.Accept("IF NOT EXISTS")
	d := p.newDraft(p.path())
	d.IfNotExists = ifNotExists
	p.bracketed(func() { p.element(d) })
	for !p.Done() {
		p.tableClause(d)
	}
	if len(d.Columns) > 2*ddl.MaxColumns {
		p.fail("table %.200q has %d columns, and Spanner takes %d", d.Name, len(d.Columns), ddl.MaxColumns)
		return
	}
	if !d.hasKey {
		d.addRowID(p.current.Line, !p.pg)
	}
	t := &d.CreateTable
	if p.pg {
		for _, part := range t.PrimaryKey {
			if c := columnOf(t, part.Column); c != nil {
				c.NotNull = true
			}
		}
	}
	for i := range d.values {
		p.setValue(t, &t.Columns[i], d.values[i])
	}
	for i, tokens := range d.checks {
		t.Checks[i].Expr = p.condition(t, tokens)
	}
	p.findPrefix(t)
	done := *t
	done.Columns = p.columnSlab.Clone(t.Columns)
	p.do(done)
	p.tables = append(p.tables, creation[ddl.CreateTable]{p.knownTable(t.Name), p.current, p.lineSlab.Clone(append(d.columnLines, d.keyLines...))})
}

// addRowID gives a table the key that Spanner gives one that has none. Package ddl
// can hide it only in GoogleSQL.
func (d *draft) addRowID(line int, hidden bool) {
	const name = "rowid"
	d.PrimaryKey = ddl.Key(name)
	if columnOf(&d.CreateTable, name) == nil {
		d.Columns = append(d.Columns, ddl.Column{Name: name, Type: ddl.Int64, NotNull: true, Hidden: hidden, Identity: &ddl.Identity{}})
		d.columnLines = append(d.columnLines, int32(line))
	}
}

// element reads a column or a constraint. Their keywords are not reserved in
// GoogleSQL, so a constraint is known by what follows them.
func (p *parser) element(d *draft) {
	switch {
	case !p.IsAny(elementWords[len(p.Peek().Raw)%16]...):
		p.column(d)
	case p.atConstraint():
		p.constraint(d)
	case p.Accept("SYNONYM ()"):
	case p.Is("ROW DELETION POLICY"):
		p.tableClause(d)
	default:
		p.column(d)
	}
}

// elementWords lists, by their length, the words that start an element that is not a column.
var elementWords = [16][]string{3: {"ROW"}, 5: {"CHECK"}, 6: {"UNIQUE"}, 7: {"PRIMARY", "FOREIGN", "SYNONYM"}, 10: {"CONSTRAINT"}}

func (p *parser) atConstraint() bool {
	at := p.Cursor
	if at.Accept("CONSTRAINT _") {
		at.Accept(". _")
	}
	return at.Is("PRIMARY KEY") || at.Is("FOREIGN KEY") || at.Is("CHECK (") || at.Is("UNIQUE (")
}

func (p *parser) constraint(d *draft) {
	line, name := p.Peek().Line, ""
	if p.Accept("CONSTRAINT") {
		name = withoutSchema(p.path())
	}
	switch {
	case p.Accept("PRIMARY KEY"):
		p.setKey(d, p.key())
	case p.Accept("FOREIGN KEY"):
		columns := p.names()
		p.expect("REFERENCES")
		p.references(d, line, name, columns)
	case p.Accept("CHECK"):
		p.check(d, name)
	case p.Accept("UNIQUE ()"):
		p.refuse("table", d.Name, errUnique)
	}
}

var errUnique = errors.New("Spanner has no UNIQUE constraint; create a unique index") //nolint:staticcheck // It starts with a proper name.

func (p *parser) check(d *draft, name string) {
	d.Checks, d.checks = append(d.Checks, ddl.Check{Name: name}), append(d.checks, p.brackets())
}

func (p *parser) setKey(d *draft, key []ddl.KeyPart) {
	if d.hasKey {
		p.refuse("table", d.Name, errors.New("it has two primary keys"))
	}
	d.PrimaryKey, d.Singleton, d.hasKey = key, len(key) == 0, true
}

func (p *parser) key() []ddl.KeyPart {
	parts := make([]ddl.KeyPart, 0, ddl.MaxKeyColumns)
	p.bracketed(func() { parts = append(parts, p.keyPart(p.name())) })
	return p.keySlab.Clone(parts)
}

func (p *parser) keyPart(column string) ddl.KeyPart {
	part := ddl.KeyPart{Column: column}
	if p.Peek().Kind == sqllex.Word {
		part.Desc = p.Which("ASC", "DESC") == "DESC"
		p.Which("NULLS FIRST", "NULLS LAST")
	}
	return part
}

// references reads what follows REFERENCES.
func (p *parser) references(d *draft, line int, name string, columns []string) {
	k := ddl.ForeignKey{Name: name, Columns: columns, References: p.path()}
	if p.Is("(") {
		k.ReferencedColumns = p.names()
	}
	k.OnDeleteCascade = p.onDelete(d.Name)
	if !p.Accept("ON UPDATE NO ACTION") && p.Which("ON UPDATE CASCADE", "ON UPDATE RESTRICT", "ON UPDATE SET _") != "" {
		p.refuse("table", d.Name, errors.New("a foreign key has no ON UPDATE action"))
	}
	k.NotEnforced = p.Which("ENFORCED", "NOT ENFORCED") == "NOT ENFORCED"
	if p.lenient && !p.IsAny(columnClauses...) {
		p.SkipTo(",", ")")
	}
	d.ForeignKeys, d.keyLines = append(d.ForeignKeys, k), append(d.keyLines, int32(line))
}

// onDelete reads any ON DELETE clause, and reports whether it cascades.
func (p *parser) onDelete(table string) bool {
	if !p.Accept("ON DELETE") {
		return false
	}
	switch action := p.Which("CASCADE", "NO ACTION", "SET NULL", "SET DEFAULT", "RESTRICT"); action {
	case "":
		p.expected("CASCADE or NO ACTION")
	case "CASCADE":
		return true
	case "NO ACTION":
	default:
		p.refuse("table", table, errors.New("ON DELETE is CASCADE or NO ACTION, not "+action))
	}
	return false
}

// tableClause reads one of the clauses that follow the columns.
func (p *parser) tableClause(d *draft) {
	p.AcceptMark(',')
	switch {
	case p.Accept("PRIMARY KEY"):
		p.setKey(d, p.key())
	case p.Accept("INTERLEAVE IN"):
		d.Interleave = p.interleave(d.Name)
	case p.Accept("ROW DELETION POLICY"), p.Accept("TTL"):
		d.RowDeletionPolicy = p.rowDeletionPolicy()
	case p.placement():
	case p.lenient:
		p.Skip()
	default:
		p.expected(`PRIMARY KEY, INTERLEAVE, another clause of a table or ";"`)
	}
}

// placement passes over a clause that says how data is stored, if one comes next.
func (p *parser) placement() bool {
	return p.Which("OPTIONS ()", "WITH ()", "LOCALITY GROUP _", "COLUMNAR POLICY _") != ""
}

// interleave reads what follows INTERLEAVE IN.
func (p *parser) interleave(table string) ddl.Interleave {
	enforced := p.Is("PARENT _") && !p.IsAny("PARENT ON", "PARENT TTL INTERVAL") && p.Accept("PARENT") // or else the table is named parent
	return ddl.Interleave{Parent: p.path(), NotEnforced: !enforced, OnDeleteCascade: p.onDelete(table)}
}

// rowDeletionPolicy reads what follows ROW DELETION POLICY or TTL.
func (p *parser) rowDeletionPolicy() (policy ddl.RowDeletionPolicy) {
	if p.Accept("INTERVAL") {
		policy.Days = days(p.Next().Text)
		p.Which("DAYS", "DAY")
		p.expect("ON")
		policy.Column = p.name()
		return policy
	}
	p.expect("( OLDER_THAN (")
	policy.Column = p.name()
	p.expect(", INTERVAL")
	policy.Days = int(p.integer())
	p.expect("DAY ) )")
	return policy
}

// days returns the whole days in one of PostgreSQL's intervals, such as "4 weeks 2 days".
func days(interval string) int {
	hours, count := 0, 0
	for word := range strings.FieldsSeq(strings.ToLower(interval)) {
		unit := strings.TrimLeft(word, "0123456789")
		if digits := word[:len(word)-len(unit)]; digits != "" {
			count, _ = strconv.Atoi(digits)
		}
		if unit != "" {
			hours, count = hours+count*unitHours[unit[0]], 0
		}
	}
	return hours/24 + count
}

var unitHours = map[byte]int{'h': 1, ':': 1, 'd': 24, 'w': 7 * 24, 'm': 30 * 24, 'y': 365 * 24}
