package plan

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/keyspan-go/keyspan/internal/enum"
)

// A Finding names an object, what is wrong or different about it, and what to do.
type Finding struct {
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	Object   string   `json:"object"`
	Problem  string   `json:"problem"`
	Fix      string   `json:"fix"`
	DDL      []string `json:"ddl,omitempty"` // statements that carry out the Fix, where there are any
}

// String returns the finding on one line, without its DDL.
func (f Finding) String() string {
	return printable(fmt.Sprintf("%v: %s: %s; %s", f.Severity, f.Object, f.Problem, f.Fix))
}

// printable escapes the characters that would end a line or drive a terminal.
func printable(s string) string {
	control := func(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }
	if utf8.ValidString(s) && !strings.ContainsFunc(s, control) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if control(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// A Kind is a class of finding, for programs to filter by. Packages that
// report findings of their own add kinds.
type Kind string

// The kinds of finding that [New] reports.
const (
	DoesNotFit     Kind = "does_not_fit"    // a value is, or may be, beyond its new type
	EqualKeys      Kind = "equal_keys"      // two rows have, or would get, one key
	Orphans        Kind = "orphans"         // rows would, or may, break a foreign key
	OverLimit      Kind = "over_limit"      // Spanner allows fewer or smaller
	NeedsChoice    Kind = "needs_choice"    // the schema does not say, so the options should
	NeedsSeal      Kind = "needs_seal"      // the stored keys were not seen
	Hotspot        Kind = "hotspot"         // new keys would all land together
	WideIDs        Kind = "wide_ids"        // ids outgrow 32 bits and JavaScript's numbers
	NotConsecutive Kind = "not_consecutive" // generated numbers lose their order or their limits
	SuppliedIDs    Kind = "supplied_ids"    // the application must make the ids
	KeyChanged     Kind = "key_changed"     // the primary key is added, widened or prefixed
	Renamed        Kind = "renamed"
	Changed        Kind = "changed"     // it is carried over, and behaves differently
	NotCarried     Kind = "not_carried" // it has no counterpart in the plan
)

func (k Kind) String() string { return string(k) }

// A Severity says how much a finding matters.
type Severity uint8

// The severities, in rising order.
const (
	Note    Severity = iota + 1 // worth knowing
	Warning                     // the application may need a change
	Error                       // data would be lost or altered, or a write refused
)

var severities = enum.Names[Severity]{Note: "note", Warning: "warning", Error: "error"}

// String returns "note", "warning" or "error".
func (s Severity) String() string { return severities.String(s) }

// MarshalText implements [encoding.TextMarshaler].
func (s Severity) MarshalText() ([]byte, error) { return severities.Marshal(s) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Severity) UnmarshalText(text []byte) error { return severities.Unmarshal(s, text) }

// A FindingsError holds the findings of severity [Error] that stopped a plan or
// a migration. Its message has a line for each:
//
//	events.id: 9223372036854775808 does not fit INT64; set its type to NUMERIC or STRING in the options
type FindingsError struct {
	Findings []Finding
}

func (e *FindingsError) Error() string {
	lines := make([]string, len(e.Findings))
	for i, f := range e.Findings {
		lines[i] = strings.TrimPrefix(f.String(), f.Severity.String()+": ")
	}
	return strings.Join(lines, "\n")
}

func blocked(findings ...Finding) error { return fmt.Errorf("plan: %w", &FindingsError{findings}) }
