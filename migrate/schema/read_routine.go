package schema

import (
	"strings"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

var routineKinds = []string{"function", "procedure", "aggregate", "package", "event"}

type routine struct {
	object
	kind      string
	overloads int
}

// routinesOf returns the registries that may hold the routine a statement is about.
func (p *parser) routinesOf(h head) (kind string, all []*registry[*routine]) {
	switch kind = strings.ToLower(h.kind); kind {
	case "proc":
		kind = "procedure"
	case "aggregate function":
		kind = "aggregate"
	case "package body":
		kind = "package"
	case "routine":
		return kind, []*registry[*routine]{p.routines["function"], p.routines["procedure"], p.routines["aggregate"]}
	}
	if r := p.routines[kind]; r != nil {
		all = append(all, r)
	}
	return kind, all
}

func (p *parser) createRoutine(h head) {
	kind, _ := p.routinesOf(h)
	routines := p.routines[kind]
	if routines == nil {
		p.failAt(p.start, "%s is not a statement", h)
	}
	p.ifNotExists()
	ref := p.objectName()
	if r, exists := routines.get(ref.Name); !exists {
		routines.add(&routine{object: object{name: ref.Name}, kind: kind})
	} else if p.dialect == Postgres && !h.has("OR REPLACE") {
		r.overloads++
	}
	p.skipBody()
}

func (p *parser) alterRoutine(h head) {
	if p.dialect == SQLServer { // it restates the whole routine
		p.createRoutine(h)
		return
	}
	ref := p.objectName()
	p.accept("()")
	_, all := p.routinesOf(h)
	for _, routines := range all {
		if r, ok := routines.find(p, ref); ok {
			if to, ok := p.newName(r.name); ok {
				routines.rename(r, to)
			}
		}
	}
	p.note(h.String(), ref.Name)
	if h.kind == "EVENT" {
		p.skipBody()
	} else {
		p.skipRest()
	}
}

func (p *parser) dropRoutine(h head, ref reference) bool {
	_, all := p.routinesOf(h)
	for _, routines := range all {
		if r, ok := routines.find(p, ref); ok && h.kind != "PACKAGE BODY" {
			if r.overloads--; r.overloads < 0 {
				routines.drop(r)
			}
			return true
		}
	}
	return false
}

// skipBody streams past the rest of a routine, whose body may hold semicolons.
func (p *parser) skipBody() {
	switch {
	case p.dialect == Oracle:
		p.skipPLSQLUntil(nil)
	case p.dialect == SQLServer:
		p.skipStatementsUntil(nil)
	case p.dialect.IsMySQL() && p.skipForeignBody():
	case p.delimiter != "" && p.delimiter != ";":
		p.skipUntil(nil)
	default:
		p.skipBlocks()
	}
}

var (
	blockWords  = isAnyOf("BEGIN", "CASE", "END")
	headerWords = isAnyOf("BEGIN", "CASE", "END", "LANGUAGE")
)

// skipForeignBody streams past a MySQL routine that is not in SQL, if this is
// one. Only there does $$ begin a string.
func (p *parser) skipForeignBody() bool {
	if p.skipUntil(headerWords); p.which("LANGUAGE JAVASCRIPT", "LANGUAGE WASM") == "" {
		return false
	}
	quoting := p.syntax
	quoting.DollarQuotes, quoting.NameStart = true, ""
	p.lex.SetSyntax(quoting)
	p.skipUntil(nil)
	p.lex.SetSyntax(p.syntax)
	return true
}

// skipBlocks streams to the first semicolon outside BEGIN and END.
func (p *parser) skipBlocks() {
	for open := 0; ; {
		p.skipUntil(blockWords)
		switch t := p.peek(); {
		case t.Ends() && open <= 0:
			return
		case t.Kind == sqllex.EOF:
			p.unexpected("END")
		case p.which("END IF", "END LOOP", "END WHILE", "END REPEAT", "END FOR") != "":
		case p.which("END CASE", "END") != "":
			open--
		case p.which("CASE", "BEGIN ATOMIC") != "", p.dialect != Postgres && p.accept("BEGIN"):
			open++
		default:
			p.pop()
		}
	}
}

// skipPLSQLUntil streams to the slash that ends a PL/SQL unit, or to a word at
// which stop says to, and reports whether it was such a word. PL/SQL cannot hold
// DDL, so a line that begins with some also ends the unit.
func (p *parser) skipPLSQLUntil(stop stopper) bool {
	either := startsDDLLine
	if stop != nil {
		either = func(word []byte, first bool) bool { return startsDDLLine(word, first) || stop(word, first) }
	}
	p.skipStatementsUntil(either)
	t := p.peek()
	if !t.Ends() && startsDDLLine([]byte(t.Text), t.First) {
		p.ahead = append([]token{{Kind: sqllex.Batch, Line: t.Line, Column: t.Column}}, p.ahead...)
	}
	return !p.look(0).Ends()
}

// skipStatementsUntil is skipUntil for a body that semicolons do not end.
func (p *parser) skipStatementsUntil(stop stopper) {
	p.lex.InBody = true
	for p.skipUntil(stop); p.look(0).Kind == sqllex.Delimiter; p.skipUntil(stop) {
		p.pop()
	}
	p.lex.InBody = false
}

type trigger struct {
	object
	on    Name
	table *table // nil if it is not declared
}

// A triggerKey holds the table only in PostgreSQL, where each has its own triggers.
type triggerKey struct {
	table *table
	name  string
}

func (p *parser) keyOfTrigger(name Name, t *table) triggerKey {
	if p.dialect == Postgres {
		return triggerKey{t, name.Name}
	}
	return triggerKey{name: strings.ToLower(name.String())}
}

func (p *parser) createTrigger() {
	p.ifNotExists()
	tr := &trigger{object: object{name: p.objectName().Name}}
	beforeInsert := false
	for before := false; !p.accept("ON"); {
		t := p.next()
		before = before || t.Is("BEFORE")
		beforeInsert = beforeInsert || before && t.Is("INSERT")
	}
	if p.which("DATABASE", "ALL SERVER", "SCHEMA") == "" {
		ref := p.objectName()
		tr.on = ref.Name
		tr.table, _ = p.tables.find(p, ref)
	}
	key := p.keyOfTrigger(tr.name, tr.table)
	if old := p.triggerBy[key]; old != nil {
		old.dropped = true
	}
	p.triggerBy[key], p.triggers = tr, append(p.triggers, tr)
	if p.dialect == Oracle && beforeInsert && tr.table != nil {
		p.findKeyAssignment(tr)
	} else {
		p.skipBody()
	}
}

// findKeyAssignment reads the body of an Oracle trigger, looking for the
// statements by which tables got their keys before there were identity columns:
//
//	:new.id := seq.NEXTVAL;
//	:new.id := NVL(:new.id, seq.NEXTVAL);
//	SELECT seq.NEXTVAL INTO :new.id FROM dual;
//	SELECT seq.NEXTVAL INTO v FROM dual; :new.id := v;
func (p *parser) findKeyAssignment(tr *trigger) {
	row := "NEW"        // unless REFERENCING gives it another name
	var variable string // the last that a query set
	var selected []token
	for p.skipPLSQLUntil(isAnyOf(row, "SELECT")) {
		var target mention
		var drawn []token
		switch word := p.pop(); {
		case word.Is("SELECT"):
			value := p.record(func() { p.skipClause("INTO", "FROM") })
			if p.accept("INTO : _ .") {
				target, drawn = p.name(), value
			} else if p.accept("INTO") {
				variable, selected = p.peek().Text, value
			}
		case p.is(". _ :") && p.look(3).Is("="):
			p.expect(".")
			target = p.name()
			p.expect(": =")
			drawn = p.record(func() { p.skipClause() })
		case word.Is("NEW") && p.accept("AS") && p.look(0).IsName():
			row = p.pop().Text
		}
		if function, args, _ := asCall(drawn); (function == "nvl" || function == "coalesce") && len(args) == 2 {
			drawn = args[1]
		}
		if len(drawn) == 1 && drawn[0].Is(variable) {
			drawn = selected
		}
		if c := p.findColumn(tr.table, target.name); c != nil {
			if g, whole := p.sequenceIn(drawn); whole {
				c.fedBy = &feed{tr, g}
			}
		}
	}
}

// A feed is a trigger that draws a column's values from a sequence.
type feed struct {
	trigger   *trigger
	generator *generator
}

func (p *parser) triggerNamed(target dropTarget) (*trigger, triggerKey) {
	var t *table
	if target.on != nil {
		t, _ = p.tables.find(p, *target.on)
	}
	key := p.keyOfTrigger(target.Name, t)
	return p.triggerBy[key], key
}

func (p *parser) dropTrigger(target dropTarget) bool {
	tr, key := p.triggerNamed(target)
	if tr != nil {
		tr.dropped = true
		delete(p.triggerBy, key)
	}
	return tr != nil
}

func (p *parser) alterTrigger() {
	if p.dialect == SQLServer { // it restates the whole trigger
		p.createTrigger()
		return
	}
	target := p.dropTarget(head{})
	tr, key := p.triggerNamed(target)
	if tr == nil || !p.accept("RENAME TO") {
		p.passOver("ALTER TRIGGER", target.Name)
		return
	}
	delete(p.triggerBy, key)
	tr.name.Name = p.name().name
	p.triggerBy[p.keyOfTrigger(tr.name, tr.table)] = tr
}
