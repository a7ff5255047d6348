package spannerdb

import (
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/sqllex"
)

func (s *schemaParser) table(p phrase) error {
	t := Table{Name: s.newName(&p)}
	for _, element := range p.brackets().items() {
		if err := s.element(&t, element); err != nil {
			return err
		}
	}
	switch {
	case p.take("PRIMARY", "KEY"):
		t.setKey(p.brackets()) // GoogleSQL allows an empty one
	case len(t.PrimaryKey) == 0:
		t.PrimaryKey = []string{"rowid"}
		if t.Column("rowid") == nil {
			t.Columns = append(t.Columns, Column{Name: "rowid", Type: ddl.Int64, NotNull: true, HasDefault: true})
			if err := s.identity(ddl.ColumnRef{Table: t.Name, Column: "rowid"}, nil); err != nil {
				return err
			}
		}
	}
	t.Parent = s.interleave(p)
	for _, name := range t.PrimaryKey {
		if c := t.Column(name); c != nil && s.dialect == ddl.PostgreSQL {
			c.NotNull = true
		}
	}
	s.tables[strings.ToLower(t.Name)] = len(s.Tables)
	s.Tables = append(s.Tables, t)
	return nil
}

func (t *Table) setKey(parts phrase) {
	t.PrimaryKey = nil
	for _, part := range parts.items() {
		name := part.name()
		t.PrimaryKey = append(t.PrimaryKey, name)
		if c := t.Column(name); c != nil {
			c.Descending = part.take("DESC")
		}
	}
}

// interleave returns the table that the rest of a statement names as its parent, if any.
func (s *schemaParser) interleave(p phrase) string {
	if !p.seek("INTERLEAVE", "IN") {
		return ""
	}
	if len(p) > 1 && p[1].IsName() { // otherwise it is a table named parent
		p.take("PARENT")
	}
	parent := s.lookUp(p.name())
	if parent == nil {
		return ""
	}
	parent.HasChildren = true
	return parent.Name
}

// element reads a column or a constraint. Their keywords are not reserved in
// GoogleSQL, so a constraint is known by what follows them.
func (s *schemaParser) element(t *Table, p phrase) error {
	if rest := p; rest.take("CONSTRAINT") {
		if name := rest.name(); t.constraint(rest) {
			t.Constraints = append(t.Constraints, t.beside(name))
			return nil
		}
	}
	if t.constraint(p) || p.take("SYNONYM", "(") || p.take("ROW", "DELETION", "POLICY") {
		return nil
	}
	return s.column(t, p)
}

// constraint reads p if it is a constraint, and reports whether it is.
func (t *Table) constraint(p phrase) bool {
	switch {
	case p.take("PRIMARY", "KEY"):
		t.setKey(p.brackets())
	case p.take("FOREIGN", "KEY"):
		for _, item := range p.brackets().items() {
			if c := t.Column(item.name()); c != nil {
				c.Refers = true
			}
		}
	case p.take("CHECK", "("):
		p = p.without("(", ")")
		if c := t.Column(p.name()); c != nil && p.take("IS", "NOT", "NULL") && len(p) == 0 {
			c.NotNull = true
		}
	default:
		return false
	}
	return true
}

func (s *schemaParser) column(t *Table, p phrase) error {
	c := Column{Name: p.name()}
	ref := ddl.ColumnRef{Table: t.Name, Column: c.Name}
	c.Array = p.take("ARRAY", "<")
	typeName := strings.ToLower(p.name())
	c.Type = columnTypes[typeName]
	isIdentity := s.dialect == ddl.PostgreSQL && strings.Contains(typeName, "serial") && c.Type == ddl.Int64
	var settings phrase
	for len(p) > 0 {
		switch {
		case p.take("[", "]"):
			c.Array = true
		case p.take("NOT", "NULL"):
			c.NotNull = true
		case p.take("PRIMARY", "KEY"):
			t.PrimaryKey = []string{c.Name}
		case p.take("AUTO_INCREMENT"), p.take("GENERATED", "BY", "DEFAULT", "AS", "IDENTITY"):
			isIdentity, settings = true, p.brackets()
		case p.take("AS"):
			c.Generated = true
		case p.take("DEFAULT"):
			s.columnDefault(&c, ref, p.expression())
		case p.take("OPTIONS"):
			if options := p.brackets(); options.seek("allow_commit_timestamp", "=", "true") {
				c.Type = ddl.CommitTimestamp
			}
		default:
			p.skip()
		}
	}
	c.HasDefault = c.HasDefault || isIdentity
	t.Columns = append(t.Columns, c)
	if isIdentity {
		return s.identity(ref, settings)
	}
	return nil
}

func (s *schemaParser) identity(column ddl.ColumnRef, settings phrase) error {
	options, err := parseSettings(settings)
	s.Generators = append(s.Generators, Generator{
		Name: column.String(), Identity: true, Form: ddl.ClauseForm, Options: options, Columns: []ddl.ColumnRef{column},
	})
	return err
}

// columnDefault notes what the default of c is made from.
func (s *schemaParser) columnDefault(c *Column, ref ddl.ColumnRef, expr phrase) {
	// What is left of a key or a UUID once brackets and exact casts are gone is the call alone.
	p := expr.without("(", ")", "::", "CAST", "SAFE_CAST", "AS")
	var draws []draw
	var uuids, others int
	for len(p) > 0 {
		switch {
		case p.take("GET_NEXT_SEQUENCE_VALUE", "SEQUENCE"):
			draws = append(draws, draw{sequence: p.name(), column: ref})
		case len(p) > 1 && p[1].Kind == sqllex.String && p.take("nextval"):
			draws = append(draws, draw{sequence: withoutPublic(strings.ReplaceAll(p[0].Text, `"`, ""), s.dialect), column: ref})
			p.skip()
		case p.take("GENERATE_UUID"), p.take("NEW_UUID"), p.take("gen_random_uuid"), p.take("spanner", ".", "generate_uuid"):
			uuids++
		default:
			if !slices.ContainsFunc(exactCasts, p[0].Is) {
				others++
			}
			p = p[1:]
		}
	}
	alone := others == 0 && len(draws)+uuids == 1 && !c.Array
	if alone && uuids == 0 {
		draws[0].direct = c.Type == ddl.Int64 || c.Type == ddl.Numeric || c.Type == ddl.String
	}
	s.draws = append(s.draws, draws...)
	c.NewUUID = alone && uuids == 1
	bare := expr.without("(", ")")
	c.HasDefault = !bare.take("NULL")
}

// expression moves past a column's default, up to the clause that follows it.
func (p *phrase) expression() phrase {
	start := *p
	for p.skip(); len(*p) > 0; p.skip() {
		rest := *p
		if rest.take("NOT", "NULL") || slices.ContainsFunc([]string{"PRIMARY", "HIDDEN", "OPTIONS", "ON", "LOCALITY"}, rest[0].Is) {
			break
		}
	}
	return start[:len(start)-len(*p)]
}

// without returns a copy of p that lacks the keywords or symbols.
func (p phrase) without(words ...string) phrase {
	return slices.DeleteFunc(slices.Clone(p), func(t sqllex.Token) bool { return slices.ContainsFunc(words, t.Is) })
}

// exactCasts are the words of the types that hold any key unchanged.
var exactCasts = []string{"INT64", "NUMERIC", "STRING", "bigint", "int8", "text", "varchar", "character", "varying", "regclass"}

// columnTypes has each type under the first word of its name, in either dialect.
var columnTypes = map[string]ddl.Type{
	"bool": ddl.Bool, "boolean": ddl.Bool,
	"int64": ddl.Int64, "bigint": ddl.Int64, "int8": ddl.Int64, "int": ddl.Int64, "integer": ddl.Int64,
	"serial": ddl.Int64, "bigserial": ddl.Int64, "smallserial": ddl.Int64, "serial2": ddl.Int64, "serial4": ddl.Int64, "serial8": ddl.Int64,
	"float32": ddl.Float32, "real": ddl.Float32, "float4": ddl.Float32,
	"float64": ddl.Float64, "double": ddl.Float64, "float8": ddl.Float64,
	"numeric": ddl.Numeric, "decimal": ddl.Numeric,
	"string": ddl.String, "character": ddl.String, "varchar": ddl.String, "text": ddl.String,
	"bytes": ddl.Bytes, "bytea": ddl.Bytes,
	"date":      ddl.Date,
	"timestamp": ddl.Timestamp, "timestamptz": ddl.Timestamp, "spanner.commit_timestamp": ddl.CommitTimestamp,
	"json": ddl.JSON, "jsonb": ddl.JSON,
	"uuid": ddl.UUID,
}
