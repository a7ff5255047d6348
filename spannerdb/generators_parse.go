package spannerdb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/sqllex"
	"github.com/keyspan-go/keyspan/sequence"
	"github.com/keyspan-go/keyspan/skiprange"
)

// A schemaParser reads DDL as Spanner prints it. Spanner has accepted that
// text, so clauses and statements that say nothing about keys are passed over.
// What might change the keys a generator issues is never guessed at.
type schemaParser struct {
	Schema
	dialect ddl.Dialect
	tables  map[string]int // by lower-case name, as Spanner's namespace ignores case
	draws   []draw
}

// A draw is a column's default that calls a sequence.
type draw struct {
	sequence string
	column   ddl.ColumnRef
	direct   bool // the column stores the key as it is
}

func parseSchema(statements []string, d ddl.Dialect) (*Schema, error) {
	s := schemaParser{dialect: d, tables: map[string]int{}}
	syntax := syntaxOf(d)
	for _, statement := range statements {
		tokens, err := sqllex.Tokenize(statement, syntax)
		if err == nil {
			err = s.statement(tokens)
		}
		if err != nil {
			return nil, fmt.Errorf("%.80q: %w", statement, err)
		}
	}
	return &s.Schema, s.attachDraws()
}

func syntaxOf(d ddl.Dialect) sqllex.Syntax {
	if d == ddl.PostgreSQL {
		return sqllex.Postgres()
	}
	return sqllex.GoogleSQL()
}

func (s *schemaParser) statement(p phrase) error {
	switch {
	case p.take("CREATE", "SCHEMA"):
		s.addSchema(s.newName(&p))
	case p.take("CREATE", "SEQUENCE"):
		return s.sequence(p)
	case p.take("CREATE", "TABLE"):
		return s.table(p)
	case p.take("ALTER", "TABLE"): // how a foreign key that closes a cycle is printed
		if t := s.lookUp(p.name()); t != nil && p.take("ADD") {
			p.take("COLUMN")
			return s.element(t, p)
		}
	case p.take("CREATE"):
		for _, kind := range []string{"UNIQUE", "NULL_FILTERED", "SEARCH", "VECTOR"} {
			p.take(kind)
		}
		if p.take("INDEX") {
			s.index(p)
		}
	}
	return nil
}

// newName moves past the name of the object that a statement creates.
func (s *schemaParser) newName(p *phrase) string {
	p.take("IF", "NOT", "EXISTS")
	name := withoutPublic(p.name(), s.dialect)
	if schema, _, ok := strings.Cut(name, "."); ok {
		s.addSchema(schema) // the emulator prints no CREATE SCHEMA in GoogleSQL
	}
	return name
}

func (s *schemaParser) addSchema(name string) {
	if !slices.Contains(s.Schemas, name) {
		s.Schemas = append(s.Schemas, name)
	}
}

func withoutPublic(name string, d ddl.Dialect) string {
	if d == ddl.PostgreSQL {
		return strings.TrimPrefix(name, "public.")
	}
	return name
}

func (s *schemaParser) lookUp(table string) *Table {
	if i, ok := s.tables[strings.ToLower(withoutPublic(table, s.dialect))]; ok {
		return &s.Tables[i]
	}
	return nil
}

// beside returns name with the schema of t.
func (t *Table) beside(name string) string {
	return t.Name[:strings.IndexByte(t.Name, '.')+1] + name[strings.IndexByte(name, '.')+1:]
}

func (s *schemaParser) index(p phrase) {
	name := s.newName(&p)
	p.take("ON")
	if t := s.lookUp(p.name()); t != nil {
		t.Indexes = append(t.Indexes, t.beside(name))
	}
	s.interleave(p)
}

func (s *schemaParser) sequence(p phrase) (err error) {
	g := Generator{Name: s.newName(&p), Form: ddl.ClauseForm}
	if s.dialect == ddl.GoogleSQL && (len(p) == 0 || p.take("OPTIONS")) { // with no settings, either form alters it
		g.Form = ddl.OptionsForm
		p = p.brackets()
	}
	g.Options, err = parseSettings(p)
	s.Generators = append(s.Generators, g)
	return err
}

// parseSettings reads a generator's settings, as options or as clauses.
func parseSettings(p phrase) (o sequence.Options, err error) {
	var low, high int64
	for len(p) > 0 && err == nil {
		switch {
		case p.take("SKIP", "RANGE"):
			if low, err = p.integer(); err == nil {
				p.take(",")
				high, err = p.integer()
			}
		case p.take("skip_range_min", "="):
			low, err = optionValue(&p)
		case p.take("skip_range_max", "="):
			high, err = optionValue(&p)
		case p.take("START", "COUNTER"), p.take("start_with_counter", "="):
			p.take("WITH")
			o.StartCounter, err = optionValue(&p)
		case p.take("sequence_kind", "="), p.take(","), p.take("NULL"), p.take("OWNED", "BY", "NONE"),
			p.take("NO", "MINVALUE"), p.take("NO", "MAXVALUE"), p.take("NO", "CYCLE"):
		case strings.EqualFold(p[0].Text, "bit_reversed_positive"):
			p.skip()
		default:
			err = fmt.Errorf("the setting %.40q is unknown, so the generator's keys cannot be foreseen", p[0].Raw)
		}
	}
	if err == nil && high > 0 { // production accepts a wholly negative range, which skips nothing
		o.Skip, err = skiprange.New(low, high)
	}
	return o, err
}

func optionValue(p *phrase) (int64, error) {
	if p.take("NULL") {
		return 0, nil
	}
	return p.integer()
}

func (s *schemaParser) attachDraws() error {
	sequences := make(map[string]*Generator, len(s.Generators))
	for i, g := range s.Generators {
		if !g.Identity {
			sequences[strings.ToLower(g.Name)] = &s.Generators[i]
		}
	}
	for _, d := range s.draws {
		switch g := sequences[strings.ToLower(d.sequence)]; {
		case g == nil:
			return fmt.Errorf("column %q draws from sequence %q, which is not in the schema", d.column, d.sequence)
		case d.direct:
			g.Columns = append(g.Columns, d.column)
		default:
			g.Derived = append(g.Derived, d.column)
		}
	}
	return nil
}
