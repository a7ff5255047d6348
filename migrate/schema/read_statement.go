package schema

import (
	"bytes"
	"strings"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// script reads every statement.
func (p *parser) script() {
	empty := true
	for ; p.skipTerminators(); empty = false {
		p.statement()
	}
	if empty {
		p.failAt(p.peek(), "the text holds no SQL statement")
	}
	p.checkDumpIsWhole()
}

// skipTerminators moves to the next statement, and reports whether there is one.
func (p *parser) skipTerminators() bool {
	for t := p.look(0); t.Kind != sqllex.EOF; t = p.look(0) {
		if !t.Ends() && !t.Is(";") {
			return true
		}
		p.origin = t.Start
		p.pop()
	}
	return false
}

var changingVerbs = words("CREATE ALTER DROP EXEC EXECUTE DBCC")

// statement reads one statement, up to the token that ends it.
func (p *parser) statement() {
	p.start = p.peek()
	p.origin = p.start.Start
	if p.repeatedInsert() {
		return
	}
	verb := strings.ToUpper(p.start.Raw)
	if p.clientCommand(verb) || p.controlFlow(verb) {
		return
	}
	if p.guard == untaken && changingVerbs[verb] {
		p.pop()
		p.restOfDDL()
		return
	}
	switch verb {
	case "INSERT", "REPLACE":
		p.insert(verb)
	case "CREATE":
		p.create()
	case "ALTER":
		p.alter()
	case "DROP":
		p.drop()
	case "RENAME":
		p.renameStatement()
	case "COPY":
		p.copyRows()
	case "SET":
		p.set()
	case "SELECT":
		p.query()
	case "GRANT", "REVOKE", "DENY":
		p.skipUntil(isAnyOf("TO", "FROM")) // a privilege may read like a statement
		p.passOver(verb, Name{})
	case "CALL", "IMPORT":
		p.noteDefinition(verb, Name{})
		p.skipRest()
	default:
		if !p.dialectStatement(verb) {
			p.inertStatement(verb)
		}
	}
	if !p.atEnd() {
		p.unexpected("the end of the statement")
	}
	p.runDeferred()
}

// dialectStatement reads a statement that only some dialects have.
func (p *parser) dialectStatement(verb string) bool {
	switch d := p.dialect; {
	case verb == "DO" && d == Postgres:
		p.doBlock()
	case verb == "DO" && d.IsMySQL(), verb == "WITH" && d == Postgres:
		p.query()
	case verb == "RESET" && d == Postgres:
		if p.accept("RESET search_path") || p.accept("RESET ALL") {
			p.searchPath = nil
		}
		p.passOver(verb, Name{})
	case (verb == "EXEC" || verb == "EXECUTE" || strings.HasPrefix(verb, "SP_") || p.start.Kind == sqllex.Quoted) && d == SQLServer:
		p.execute() // which the first statement of a batch may leave unsaid
	case verb == "PREPARE" && d.IsMySQL():
		p.pop()
		p.assign(p.name().name, p.restOfDDL())
		p.note(verb, Name{})
	case verb == "EXECUTE" && d.IsMySQL():
		p.which("EXECUTE IMMEDIATE", "EXECUTE")
		p.runCode(p.restOfDDL())
	case verb == "DBCC" && d == SQLServer:
		p.dbcc()
	case (verb == "BEGIN" || verb == "DECLARE") && d == Oracle:
		p.anonymousBlock()
	default:
		return false
	}
	return true
}

func (p *parser) inertStatement(verb string) {
	if !p.inertVerbs[verb] {
		if strings.HasPrefix(verb, "PGDMP") {
			p.failAt(p.start, "this is an archive from pg_dump -Fc; turn it into SQL with pg_restore -f")
		}
		p.unexpected("a statement")
	}
	if p.dialect == Postgres {
		p.followTransaction(verb)
	}
	if p.pop(); verb == "DECLARE" {
		p.assignments()
	}
	if verb == "UPDATE" && p.dialect == SQLServer && !p.is("STATISTICS") {
		p.skipUntil(isAnyOf("SET"))
		p.accept("SET")
	}
	p.passOver(verb, Name{})
}

var insertModifiers = words("INTO IGNORE DELAYED LOW_PRIORITY HIGH_PRIORITY ALL FIRST")

func (p *parser) insert(verb string) {
	var target reference
	tokens := p.record(func() {
		p.pop()
		for p.accept("TOP ()"); insertModifiers.has(p.peek()) && !p.pop().Is("INTO"); {
		}
		target = p.objectName()
	})
	p.lastInsert = insertHead{p.start.Raw, " " + sqllex.Join(tokens[1:]) + " ", p.noteFilling(verb, target)}
	p.skipRest()
}

// An insertHead is the text of an INSERT up to the end of its table's name.
type insertHead struct {
	verb, rest string
	entry      *Skipped
}

// repeatedInsert passes over a statement that begins exactly as the one before
// did, as all of a table's do in a dump with an INSERT for each row.
func (p *parser) repeatedInsert() bool {
	if p.start.Raw != p.lastInsert.verb || p.start.Ends() || len(p.ahead) > 1 || !p.lex.Consume(p.lastInsert.rest) {
		p.lastInsert = insertHead{}
		return false
	}
	p.lastInsert.entry.Count++
	p.ahead = p.ahead[:0]
	p.skipRest()
	return true
}

func (p *parser) copyRows() {
	p.pop()
	var target reference
	if p.accept("BINARY"); p.look(0).IsName() {
		target = p.objectName()
	}
	p.skipUntil(isAnyOf("FROM"))
	fills, rowsFollow := p.is("FROM"), p.accept("FROM stdin")
	p.skipRest()
	if rowsFollow {
		if p.look(0).Kind != sqllex.Delimiter {
			p.unexpected("a semicolon and rows")
		}
		fills = p.skipCopyData()
	}
	if fills {
		p.noteFilling("COPY", target)
	} else {
		p.note("COPY", target.Name)
	}
}

// skipCopyData reports whether there was any row.
func (p *parser) skipCopyData() bool {
	hadRows, err := p.lex.SkipCopyData()
	p.check(err)
	return hadRows
}

var queryWords = isAnyOf("INTO", "setval")

// query passes over a SELECT, but for the calls with which dumps set counters
// and the search path, and a table that it makes.
func (p *parser) query() {
	verb, acted, depth := strings.ToUpper(p.pop().Text), false, 0
	for p.assignments(); ; p.origin = p.look(0).Start {
		if p.dialect != Postgres { // whose calls may be quoted, or inside brackets
			ends := p.statementEnd()
			p.skipUntil(func(word []byte, first bool) bool { return queryWords(word, first) || ends(word, first) })
		}
		switch {
		case depth > 0 && p.look(0).Kind == sqllex.EOF:
			p.unexpected(`")"`)
		case p.atEnd():
			if !acted {
				p.note(verb, Name{})
			}
			return
		case p.guard != untaken && p.atCall("setval"):
			p.setval()
			acted = true
		case p.guard != untaken && p.atCall("set_config"):
			p.setConfig()
			acted = true
		case p.guard != untaken && (p.atCall("lo_create") || p.atCall("lo_import") || p.atCall("lo_from_bytea")):
			p.noteRows("large object", Name{Name: "pg_largeobject"})
			p.pop()
			acted = true
		case p.which("INSERT INTO", "MERGE INTO") != "":
		case p.accept("INTO"):
			if p.guard != untaken && (p.dialect == SQLServer || p.dialect == Postgres && p.outer == nil) { // else it names a variable
				p.selectInto()
			}
		default:
			depth += nesting(p.pop())
		}
	}
}

func (p *parser) atCall(function string) bool {
	return p.look(0).IsName() && strings.EqualFold(p.look(0).Text, function) && p.is("_ ()")
}

const dumpInstead = "run the script and read a dump of the result"

// A stopper says whether to stop at a word, which may be the first on its line.
type stopper = func(word []byte, first bool) bool

func isAnyOf(keywords ...string) stopper {
	return func(word []byte, _ bool) bool {
		for _, keyword := range keywords {
			if isWord(word, keyword) {
				return true
			}
		}
		return false
	}
}

func isWord(word []byte, keyword string) bool {
	return len(word) == len(keyword) && bytes.EqualFold(word, []byte(keyword))
}

// skipUntil streams to the end of the statement, or to a word outside brackets
// at which stop, if not nil, says to. That token comes next.
func (p *parser) skipUntil(stop stopper) {
	depth := 0
	for len(p.ahead) > 0 {
		t := p.ahead[0]
		if t.Ends() || stop != nil && depth == 0 && t.Kind == sqllex.Word && stop([]byte(t.Text), t.First) {
			return
		}
		if p.pop(); t.Is("(") {
			depth++
		} else if t.Is(")") && depth > 0 {
			depth--
		}
	}
	t, err := p.lex.Skip(depth, stop)
	p.check(err)
	p.ahead, p.origin = append(p.ahead, t), t.Start
}

// statementEnd returns a stopper for the word that begins the next statement
// when no semicolon comes before it.
func (p *parser) statementEnd() stopper {
	if p.dialect != SQLServer {
		return startsCreate
	}
	openCases, inClause := 0, false
	return func(word []byte, _ bool) bool {
		continues := inClause && isWord(word, "INSERT")
		inClause = isWord(word, "THEN") || isWord(word, "AFTER") // of a MERGE, or of a security policy
		switch {
		case continues:
		case isWord(word, "CASE"):
			openCases++
		case openCases > 0 && isWord(word, "END"):
			openCases--
		case openCases == 0:
			return sqlServerVerbs[strings.ToUpper(string(word))]
		}
		return false
	}
}

func startsCreate(word []byte, first bool) bool { return first && isWord(word, "CREATE") }

var startsDDL = isAnyOf("CREATE", "ALTER", "DROP")

// skipRest streams past what is left of the statement.
func (p *parser) skipRest() {
	if p.dialect == SQLServer {
		p.skipUntil(p.statementEnd())
		return
	}
	for p.skipUntil(startsDDLLine); !p.atEnd(); p.skipUntil(startsDDLLine) {
		p.pop()
	}
}

func startsDDLLine(word []byte, first bool) bool { return first && startsDDL(word, first) }

// passOver skips the rest of a statement that defines nothing, and counts it.
func (p *parser) passOver(what string, object Name) {
	p.note(what, object)
	p.skipRest()
}

// atEnd reports whether the statement is over. Definitions printed one after
// another by SHOW CREATE TABLE or DBMS_METADATA have no semicolons between them.
func (p *parser) atEnd() bool {
	switch t := p.look(0); {
	case t.Ends() || t.Is(";"):
		return true
	case p.dialect == SQLServer:
		return sqlServerVerbs.has(*t) || t.First && t.Is(":")
	case p.inSchema && (t.Is("CREATE") || t.Is("GRANT")):
		return true
	case t.First && (t.Is("CREATE") || p.is("ALTER TABLE") || p.is("DROP TABLE")):
		return true
	}
	return p.dialect.IsMySQL() && p.atResultFrame()
}
