package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/reserved"
	"github.com/keyspan-go/keyspan/keys"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// minNameRoom is how many characters the longest name of a schema leaves for the names in it.
const minNameRoom = 20

// A namespace hands out names that Spanner accepts and that differ in more than case.
type namespace struct {
	dialect ddl.Dialect
	taken   map[string]int // by lower-case name with its schema, the last number tried after it
}

func newNamespace(d ddl.Dialect) *namespace { return &namespace{d, map[string]int{}} }

// A nameRequest is the name that an object gets if it is legal and free.
type nameRequest struct {
	kind         reserved.Kind
	schema, name string
}

// legal returns the nearest name that the dialect accepts. PostgreSQL's are in
// lower case, since any other has to be quoted in every query.
func (n *namespace) legal(w nameRequest) string {
	name := toASCII(w.name)
	if n.dialect == ddl.PostgreSQL {
		name = strings.ToLower(name)
	}
	// The emulator counts the schema as part of a name.
	limit := n.dialect.MaxNameLength() - len(qualify(w.schema, ""))
	if w.kind == reserved.Schema {
		limit -= minNameRoom
	}
	kept := name[:min(len(name), limit)]
	isOurs := w.kind != reserved.Column && reserved.HasPrefix(name, reserved.Prefix)
	if kept == "" || !unicode.IsLetter(rune(kept[0])) || isOurs || reserved.BySpanner(w.kind, kept, n.dialect == ddl.PostgreSQL) {
		name = "x_" + strings.TrimLeft(name, "_")
	}
	if len(name) > limit {
		// A hash keeps apart the names that differ only in what is cut off.
		name = fmt.Sprintf("%s_%08x", name[:limit-9], uint32(keys.Fingerprint(w.name)))
	}
	return name
}

// toASCII drops accents, spells other letters by code point, and turns the rest into underscores.
func toASCII(name string) string {
	plain := func(r rune) bool {
		return r <= unicode.MaxASCII && (r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r))
	}
	if !strings.ContainsFunc(name, func(r rune) bool { return !plain(r) }) {
		return name
	}
	var b strings.Builder
	for _, r := range norm.NFKC.String(name) {
		switch base := rune(norm.NFD.String(string(r))[0]); {
		case plain(base):
			b.WriteRune(base)
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			fmt.Fprintf(&b, "u%04x", r)
		default:
			b.WriteByte('_')
		}
	}
	return b.String()
}

// entries returns where a name is recorded. A constraint's has to be free in
// its schema, and for the emulator in the whole database.
func entries(w nameRequest, name string) (own, global string) {
	own = strings.ToLower(qualify(w.schema, name))
	if w.kind == reserved.Constraint {
		return own, strings.ToLower(name)
	}
	return own, own
}

func (n *namespace) has(w nameRequest, name string) bool {
	own, global := entries(w, name)
	return n.taken[own] > 0 || n.taken[global] > 0
}

// claim takes the nearest free name, and returns it without its schema.
func (n *namespace) claim(w nameRequest) string {
	name := n.legal(w)
	for base := name; n.has(w, name); {
		_, counter := entries(w, base)
		n.taken[counter] = max(n.taken[counter], 1) + 1
		suffix := "_" + strconv.Itoa(n.taken[counter])
		name = n.legal(nameRequest{w.kind, w.schema, base + suffix})
	}
	return n.take(w, name)
}

func (n *namespace) take(w nameRequest, name string) string {
	own, global := entries(w, name)
	n.taken[own], n.taken[global] = 1, 1
	return name
}

// A claim is a request for a name on behalf of an object of the source.
type claim struct {
	nameRequest
	object any
	grant  func(name string)
}

// claimAll serves first the requests that can be met exactly, then those that
// change only in case, so that no renamed object takes the name of another.
func (p *planner) claimAll(n *namespace, requests []claim) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		requests = slices.DeleteFunc(requests, func(r claim) bool {
			name := n.legal(r.nameRequest)
			met := same(name, r.name) && !n.has(r.nameRequest, name)
			if met {
				r.grant(n.take(r.nameRequest, name))
			}
			return met
		})
	}
	for _, r := range requests {
		name := n.claim(r.nameRequest)
		r.grant(name)
		p.reportRename(Warning, r.object, r.nameRequest, name)
	}
}

func (p *planner) reportRename(severity Severity, object any, w nameRequest, name string) {
	if strings.EqualFold(name, w.name) {
		return
	}
	why := "Spanner does not accept its name"
	if strings.EqualFold(p.names.legal(w), w.name) {
		why = "another object has its name"
	}
	p.report(severity, Renamed, object, why+", so it becomes "+name, "use the new name")
}

// nameTables names the schemas, tables, columns and the source's sequences.
func (p *planner) nameTables() {
	p.nameSchemas()
	var requests []claim
	for _, t := range p.tables {
		t.schema = p.schemas[t.src.Name.Schema]
		requests = append(requests, claim{nameRequest{reserved.Table, t.schema, t.src.Name.Name}, t, func(name string) { t.name = qualify(t.schema, name) }})
	}
	p.sequenceNames = map[schema.Name]string{}
	for _, g := range p.src.Generators {
		if w := p.sequenceRequest(g); g.Kind == schema.Sequence {
			requests = append(requests, claim{w, "sequence " + g.Name.String(), func(name string) { p.sequenceNames[g.Name] = qualify(w.schema, name) }})
		}
	}
	p.claimAll(p.names, requests)
	for _, t := range p.tables {
		p.nameColumns(t)
	}
}

func (p *planner) sequenceRequest(g *schema.Generator) nameRequest {
	return nameRequest{reserved.Sequence, p.schemas[g.Name.Schema], g.Name.Name}
}

func (p *planner) nameSchemas() {
	p.names, p.schemas = newNamespace(p.opts.Dialect), map[string]string{"": ""}
	var requests []claim
	need := func(source string) {
		if _, seen := p.schemas[source]; !seen {
			p.schemas[source] = ""
			requests = append(requests, claim{nameRequest{kind: reserved.Schema, name: source}, "schema " + source, func(name string) {
				p.schemas[source], p.schemaNames = name, append(p.schemaNames, name)
			}})
		}
	}
	for _, t := range p.tables {
		need(t.src.Name.Schema)
	}
	for _, g := range p.src.Generators {
		need(g.Name.Schema)
	}
	p.claimAll(p.names, requests)
}

func (p *planner) nameColumns(t *table) {
	t.columnNames = newNamespace(p.opts.Dialect)
	requests := make([]claim, 0, len(t.columns))
	mixedCase := hasUpper(t.String())
	for _, c := range t.columns {
		if c.nameOf != nil && t.hasRoomFor(c, c.nameOf.Name) {
			c.Name = t.nameColumn(c.nameOf.Name)
		} else if c.src != nil {
			requests = append(requests, claim{nameRequest{kind: reserved.Column, name: cmp.Or(c.chosenName, c.Source)}, c, func(name string) { c.Name = name }})
			mixedCase = mixedCase || hasUpper(c.Source)
		}
	}
	p.claimAll(t.columnNames, requests)
	if t.key[0].src == nil {
		t.key[0].Name = t.nameColumn("row_id")
	}
	if mixedCase && p.pg() {
		p.report(Note, Renamed, t, "its names are put in lower case, so that no query has to quote them", "take the quotes off them in queries")
	}
}

// hasRoomFor reports whether c can take a name that no other column of t is to keep.
func (t *table) hasRoomFor(c *column, name string) bool {
	return !slices.ContainsFunc(t.columns, func(other *column) bool {
		return other != c && other.nameOf == nil && strings.EqualFold(cmp.Or(other.chosenName, other.Source), name)
	})
}

func (t *table) nameColumn(name string) string {
	return t.columnNames.claim(nameRequest{kind: reserved.Column, name: name})
}

// nameWithin names an index or a constraint of t, after some words if the
// source gave it no name. Many sources keep such names apart table by table, so
// one that is taken gets its table's name in front.
func (p *planner) nameWithin(t *table, kind reserved.Kind, object any, source string, words []string) string {
	w, bare := nameRequest{kind, t.schema, source}, strings.TrimPrefix(t.name, t.schema+".")
	if source == "" {
		return p.names.claim(nameRequest{kind, t.schema, bare + "_" + strings.Join(words, "_")})
	}
	if p.names.has(w, p.names.legal(w)) {
		w.name = bare + "_" + source
	}
	name := p.names.claim(w)
	p.reportRename(Note, object, nameRequest{kind, t.schema, source}, name)
	return name
}

func qualify(schema, name string) string {
	if schema == "" {
		return name
	}
	return schema + "." + name
}

func hasUpper(s string) bool { return strings.ContainsFunc(s, unicode.IsUpper) }
