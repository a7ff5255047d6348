package ddl

import (
	"errors"

	"github.com/keyspan-go/keyspan/internal/enum"
	"github.com/keyspan-go/keyspan/internal/reserved"
	"github.com/keyspan-go/keyspan/sequence"
	"github.com/keyspan-go/keyspan/skiprange"
)

// A Form is one of GoogleSQL's two ways to write a sequence's settings.
// A sequence can be altered only in the form it was created with.
// The PostgreSQL dialect has clauses alone, and ignores the form.
type Form uint8

// The forms.
const (
	OptionsForm Form = iota // OPTIONS (skip_range_min = 1, skip_range_max = 9)
	ClauseForm              // SKIP RANGE 1, 9
)

var forms = enum.Names[Form]{OptionsForm: "options", ClauseForm: "clause"}

// String returns "options" or "clause".
func (f Form) String() string { return forms.String(f) }

// MarshalText implements [encoding.TextMarshaler].
func (f Form) MarshalText() ([]byte, error) { return forms.Marshal(f) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *Form) UnmarshalText(text []byte) error { return forms.Unmarshal(f, text) }

// CreateSequence creates a bit-reversed sequence.
type CreateSequence struct {
	Name    string
	Options sequence.Options
	Form    Form

	// IfNotExists leaves an existing sequence alone, even if its options differ.
	IfNotExists bool
}

// SQL implements [Statement].
func (s CreateSequence) SQL(d Dialect) (string, error) {
	w := d.writer("sequence", s.Name)
	w.text("CREATE SEQUENCE ")
	w.textIf(s.IfNotExists, "IF NOT EXISTS ")
	w.newName(reserved.Sequence, s.Name)
	w.checkKeysLeft(s.Options)
	if !w.usesOptions(s.Form) {
		w.text(" ")
		w.sequenceClauses(s.Options, true)
		return w.finish()
	}
	w.text(" OPTIONS (\n  sequence_kind = 'bit_reversed_positive'")
	if !s.Options.Skip.IsZero() {
		w.text(",\n  ")
		w.skipOptions(s.Options.Skip, ",\n  ")
	}
	if s.Options.StartCounter != 0 {
		w.text(",\n  start_with_counter = ")
		w.counter(s.Options.StartCounter)
	}
	w.text("\n)")
	return w.finish()
}

// A Change alters a sequence or an identity column. Set exactly one field, so
// that a restart is never sent by accident.
type Change struct {
	Skip   skiprange.Range // replaces the skip range
	NoSkip bool            // removes the skip range

	// RestartCounter moves the counter there, even backwards, which repeats keys.
	RestartCounter int64
}

// AlterSequence changes a sequence.
type AlterSequence struct {
	Name   string
	Change Change
	Form   Form // the form the sequence was created with
}

// SQL implements [Statement].
func (s AlterSequence) SQL(d Dialect) (string, error) {
	w := d.writer("sequence", s.Name)
	w.text("ALTER SEQUENCE ")
	w.qualified(s.Name)
	w.checkChange(s.Change)
	if !w.usesOptions(s.Form) {
		if w.pg && s.Change.NoSkip {
			w.fail("the PostgreSQL dialect cannot remove a sequence's skip range; narrow it to [1, 1]")
		}
		w.text(" ")
		w.changeClause(s.Change, "")
		return w.finish()
	}
	w.text(" SET OPTIONS (")
	switch {
	case s.Change.NoSkip:
		w.text("skip_range_min = NULL, skip_range_max = NULL")
	case s.Change.RestartCounter != 0:
		w.text("start_with_counter = ")
		w.counter(s.Change.RestartCounter)
	default:
		w.skipOptions(s.Change.Skip, ", ")
	}
	w.text(")")
	return w.finish()
}

// AlterIdentity changes an identity column's generator.
type AlterIdentity struct {
	Table, Column string
	Change        Change
}

// SQL implements [Statement].
func (s AlterIdentity) SQL(d Dialect) (string, error) {
	w := d.alterColumn(s.Table, s.Column)
	w.checkChange(s.Change)
	w.either("ALTER IDENTITY ", "")
	w.changeClause(s.Change, "SET ")
	return w.finish()
}

// DropSequence drops a sequence that no column uses.
type DropSequence struct {
	Name     string
	IfExists bool
}

// SQL implements [Statement].
func (s DropSequence) SQL(d Dialect) (string, error) {
	return d.drop("sequence", "DROP SEQUENCE ", s.Name, s.IfExists)
}

// SetDefaultSequenceKind makes bit_reversed_positive the database's default
// kind of sequence. Spanner accepts it only once for a database. Of this
// package's statements, only an [Identity] with DefaultKind needs it.
type SetDefaultSequenceKind struct {
	Database string // the database's id: the last part of its path
}

// SQL implements [Statement].
func (s SetDefaultSequenceKind) SQL(d Dialect) (string, error) {
	w := d.writer("database", s.Database)
	w.text("ALTER DATABASE ")
	w.databaseID(s.Database)
	w.either(" SET OPTIONS (default_sequence_kind = 'bit_reversed_positive')",
		" SET spanner.default_sequence_kind = 'bit_reversed_positive'")
	return w.finish()
}

func (w *writer) usesOptions(f Form) bool {
	if !forms.Valid(f) {
		w.fail("%v is unknown", f)
	}
	return !w.pg && f == OptionsForm
}

func (w *writer) checkChange(c Change) {
	set := 0
	for _, isSet := range []bool{!c.Skip.IsZero(), c.NoSkip, c.RestartCounter != 0} {
		if isSet {
			set++
		}
	}
	if set != 1 {
		w.fail("a change sets exactly one of Skip, NoSkip and RestartCounter, not %d", set)
	}
	w.checkKeysLeft(sequence.Options{Skip: c.Skip, StartCounter: c.RestartCounter})
}

// checkKeysLeft refuses options that Spanner accepts, only to fail every draw.
func (w *writer) checkKeysLeft(o sequence.Options) {
	if err := o.Validate(); errors.Is(err, sequence.ErrExhausted) {
		w.fail("%w", err)
	}
}

func (w *writer) changeClause(c Change, set string) {
	switch {
	case c.RestartCounter != 0:
		w.text("RESTART COUNTER WITH ")
		w.counter(c.RestartCounter)
	case c.NoSkip:
		w.text(set + "NO SKIP RANGE")
	default:
		w.text(set)
		w.skipClause(c.Skip)
	}
}

func (w *writer) sequenceClauses(o sequence.Options, kind bool) {
	start := len(w.buf)
	w.textIf(kind, "BIT_REVERSED_POSITIVE")
	if !o.Skip.IsZero() {
		w.textIf(len(w.buf) > start, " ")
		w.skipClause(o.Skip)
	}
	if o.StartCounter != 0 {
		w.textIf(len(w.buf) > start, " ")
		w.text("START COUNTER WITH ")
		w.counter(o.StartCounter)
	}
}

func (w *writer) skipClause(r skiprange.Range) {
	w.text("SKIP RANGE ")
	w.int(r.Min())
	w.either(", ", " ")
	w.int(r.Max())
}

func (w *writer) skipOptions(r skiprange.Range, separator string) {
	w.text("skip_range_min = ")
	w.int(r.Min())
	w.text(separator)
	w.text("skip_range_max = ")
	w.int(r.Max())
}

func (w *writer) counter(c int64) {
	if c < 1 {
		w.fail("counter %d is not positive", c)
	}
	w.int(c)
}
