package ddl

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/keyspan-go/keyspan/internal/reserved"
)

// checkNew checks the name of something being created.
func (w *writer) checkNew(kind reserved.Kind, name string) {
	if classify(name)&malformed != 0 {
		w.failMalformed(name)
	}
	w.checkLength(name)
	if reserved.BySpanner(kind, name, w.pg) {
		w.fail("Spanner reserves the name %q, or the way it starts", name)
	}
}

// checkName checks a name that is referred to. The PostgreSQL dialect holds
// more names than this package would create.
func (w *writer) checkName(name string) nameClass {
	w.checkLength(name)
	class := classify(name)
	if class&malformed != 0 && (!w.pg || strings.ContainsAny(name, ".\x00") || !utf8.ValidString(name)) {
		w.failMalformed(name)
	}
	return class
}

func (w *writer) checkLength(name string) {
	switch limit := w.dialect.MaxNameLength(); {
	case name == "":
		w.fail("a name is missing")
	case len(name) > limit:
		w.fail("name %.200q has %d bytes, and %v keeps only %d", name, len(name), w.dialect, limit)
	}
}

func (w *writer) failMalformed(name string) {
	w.fail("name %.200q must start with a letter and hold only ASCII letters, digits and underscores", name)
}

// name writes a name that has no schema.
func (w *writer) name(name string) {
	switch class := w.checkName(name); {
	case w.dry:
	case w.needsQuotes(name, class):
		w.quoted(name)
	default:
		w.text(name)
	}
}

func (w *writer) quoted(name string) {
	w.either("`", `"`)
	w.text(strings.ReplaceAll(name, `"`, `""`))
	w.either("`", `"`)
}

// names writes a list in brackets.
func (w *writer) names(names []string) {
	w.text("(")
	for i, name := range names {
		w.textIf(i > 0, ", ")
		w.name(name)
	}
	w.text(")")
}

// qualified writes a name that may have a schema.
func (w *writer) qualified(name string) {
	if schema, bare, ok := strings.Cut(name, "."); ok {
		if w.pg && schema == "public" {
			w.fail("public is the default schema; leave it out of the name")
		}
		w.name(schema)
		w.text(".")
		name = bare
	}
	w.name(name)
}

// newName writes the name, with any schema, of something being created.
func (w *writer) newName(kind reserved.Kind, name string) {
	schema, bare := splitName(name)
	if schema != "" || !w.dry {
		w.qualified(name)
	}
	w.checkNew(kind, bare)
	w.checkLength(name) // the emulator counts the schema, and in PostgreSQL cuts the name silently
}

// nameString writes a name as the string that nextval and the state functions
// take. It has no quotes inside, which is how Spanner's reference writes it.
func (w *writer) nameString(name, column string) {
	start := len(w.buf)
	w.qualified(name) // for its checks only
	if column != "" {
		w.checkName(column)
		name += "." + column
	}
	w.buf = w.buf[:start]
	w.string(name)
}

// A nameClass says what a name holds besides lower-case letters.
type nameClass uint8

const (
	upperCase nameClass = 1 << iota
	notLetter           // a digit or an underscore
	malformed           // any other byte, or one of those two at the start
)

var byteClasses = func() (classes [256]nameClass) {
	for c := range classes {
		switch {
		case 'a' <= c && c <= 'z':
		case 'A' <= c && c <= 'Z':
			classes[c] = upperCase
		case '0' <= c && c <= '9', c == '_':
			classes[c] = notLetter
		default:
			classes[c] = malformed
		}
	}
	return classes
}()

func classify(name string) (class nameClass) {
	if name != "" && byteClasses[name[0]] == notLetter {
		class = malformed
	}
	for i := range len(name) {
		class |= byteClasses[name[i]]
	}
	return class
}

func (w *writer) needsQuotes(name string, class nameClass) bool {
	if w.pg {
		return class&(upperCase|malformed) != 0 || postgreSQLReserved.has(name)
	}
	return googleSQLReserved.has(name)
}

// splitName returns a name's schema, with its dot, and the rest.
func splitName(name string) (schema, bare string) {
	i := strings.IndexByte(name, '.') + 1
	return name[:i], name[i:]
}

// firstRepeat returns a name that appears twice, in any case.
func firstRepeat[T any](items []T, name func(*T) string) (string, bool) {
	if len(items) <= 16 { // comparing each pair is quicker than filling a map
		for i := range items {
			this := name(&items[i])
			for j := range i {
				if other := name(&items[j]); len(other) == len(this) && strings.EqualFold(other, this) {
					return this, true
				}
			}
		}
		return "", false
	}
	seen := make(map[string]bool, len(items))
	for i := range items {
		lower := strings.ToLower(name(&items[i]))
		if seen[lower] {
			return name(&items[i]), true
		}
		seen[lower] = true
	}
	return "", false
}

var databaseIDPattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,28}[a-z0-9]$`)

// databaseID writes a database's id, which has rules of its own.
func (w *writer) databaseID(id string) {
	if !databaseIDPattern.MatchString(id) {
		w.fail("an id is 2 to 30 lower-case letters, digits, underscores and hyphens, starting with a letter and ending with a letter or digit")
	}
	if strings.Contains(id, "-") {
		w.quoted(id)
	} else {
		w.name(id)
	}
}
