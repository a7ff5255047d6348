package parse

import (
	"errors"
	"fmt"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/sequence"
	"github.com/keyspan-go/keyspan/skiprange"
)

// settings are what a statement says about a generator.
type settings struct {
	kind      bool     // it names the kind of sequence
	low, high *int64   // the bounds of the skip range that it names
	noSkip    bool     // it removes the skip range
	counters  []int64  // each start counter that it names
	form      ddl.Form // how it says all that
}

// settings reads a generator's settings, as options or as clauses. One that is not
// known is always an error, since it might change the keys.
func (p *parser) settings() (s settings) {
	s.form = ddl.ClauseForm
	for !p.Done() && !p.IsAny(")", ",") {
		switch {
		case p.Accept("SET OPTIONS"), p.Accept("OPTIONS"):
			s.form = ddl.OptionsForm
			p.options(func(name string) { p.sequenceOption(&s, name) })
		case p.Accept("BIT_REVERSED_POSITIVE"):
			s.kind = true
		case p.Accept("SKIP RANGE"):
			s.low = new(p.integer())
			p.AcceptMark(',')
			s.high = new(p.integer())
		case p.Accept("NO SKIP RANGE"):
			s.noSkip = true
		case p.Accept("START COUNTER"), p.Accept("RESTART COUNTER"):
			p.Accept("WITH")
			s.counters = append(s.counters, p.integer())
		case p.Which("SET", "NO MINVALUE", "NO MAXVALUE", "NO CYCLE", "OWNED BY NONE") != "":
		default:
			p.unknownSetting(p.Peek().Raw)
		}
	}
	return s
}

func (p *parser) unknownSetting(text string) {
	p.fail("the setting %.40q is unknown, so the generator's keys cannot be foreseen", text)
}

func (p *parser) sequenceOption(s *settings, name string) {
	switch null := p.Accept("NULL"); {
	case name == "sequence_kind":
		if s.kind = !null; s.kind && !strings.EqualFold(p.Peek().Text, "bit_reversed_positive") {
			p.unknownSetting(p.Peek().Raw)
		}
	case null && (name == "skip_range_min" || name == "skip_range_max"):
		s.noSkip = true
	case name == "skip_range_min":
		s.low = new(p.integer())
	case name == "skip_range_max":
		s.high = new(p.integer())
	case name == "start_with_counter" && null:
		s.counters = append(s.counters, 1)
	case name == "start_with_counter":
		s.counters = append(s.counters, p.integer())
	default:
		p.unknownSetting(name)
	}
}

// skipRange returns the range that s names. A bound that it leaves out is that of
// was, the range so far, which is nil if it is not known.
func (p *parser) skipRange(s settings, was *sequence.Options, kind, name string) (_ skiprange.Range, named bool) {
	if s.low == nil && s.high == nil || was == nil && (s.low == nil || s.high == nil) {
		return skiprange.Range{}, false
	}
	if s.low == nil || s.high == nil {
		if was.Skip.IsZero() || s.noSkip {
			p.refuse(kind, name, errors.New("a skip range needs both skip_range_min and skip_range_max"))
			return skiprange.Range{}, false
		}
		if s.low == nil {
			s.low = new(was.Skip.Min())
		} else {
			s.high = new(was.Skip.Max())
		}
	}
	if *s.low <= *s.high && *s.high < 1 { // production accepts a wholly negative range, which skips nothing
		return skiprange.Range{}, true
	}
	r, err := skiprange.New(*s.low, *s.high)
	if err != nil {
		p.refuse(kind, name, err)
	}
	return r, err == nil
}

// counter returns a start counter, or 1 in place of one that Spanner refuses.
func (p *parser) counter(n int64, kind, name string) int64 {
	if n < 1 {
		p.refuse(kind, name, fmt.Errorf("counter %d is not positive", n))
	}
	return max(n, 1)
}

// newOptions returns the options of a generator that is created with s.
func (p *parser) newOptions(s settings, kind, name string) (o sequence.Options) {
	o.Skip, _ = p.skipRange(s, &o, kind, name)
	for _, n := range s.counters {
		o.StartCounter = p.counter(n, kind, name)
	}
	return o
}

// changes returns what s does to a generator that has the options was, or nil if they are not known.
func (p *parser) changes(s settings, was *sequence.Options, kind, name string) (changes []ddl.Change) {
	if r, named := p.skipRange(s, was, kind, name); named || s.noSkip {
		changes = append(changes, ddl.Change{Skip: r, NoSkip: r.IsZero()})
	}
	for _, n := range s.counters {
		changes = append(changes, ddl.Change{RestartCounter: p.counter(n, kind, name)})
	}
	return changes
}

func (p *parser) createSequence() {
	create := ddl.CreateSequence{IfNotExists: p.Accept("IF NOT EXISTS"), Name: p.path()}
	formless := p.Done()
	s := p.settings()
	if create.Options = p.newOptions(s, "sequence", create.Name); !formless || p.pg {
		create.Form = s.form
	}
	known := p.knownSequence(create.Name)
	if p.do(create); known == nil {
		p.sequences[p.knownSequence(create.Name)], p.formless[create.Name] = p.current.Pos, formless
	}
}

func (p *parser) alterSequence() {
	p.Accept("IF EXISTS")
	name := p.path()
	s := p.settings()
	var was *sequence.Options
	if q := p.knownSequence(name); q != nil {
		was, p.sequences[q] = new(q.Options), p.current.Pos
		if p.formless[name] {
			q.Form, p.formless[name] = s.form, false
		}
	}
	for _, change := range p.changes(s, was, "sequence", name) {
		p.doTo("", Action{DDL: ddl.AlterSequence{Name: name, Change: change, Form: s.form}, Generator: was})
	}
}

// identity reads any settings that follow AS IDENTITY.
func (p *parser) identity(table string) *ddl.Identity {
	var s settings
	if p.AcceptMark('(') {
		s = p.settings()
		p.expect(")")
	}
	return &ddl.Identity{Options: p.newOptions(s, "table", table), DefaultKind: !s.kind}
}

// alterIdentity makes the changes to the generator of a column, which is nil if it is not known.
func (p *parser) alterIdentity(table, column string, c *ddl.Column, s settings) {
	var was *sequence.Options
	if c != nil && c.Identity != nil {
		was = &c.Identity.Options
	}
	for _, change := range p.changes(s, was, "table", table) {
		p.doTo(table, Action{DDL: ddl.AlterIdentity{Table: table, Column: column, Change: change}, Column: c, Generator: was})
	}
}

// alterDatabase reads the one setting of a database that bears on keys.
func (p *parser) alterDatabase() {
	database := p.Peek().Text
	for !p.Done() && !p.Is("default_sequence_kind") && !p.Is("CREATE") {
		p.Next()
	}
	if p.Accept("default_sequence_kind") && p.Which("=", "TO") != "" && strings.EqualFold(p.Peek().Text, "bit_reversed_positive") {
		p.do(ddl.SetDefaultSequenceKind{Database: database})
	}
	if !p.Is("CREATE") {
		p.passOver()
	}
}
