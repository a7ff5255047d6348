package schema

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// postgresNameLimit is the number of bytes that PostgreSQL keeps of a name.
const postgresNameLimit = 63

// A reference is the name of an object as a statement wrote it.
type reference struct {
	Name
	qualified bool
	at        token
}

// A mention is the name of a column, index or constraint as a statement wrote it.
type mention struct {
	name string
	at   token
}

// spelling returns a name token as the server stores it.
func (p *parser) spelling(t token) string {
	switch {
	case p.dialect == Postgres && t.Kind == sqllex.Word:
		return clip(strings.Map(lowerASCII, t.Text), postgresNameLimit)
	case p.dialect == Postgres:
		return clip(t.Text, postgresNameLimit)
	case p.dialect == Oracle && t.Kind == sqllex.Word:
		return strings.ToUpper(t.Text)
	case len(p.variables) > 0:
		return p.substitute(t.Text)
	}
	return t.Text
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// clip cuts s to at most n bytes, between characters.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// same reports whether two names of columns, indexes or constraints are one.
func (p *parser) same(a, b string) bool {
	return a == b || p.dialect != Postgres && p.dialect != Oracle && strings.EqualFold(a, b)
}

// isName also takes MySQL's "text" for a name, which is how SHOW CREATE TABLE
// prints names under ANSI_QUOTES.
func isName(t token) bool { return t.IsName() || t.Kind == sqllex.String && t.Raw[0] == '"' }

func (p *parser) name() mention {
	t := p.peek()
	if p.dialect == SQLServer && p.is("$ ( _ )") {
		return mention{p.substitute(sqllex.Join(p.record(func() { p.accept("$ ()") }))), t}
	}
	if !isName(t) || t.Text == "" || !utf8.ValidString(t.Text) {
		p.unexpected("a name")
	}
	return mention{p.spelling(p.pop()), t}
}

func (p *parser) nameList() (names []mention) {
	p.list(func() { names = append(names, p.name()) })
	return names
}

// dottedName reads names joined by dots, appending them to parts.
func (p *parser) dottedName(parts []string) []string {
	parts = append(parts, p.name().name)
	for p.accept(".") {
		if p.dialect == SQLServer && p.accept(".") { // database..table
			parts = append(parts, p.defaultSchema)
		}
		parts = append(parts, p.name().name)
	}
	return parts
}

func (p *parser) objectName() reference {
	at := p.peek()
	return p.referenceTo(p.dottedName(make([]string, 0, 4)), at)
}

// referenceTo takes the last two parts of a name. Without a namespace of its
// own, it is in the one where the object would be created.
func (p *parser) referenceTo(parts []string, at token) reference {
	n := len(parts)
	ref := reference{Name: Name{Name: parts[n-1]}, qualified: n > 1, at: at}
	if ref.qualified {
		ref.Schema = p.namespace(parts[n-2])
	} else if len(p.searchPath) > 0 {
		ref.Schema = p.searchPath[0]
	}
	return ref
}

func (p *parser) namespace(name string) string {
	if p.same(name, p.defaultSchema) {
		return ""
	}
	return name
}

// nameInString reads the dotted name that a string holds, as in nextval('a.b').
func (p *parser) nameInString(s token) (parts []string) {
	p.inString(s, func() {
		parts = p.dottedName(nil)
		p.expectEOF()
	})
	return parts
}

// inString makes read take its tokens from the text of a string.
func (p *parser) inString(s token, read func()) {
	lex, ahead, tape, taping, origin, outer := p.lex, p.ahead, p.tape, p.taping, p.origin, p.outer
	p.lex, p.ahead, p.tape, p.taping, p.origin = sqllex.FromString(s.Text, p.syntax), nil, nil, 0, 0
	if outer == nil {
		p.outer = &s
	}
	p.descend(read)
	p.lex, p.ahead, p.tape, p.taping, p.origin, p.outer = lex, ahead, tape, taping, origin, outer
}

// An object is anything that lives in a namespace.
type object struct {
	name    Name
	dropped bool
}

func (o *object) header() *object { return o }

// A registry holds the objects of one kind, by name and in order of declaration.
type registry[T interface{ header() *object }] struct {
	foldCase bool
	declared []T // dropped ones included
	byName   map[Name]T
	anyCase  map[Name]T // by lower-case name
}

func lowerName(n Name) Name { return Name{strings.ToLower(n.Schema), strings.ToLower(n.Name)} }

func (r *registry[T]) get(name Name) (T, bool) {
	o, ok := r.byName[name]
	if !ok && r.foldCase {
		o, ok = r.anyCase[lowerName(name)]
	}
	return o, ok
}

func (r *registry[T]) has(name Name) bool {
	_, ok := r.get(name)
	return ok
}

func (r *registry[T]) add(o T) {
	r.declared = append(r.declared, o)
	r.enter(o)
}

func (r *registry[T]) enter(o T) {
	if r.byName == nil {
		r.byName, r.anyCase = map[Name]T{}, map[Name]T{}
	}
	name := o.header().name
	r.byName[name], r.anyCase[lowerName(name)] = o, o
}

func (r *registry[T]) leave(h *object) {
	if o, ok := r.byName[h.name]; ok && o.header() == h {
		delete(r.byName, h.name)
		delete(r.anyCase, lowerName(h.name))
	}
}

func (r *registry[T]) drop(o T) {
	r.leave(o.header())
	o.header().dropped = true
}

func (r *registry[T]) rename(o T, to Name) {
	r.leave(o.header())
	o.header().name = to
	r.enter(o)
}

// live returns the objects that have not been dropped.
func (r *registry[T]) live() []T {
	r.declared = slices.DeleteFunc(r.declared, func(o T) bool { return o.header().dropped })
	return slices.Clone(r.declared)
}

// lookup returns the object that the server would find for ref.
func (r *registry[T]) lookup(p *parser, ref reference) (T, bool) {
	o, ok := r.get(ref.Name)
	for i := 1; !ok && !ref.qualified && i < len(p.searchPath); i++ {
		o, ok = r.get(Name{p.searchPath[i], ref.Name.Name})
	}
	return o, ok
}

// find is lookup for an object that must exist, and so allows for what a script
// does not say: which MySQL database or Oracle user it runs in, and whether its
// MySQL server ignores the case of table names.
func (r *registry[T]) find(p *parser, ref reference) (T, bool) {
	o, ok := r.lookup(p, ref)
	if ok || p.defaultSchema != "" {
		return o, ok
	}
	switch {
	case ref.Schema != "":
		o, ok = r.get(Name{Name: ref.Name.Name})
	case len(r.declared) > 0:
		o, ok = r.get(Name{r.declared[0].header().name.Schema, ref.Name.Name})
	}
	if !ok && p.dialect == MySQL {
		if o, ok = r.anyCase[lowerName(ref.Name)]; !ok {
			o, ok = r.anyCase[lowerName(Name{Name: ref.Name.Name})]
		}
	}
	return o, ok
}
