package schema

import (
	"math/big"
	"strings"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// A generator holds its numbers at full size, and nil for those left to the server.
type generator struct {
	object // nameless until finish, where the source has no name for it
	Generator
	start, step, low, high, next *big.Int

	table       *table // the owner
	column      *column
	placeholder bool // drawn from, but not declared
	line        int  // where that was
}

func (g *generator) copyForNewColumn() *generator {
	return &generator{
		Generator: Generator{Kind: g.Kind, Type: g.Type, Cycle: g.Cycle, Always: g.Always},
		start:     g.start, step: g.step, low: g.low, high: g.high,
	}
}

// attachGenerator makes a new generator that belongs to c the source of its values.
func (p *parser) attachGenerator(t *table, c *column, g *generator) {
	if c.generator != nil && c.generator.column == c {
		p.failAt(p.peek(), "column %q has two generators", c.Name)
	}
	if p.dialect == Postgres && g.name.Name == "" {
		g.name = Name{t.name.Schema, postgresName(t.name.Name, []string{c.Name}, "seq", p.relationTaken(t.name.Schema))}
	}
	if g.name.Name == "" {
		p.generators.declared = append(p.generators.declared, g)
	} else {
		p.generators.add(g)
	}
	g.table, g.column, t.owned = t, c, append(t.owned, g)
	c.clearDefault()
	c.Default.Kind, c.generator, c.NotNull = DefaultSequence, g, true
}

func (p *parser) dropOwnedGenerators(t *table, c *column) {
	for _, g := range t.owned {
		if g.column == c {
			p.generators.drop(g)
		}
	}
	if c.generator != nil && c.generator.dropped {
		c.clearDefault()
	}
}

// sequenceOrPlaceholder returns the sequence that a default names. A dump of some
// tables leaves out the sequences that they do not own, which exist all the same.
func (p *parser) sequenceOrPlaceholder(ref reference) *generator {
	g, ok := p.generators.find(p, ref)
	if !ok {
		g = &generator{object: object{name: ref.Name}, Generator: Generator{Kind: Sequence}, placeholder: true, line: p.start.Line}
		p.generators.add(g)
	}
	return g
}

func (p *parser) createSequence(h head) {
	optional := p.ifNotExists()
	ref := p.objectName()
	g, exists := p.generators.get(ref.Name)
	switch {
	case !exists:
		g = &generator{}
		g.name = ref.Name
		p.generators.add(g)
	case optional && !g.placeholder:
		p.passOver("CREATE SEQUENCE IF NOT EXISTS", ref.Name)
		return
	case !g.placeholder && !h.has("OR REPLACE"):
		p.failAt(ref.at, "%s is already declared", ref)
	}
	*g = generator{object: g.object, Generator: Generator{Kind: Sequence}}
	p.sequenceOptions(g)
}

func (p *parser) alterSequence() {
	optional := p.ifExists()
	ref := p.objectName()
	g, ok := p.generators.find(p, ref)
	if !ok && !optional {
		p.failUndeclared("sequence", ref)
	} else if !ok {
		p.passOver("ALTER SEQUENCE", ref.Name)
		return
	}
	p.alterGenerator(g, ref)
}

func (p *parser) alterGenerator(g *generator, ref reference) {
	if to, ok := p.newName(g.name); ok {
		p.renameGenerator(g, to, ref.at)
	} else if p.is("OWNER TO") || p.is("SET LOGGED") || p.is("SET UNLOGGED") {
		p.passOver("ALTER SEQUENCE", g.name)
	} else {
		p.changeOptions(g)
	}
}

// changeOptions reads new options for a generator. A new start moves the counter
// only in Oracle and PolarDB-X.
func (p *parser) changeOptions(g *generator) {
	before := g.start
	if g.start == nil {
		g.start = p.numbers(g).start
		before = g.start
	}
	if g.next == nil {
		g.next = g.start
	}
	if p.sequenceOptions(g); g.start != before && (p.dialect == Oracle || p.dialect.isPolarDBX()) {
		g.next, g.Known = g.start, true
	}
}

var inertSequenceOptions = phrases(`NO CACHE, NOCACHE, ORDER, NOORDER, KEEP, NOKEEP, NOSCALE, NOSHARD, NOPARTITION, GLOBAL, SESSION,
	LOGGED, UNLOGGED, SHARING = _, ENGINE = _, COMMENT = _, UNIT COUNT _, INDEX _, STEP _, START WITH LIMIT VALUE`)

// sequenceOptions reads options into g until none comes next.
func (p *parser) sequenceOptions(g *generator) {
	for {
		// ALTER COLUMN puts SET before each, where SQL Server would begin a statement.
		set := p.dialect == Postgres && p.accept("SET")
		if !p.sequenceOption(g) {
			if set {
				p.unexpected("an option of a sequence")
			}
			return
		}
	}
}

func (p *parser) sequenceOption(g *generator) bool {
	switch at := p.peek(); {
	case p.acceptAny(inertSequenceOptions):
	case p.accept("AS"):
		declared := p.dataType()
		if g.Type = declared.Type; declared.user != nil {
			g.Type = declared.user.base
		}
	case p.which("START WITH", "START =") != "":
		g.start = p.integer()
	case p.which("INCREMENT BY", "INCREMENT =") != "":
		if g.step = p.integer(); g.step.Sign() == 0 && p.dialect == MySQL {
			g.step = nil // MariaDB then takes the server's step
		} else if g.step.Sign() == 0 || !g.step.IsInt64() {
			p.failAt(at, "the increment is zero or does not fit 64 bits")
		}
	case p.accept("MINVALUE ="):
		g.low = p.integer()
	case p.accept("MAXVALUE ="):
		g.high = p.integer()
	case p.which("NO MINVALUE", "NOMINVALUE") != "":
		g.low = nil
	case p.which("NO MAXVALUE", "NOMAXVALUE") != "":
		g.high = nil
	case p.accept("CYCLE"):
		g.Cycle = true
	case p.which("NO CYCLE", "NOCYCLE") != "":
		g.Cycle = false
	case p.accept("CACHE ="):
		if p.look(0).Kind == sqllex.Number {
			p.pop()
		}
	case p.accept("RESTART"):
		g.next, g.Known = p.numbers(g).start, true
		if p.accept("WITH") || p.look(0).Kind == sqllex.Number || p.is("-") || p.look(0).Is("=") {
			p.accept("=")
			g.next = p.integer()
		}
	case p.accept("GENERATED ALWAYS"):
		g.Always = true
	case p.accept("GENERATED BY DEFAULT"):
		g.Always = false
	case g.Kind == Identity && g.table == nil && p.accept("SEQUENCE NAME"):
		g.name = p.objectName().Name
	case g.Kind == Sequence && p.accept("OWNED BY"):
		p.ownedBy(g)
	default:
		return false
	}
	return true
}

func (p *parser) ownedBy(g *generator) {
	if g.table, g.column = nil, nil; p.accept("NONE") {
		return
	}
	at := p.peek()
	parts := p.dottedName(nil)
	last := len(parts) - 1
	if last == 0 {
		p.failAt(at, "expected table.column")
	}
	if t := p.mustTable(p.referenceTo(parts[:last], at)); t.view == nil {
		g.table, g.column, t.owned = t, p.mustColumn(t, mention{parts[last], at}), append(t.owned, g)
	}
}

// integer reads a whole number of any size that a database allows.
func (p *parser) integer() *big.Int {
	sign := p.which("-", "+")
	n, ok := parseInteger(sign + p.look(0).Text)
	if !ok || p.look(0).Kind != sqllex.Number {
		p.unexpected("a whole number")
	}
	p.pop()
	return n
}

// parseInteger also takes 1.0E+28, as Oracle's tools print large limits.
func parseInteger(text string) (*big.Int, bool) {
	if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(text) > 64 || len(exponent) > 3 || strings.ContainsAny(text, "/xXpP_bBoO") {
		return nil, false
	}
	r, ok := new(big.Rat).SetString(text)
	if !ok || !r.IsInt() {
		return nil, false
	}
	return r.Num(), true
}

// identity reads GENERATED ... AS IDENTITY, which in Oracle may restate one that exists.
func (p *parser) identity(t *table, c *column) {
	p.expect("GENERATED")
	always := p.which("BY DEFAULT ON NULL", "BY DEFAULT", "ALWAYS")
	p.which("FOR INSERT ONLY", "FOR INSERT AND UPDATE")
	p.expect("AS IDENTITY")
	g, read := c.generator, p.changeOptions
	if g == nil || g.Kind != Identity || p.dialect != Oracle {
		g, read = &generator{Generator: Generator{Kind: Identity, Type: c.Type}}, p.sequenceOptions
	}
	g.Always = !strings.HasPrefix(always, "BY")
	if p.accept("(") {
		read(g)
		p.expect(")")
	} else if p.dialect == Oracle {
		read(g)
	}
	if g != c.generator {
		p.attachGenerator(t, c, g)
	}
}

func (p *parser) sqlServerIdentity(t *table, c *column) {
	g := &generator{Generator: Generator{Kind: Identity, Always: true}}
	if at := p.peek(); p.accept("(") {
		if g.start = p.integer(); p.accept(",") {
			g.step = p.integer()
		}
		if p.expect(")"); g.step != nil && (g.step.Sign() == 0 || !g.step.IsInt64()) {
			p.failAt(at, "the increment is zero or does not fit 64 bits")
		}
	}
	p.attachGenerator(t, c, g)
}

// alterIdentity reads the actions of ALTER COLUMN that concern an identity.
func (p *parser) alterIdentity(t *table, c *column) {
	isIdentity := c.generator != nil && c.generator.Kind == Identity
	switch {
	case p.accept("ADD"):
		p.identity(t, c)
	case p.accept("DROP IDENTITY"):
		if !p.ifExists() && !isIdentity {
			p.failAt(p.start, "column %q is not an identity", c.Name)
		} else if isIdentity {
			p.dropOwnedGenerators(t, c)
		}
	case isIdentity && (p.is("SET") || p.is("RESTART")):
		p.changeOptions(c.generator)
	default:
		p.unexpected("an action of ALTER COLUMN")
	}
}
