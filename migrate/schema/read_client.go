package schema

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// clientCommand reads a line that is meant for psql, mysql, sqlcmd or SQL*Plus
// and not for the server, if one comes next.
func (p *parser) clientCommand(verb string) bool {
	switch d := p.dialect; {
	case verb == `\` && (d == Postgres || d.IsMySQL()):
		p.backslashCommand()
	case verb == "DELIMITER" && d.IsMySQL():
		p.delimiter = firstField(p.restOfLine())
		if p.delimiter == "" {
			p.failAt(p.start, "DELIMITER is not followed by a delimiter")
		}
		p.lex.SetDelimiter(p.delimiter)
	case verb == "USE" && (d == SQLServer || d.IsMySQL()):
		p.pop()
		p.useDatabase(p.name().name)
	case verb == "SOURCE" && d.IsMySQL(), (verb == "@" || verb == "START") && d == Oracle:
		p.failInclude()
	case verb == ":" && d == SQLServer:
		if p.is(": r") {
			p.failInclude()
		}
		if setvar, line := p.is(": setvar"), strings.TrimSpace(p.restOfLine()); setvar {
			name := firstField(line)
			p.variables[strings.ToLower(name)] = strings.Trim(line[len(name):], " \t\"")
		}
		p.note("sqlcmd command", Name{})
	case (verb == "CONNECT" || verb == "CONN") && d == Oracle:
		user, _, _ := strings.Cut(strings.ReplaceAll(firstField(p.restOfLine()), "@", "/"), "/")
		if user != "" && !strings.Contains(user, "&") {
			p.useDatabase(strings.ToUpper(strings.TrimSuffix(user, ";")))
		}
	case (verb == "EXEC" || verb == "EXECUTE") && d == Oracle:
		if p.changesSchema(p.restOfLine()) {
			p.failOpaque()
		}
		p.noteDefinition("EXECUTE", Name{})
	case p.lineCommands[verb], d.IsMySQL() && p.isAny(dumpWarnings):
		p.restOfLine()
		p.note(verb, Name{})
	default:
		return d.IsMySQL() && p.skipResultFrame()
	}
	return true
}

// dumpWarnings begin the harmless lines that a terminal, or 2>&1, mixes into a dump.
var dumpWarnings = phrases("mysqldump : [ Warning, mysqldump : Deprecated, Warning :, In order to ensure, Enter password :")

var sqlcmdVariable = regexp.MustCompile(`\$\(\w+\)`)

// substitute replaces each $(variable) that :setvar has given a value.
func (p *parser) substitute(name string) string {
	return sqlcmdVariable.ReplaceAllStringFunc(name, func(use string) string {
		return cmp.Or(p.variables[strings.ToLower(use[2:len(use)-1])], use)
	})
}

func firstField(line string) string {
	for field := range strings.FieldsSeq(line) {
		return field
	}
	return ""
}

// restOfLine consumes the next token and its line, and returns what the lexer
// had not yet read of that line.
func (p *parser) restOfLine() string {
	line := p.pop().Line
	for len(p.ahead) > 0 {
		if t := p.ahead[0]; t.Line != line || t.Kind == sqllex.EOF {
			return ""
		}
		p.pop()
	}
	rest, err := p.lex.RestOfLine()
	p.check(err)
	return rest
}

func (p *parser) failInclude() {
	p.failAt(p.start, "the script includes another file here; join the files into one")
}

func (p *parser) backslashCommand() {
	line := p.restOfLine()
	command := firstField(line)
	args := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), command))
	switch command {
	case "i", "ir", "include", "include_relative":
		p.failInclude()
	case ".":
		if p.dialect.IsMySQL() {
			p.failInclude()
		}
	case "if", "gexec":
		p.failAt(p.start, `what \%s does depends on the server; %s`, command, dumpInstead)
	case "c", "connect", "u":
		name := firstField(strings.TrimPrefix(args, "-reuse-previous=on"))
		p.useDatabase(strings.Trim(name, "\"`;"))
		return
	case "restrict", "unrestrict":
		p.restricted = command == "restrict"
	case "copy":
		if slices.Contains(strings.Fields(strings.ToLower(strings.TrimSuffix(args, ";"))), "stdin") {
			p.skipCopyData()
		}
	}
	if end := strings.IndexFunc(command, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
		command = command[:end]
	}
	p.note(`\`+clip(command, 16), Name{})
}

var frameLines = phrases("* * *, + - - -, mysql >")

// atResultFrame reports whether the next token is part of what the mysql client
// prints around the result of SHOW CREATE TABLE.
func (p *parser) atResultFrame() bool {
	t := p.look(0)
	return t.Is("|") || t.First && (p.isAny(frameLines) || t.Kind == sqllex.Number && p.is("_ row in set"))
}

// skipResultFrame passes over that frame, in its boxed or its vertical form.
func (p *parser) skipResultFrame() bool {
	switch t := p.look(0); {
	case t.Is("|"):
		line := p.pop().Line
		for p.look(0).Line == line && !p.look(0).Ends() && (!p.is("CREATE") || p.is("CREATE TABLE |")) {
			p.pop()
		}
	case p.atResultFrame(), t.Is("Table") && p.is("Table :"):
		p.restOfLine()
	case t.Is("Table") && p.is("Table Create Table"):
		p.failAt(p.start, `the mysql client has escaped this output; end SHOW CREATE TABLE with \G, or use mysqldump`)
	default:
		return p.accept("Create Table :")
	}
	return true
}

// dumpMarks pairs the comment that only a dump program writes at the start with
// the one that it writes last.
var dumpMarks = []struct{ open, close string }{
	{"-- Dumped by pg_dump version", "-- PostgreSQL database dump complete"},
	{"-- MySQL dump 10.", "-- Dump completed"},
	{"-- MariaDB dump 10.", "-- Dump completed"},
}

// preambleEnds are settings that close a dump's preamble, and that nobody types.
var preambleEnds = phrases("xmloption, @ OLD_SQL_NOTES, @ OLD_NOTE_VERBOSITY")

func (p *parser) noteDumpMark(comment []byte) {
	for _, mark := range dumpMarks {
		if bytes.HasPrefix(comment, []byte(mark.open)) {
			p.awaitedMark = mark.close
		} else if p.awaitedMark == mark.close && bytes.HasPrefix(comment, []byte(mark.close)) {
			p.awaitedMark = ""
		}
	}
}

func (p *parser) checkDumpIsWhole() {
	missing := p.awaitedMark
	if !p.wholePreamble && len(p.tables.byName) > 0 { // an excerpt that someone made by hand
		missing = ""
	}
	if missing == "" && p.restricted {
		missing = `\unrestrict`
	}
	if missing != "" {
		p.failAt(p.peek(), `the dump is cut short: it lacks its closing line "%s"; dump again, or add that line if you cut it on purpose`, missing)
	}
}
