package schema

import (
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// A head is the start of a CREATE, ALTER or DROP statement.
type head struct {
	verb      string
	modifiers []string
	kind      string
}

func (h head) has(modifier string) bool { return slices.Contains(h.modifiers, modifier) }

func (h head) String() string { return h.verb + " " + h.kind }

var (
	commonKinds   = phrases("TABLE, INDEX, SEQUENCE")
	modelledKinds = phrases(`VIEW, MATERIALIZED VIEW, FOREIGN TABLE, TYPE BODY, TYPE, DOMAIN, TRIGGER, FUNCTION,
		PROCEDURE, PROC, AGGREGATE FUNCTION, AGGREGATE, ROUTINE, PACKAGE BODY, PACKAGE, EVENT, DATABASE, SCHEMA, SESSION, OWNED`)
	polarDBXSequences = phrases("NEW SEQUENCE, GROUP SEQUENCE, SIMPLE SEQUENCE, TIME SEQUENCE")
)

// head reads up to the name of the object. For a kind of object that the model
// has no place for, it passes over the whole statement and returns false.
func (p *parser) head() (head, bool) {
	h := head{verb: strings.ToUpper(p.pop().Text)}
	for h.kind == "" {
		switch {
		case p.isAny(commonKinds):
			h.kind, p.uncommitted = p.which(commonKinds...), true
		case p.dialect.IsMySQL() && p.accept("DEFINER ="):
			p.skipDefiner()
		case p.dialect.IsMySQL() && p.is("FULLTEXT"), p.dialect.isPolarDBX() && p.is("PARTITION TABLE"):
			h.modifiers = append(h.modifiers, strings.ToUpper(p.pop().Text))
		case p.dialect.isPolarDBX() && p.acceptAny(polarDBXSequences):
			h.kind = "SEQUENCE"
		case p.isAny(createModifiers):
			p.checkNesting(len(h.modifiers))
			h.modifiers = append(h.modifiers, p.which(createModifiers...))
		case p.isAny(administrativeKinds):
			h.kind = p.which(administrativeKinds...)
			p.administrative(h)
			return h, false
		case p.isAny(unmodelledKinds):
			h.kind = p.which(unmodelledKinds...)
			p.unmodelled(h)
			return h, false
		default:
			if h.kind = p.which(modelledKinds...); h.kind == "" {
				p.unexpected("a kind of object, such as TABLE")
			}
		}
	}
	if h.kind == "DATABASE" || h.kind == "SCHEMA" && p.dialect.IsMySQL() {
		h.kind = "DATABASE"
	} else if h.kind != "SCHEMA" && !strings.HasPrefix(p.look(0).Text, "#") {
		p.checkUnconditional()
	}
	return h, true
}

// skipDefiner passes over user@host, whose unquoted host may have many parts.
func (p *parser) skipDefiner() {
	if p.next(); p.accept("()") || !p.accept("@") {
		return
	}
	for t := p.next(); t.Kind != sqllex.String && t.Kind != sqllex.Quoted && !p.look(0).Spaced; {
		t = p.next()
	}
}

func (p *parser) unmodelled(h head) {
	p.which("IF EXISTS", "IF NOT EXISTS")
	var name Name
	if p.look(0).IsName() && !p.is("_ . (") && h.kind != "OPERATOR" {
		name = p.objectName().Name
	}
	p.note(h.String(), name).Definition = h.verb == "CREATE"
	if h.kind == "SYNONYM" {
		p.conduits[strings.ToLower(name.Name)] = true
	}
	switch {
	case h.kind == "RULE" && p.dialect == Postgres: // its actions may be (one; two)
		for depth := 0; p.look(0).Kind != sqllex.EOF && (depth > 0 || !p.look(0).Ends()); {
			depth += nesting(p.pop())
		}
	case (h.kind == "JAVA" || h.kind == "LIBRARY" && p.dialect.IsMySQL()) && h.verb == "CREATE":
		p.skipBody()
	default:
		p.skipRest()
	}
}

func (p *parser) administrative(h head) {
	p.which("IF EXISTS", "IF NOT EXISTS")
	var name Name
	switch {
	case h.kind == "EXTENSION":
		name.Name = p.name().name
	case h.kind == "USER" && h.verb == "DROP" && p.dialect == Oracle && p.is("_ CASCADE"):
		p.dropNamespace(p.name().name)
	}
	p.passOver(h.String(), name)
}

func (p *parser) create() {
	h, ok := p.head()
	if !ok {
		return
	}
	switch h.kind {
	case "TABLE":
		p.createTable(h)
	case "INDEX":
		p.createIndex(h)
	case "SEQUENCE":
		p.createSequence(h)
	case "VIEW", "MATERIALIZED VIEW":
		p.createView(h)
	case "FOREIGN TABLE":
		p.ifNotExists()
		ref := p.objectName()
		if !p.tables.has(ref.Name) {
			p.declareTable(&table{object: object{name: ref.Name}, view: &view{}, unlisted: true})
		}
		p.noteDefinition(h.String(), ref.Name)
		p.skipRest()
	case "TYPE", "TYPE BODY":
		p.createType(h)
	case "DOMAIN":
		p.createDomain()
	case "TRIGGER":
		p.createTrigger()
	case "DATABASE":
		p.ifNotExists()
		p.databaseOptions(h.String())
	case "SCHEMA":
		p.createSchema()
	default:
		p.createRoutine(h)
	}
}

func (p *parser) alter() {
	h, ok := p.head()
	if !ok {
		return
	}
	switch h.kind {
	case "TABLE", "FOREIGN TABLE":
		p.alterTable()
	case "INDEX":
		p.alterIndex()
	case "SEQUENCE":
		p.alterSequence()
	case "VIEW", "MATERIALIZED VIEW":
		if p.dialect == Postgres || p.dialect == Oracle {
			p.alterTable()
		} else {
			p.createView(h)
		}
	case "TYPE", "DOMAIN":
		p.alterType(h)
	case "TRIGGER":
		p.alterTrigger()
	case "DATABASE":
		p.databaseOptions(h.String())
	case "SCHEMA":
		p.alterSchema()
	case "SESSION":
		if p.accept("SET CURRENT_SCHEMA =") {
			p.useDatabase(p.name().name)
		}
		p.passOver(h.String(), Name{})
	default:
		p.alterRoutine(h)
	}
}

// createSchema also reads the tables and views that the statement may hold.
func (p *parser) createSchema() {
	p.ifNotExists()
	p.accept("AUTHORIZATION")
	name := p.name().name
	p.accept("AUTHORIZATION _")
	p.note("CREATE SCHEMA", Name{Name: name})
	outer := p.searchPath
	p.searchPath, p.inSchema = append([]string{p.namespace(name), ""}, outer...), true
	for p.is("CREATE") || p.is("GRANT") {
		p.descend(p.statement)
	}
	p.searchPath, p.inSchema = outer, false
}
