package schema

import (
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// A session is the state of the connection that the script would run on.
type session struct {
	syntax     sqllex.Syntax
	delimiter  string                   // empty until a DELIMITER command
	savedModes map[string]sqllex.Syntax // by the variable that holds a sql_mode
	searchPath []string                 // or the current MySQL database or Oracle user

	database      string              // that PostgreSQL or SQL Server is connected to
	tableDatabase string              // that holds the tables
	encodings     map[string]encoding // each database's default

	variables map[string]string  // sqlcmd's, by lower-case name
	heldDDL   map[string][]token // the variables that hold DDL, with the string if it is known

	inTransaction, uncommitted bool // in PostgreSQL, and whether it has DDL

	guard         guard
	openTest      string // the innermost test of the catalog whose answer is not known
	inSchema      bool   // among the elements of CREATE SCHEMA
	noCheck       bool   // in ALTER TABLE ... WITH NOCHECK
	awaitedMark   string // the comment that a whole dump ends with
	wholePreamble bool   // the dump began as its program wrote it
	restricted    bool   // between \restrict and \unrestrict
}

func (p *parser) useDatabase(name string) {
	if p.defaultSchema == "" {
		p.searchPath = []string{name}
	} else {
		p.database, p.searchPath = name, nil
	}
}

// checkOneDatabase refuses a table in a second database of a server whose
// names leave the database out.
func (p *parser) checkOneDatabase(at token) {
	if p.database == "" {
		return
	}
	if p.tableDatabase != "" && !p.same(p.tableDatabase, p.database) {
		p.failAt(at, "the script has tables in two databases, %s and %s; dump each on its own", p.tableDatabase, p.database)
	}
	p.tableDatabase = p.database
}

// databaseEncoding returns the default of the database that a new table is in.
func (p *parser) databaseEncoding(table Name) encoding {
	if p.dialect == SQLServer {
		return p.encodings[strings.ToLower(p.database)]
	}
	return p.encodings[strings.ToLower(table.Schema)]
}

// databaseOptions reads the rest of CREATE DATABASE or ALTER DATABASE.
func (p *parser) databaseOptions(what string) {
	var name string
	if p.dialect.IsMySQL() && p.isAny(encodingClauses) {
		name = p.referenceTo([]string{""}, p.start).Schema
	} else {
		name = p.name().name
	}
	p.note(what, Name{Name: name})
	if p.dialect == Postgres || p.dialect == Oracle {
		p.skipRest()
		return
	}
	var e encoding
	for !p.atEnd() {
		switch {
		case p.encodingClause(&e):
		case p.dialect.isPolarDBX() && p.accept("MODE ="):
			if mode := p.next(); strings.EqualFold(mode.Text, "drds") != (p.dialect == PolarDBXDRDS) {
				p.failAt(mode, "the database is in %s mode, but the dialect is %s", mode.Text, p.dialect)
			}
		default:
			p.skipGroup()
		}
	}
	if e != (encoding{}) {
		if p.encodings == nil {
			p.encodings = map[string]encoding{}
		}
		p.encodings[strings.ToLower(name)] = e
	}
}

// set follows the settings that change how later statements read.
func (p *parser) set() {
	p.pop()
	p.wholePreamble = p.wholePreamble || p.isAny(preambleEnds)
	switch p.assignments(); {
	case p.dialect.IsMySQL():
		p.each(p.mysqlAssignment)
	case p.dialect == Postgres:
		p.which("SESSION", "LOCAL")
		switch p.which("search_path TO", "search_path =", "SCHEMA", "standard_conforming_strings TO", "standard_conforming_strings =") {
		case "":
		case "standard_conforming_strings TO", "standard_conforming_strings =":
			value := strings.ToLower(p.next().Text)
			p.syntax.BackslashEscapes = value == "off" || value == "false"
			p.lex.SetSyntax(p.syntax)
		default:
			p.readSearchPath()
		}
	}
	p.passOver("SET", Name{})
}

func (p *parser) readSearchPath() {
	p.searchPath = nil
	if p.atEnd() || p.accept("DEFAULT") {
		return
	}
	p.each(func() {
		name := p.spelling(p.next())
		if name != "" && name != "$user" && !strings.HasPrefix(name, "pg_") {
			p.checkNesting(len(p.searchPath))
			p.searchPath = append(p.searchPath, p.namespace(name))
		}
	})
}

func (p *parser) setConfig() {
	_, args, _ := asCall(p.record(func() { p.pop(); p.skipGroup() }))
	if len(args) > 1 && isString(args[0]) && args[0][0].Text == "search_path" && isString(args[1]) {
		p.inString(args[1][0], p.readSearchPath)
	}
}

// ansiModes are the values of sql_mode under which "x" is a name.
var ansiModes = words("ANSI ANSI_QUOTES DB2 MAXDB MSSQL ORACLE POSTGRESQL")

// mysqlAssignment follows sql_mode, which dumps save in a variable, change for
// one routine, and restore.
func (p *parser) mysqlAssignment() {
	if p.is("STATEMENT") {
		p.failAt(p.peek(), "SET STATEMENT is not understood; write the statement on its own")
	}
	tokens := p.record(func() { p.skipClause() })
	i := slices.IndexFunc(tokens, func(t token) bool { return t.Is("=") })
	if i < 1 || i == len(tokens)-1 {
		return
	}
	target, value := variableName(tokens[:i]), tokens[i+1:]
	if tokens[0].Is("@") {
		p.assign(target, tokens[i:])
	}
	syntax, saved := p.savedModes[variableName(value)]
	if !saved {
		syntax = p.defaultSyntax
	}
	for _, t := range value {
		if t.Is("sql_mode") {
			syntax, saved = p.syntax, true
		}
	}
	if target != "sql_mode" {
		if saved && len(p.savedModes) < maxMembers {
			if p.savedModes == nil {
				p.savedModes = map[string]sqllex.Syntax{}
			}
			p.savedModes[target] = syntax
		}
		return
	}
	for _, t := range value {
		if t.Is("REPLACE") { // modes named after this are being taken away
			break
		}
		for mode := range strings.SplitSeq(strings.ToUpper(t.Text), ",") {
			syntax.DoubleQuotedStrings = syntax.DoubleQuotedStrings && !ansiModes[mode]
			syntax.BackslashEscapes = syntax.BackslashEscapes && mode != "NO_BACKSLASH_ESCAPES"
		}
	}
	p.syntax = syntax
	p.lex.SetSyntax(syntax)
}

// variableName spells a MySQL variable of the session one way.
func variableName(tokens []token) string {
	name := strings.TrimRight(strings.ToLower(sqllex.Join(tokens)), " :")
	for _, prefix := range []string{"@@", "session ", "session.", "local ", "local."} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}
