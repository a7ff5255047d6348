package schema

import (
	"math"

	"github.com/keyspan-go/keyspan/sequence"
)

// A Survey lists what to measure in one table before its move is planned.
// The rows of a table include those of its partitions, and not those of the
// tables that inherit from it.
type Survey struct {
	Table      Name
	Columns    []ColumnSurvey
	Keys       []KeySurvey
	References []ForeignKey // to count the orphans of
	Folds      []FoldSurvey
}

// A ColumnSurvey says which fields of a [ColumnStats] to fill. All but Groups
// are plain aggregates, so one scan serves a whole table.
type ColumnSurvey struct {
	Column string
	Type   Type

	Nulls   bool // Nulls
	Zeros   bool // Zeros, of a number
	Groups  bool // Groups, of an integer or decimal column
	Range   bool // Min and Max, of a number, UUID, text or binary column
	Scale   bool // Scale, of a decimal column
	Length  bool // MaxBytes and MaxChars
	Misfits bool // Misfits and Misfit
	UUIDs   bool // NotUUIDs, NotUUID and Respelled, of a text or binary column
}

// A KeySurvey asks whether rows repeat a value of Columns. Rows with a NULL in
// any of them do not count.
type KeySurvey struct {
	Columns []string

	// UUIDs lists those of Columns to compare as UUIDs: in lower case, without
	// dashes, braces or "urn:uuid:". If it is set, the question can be passed
	// over when none of them has a Respelled value.
	UUIDs []string
}

// A FoldSurvey asks whether rows that a unique key tells apart would clash once
// their text is folded. Only text outside ASCII can cause that. Rows with a NULL
// in any part do not count.
type FoldSurvey struct {
	Name  string // which the answer repeats
	Parts []FoldPart
	Where string // the key's condition, in the source's SQL
}

// A FoldPart is a part of the key of a [FoldSurvey].
type FoldPart struct {
	IndexPart
	Type Type                // of its Column
	Fold func(string) string // nil if values are compared as they are
}

// Stats are the answers to the surveys of a database.
type Stats struct {
	Tables []TableStats `json:"tables"`

	TimeZone string `json:"time_zone,omitempty"` // that the server gives a new session
	Locale   string `json:"locale,omitempty"`    // of a PostgreSQL database, by which it sorts text and changes case
}

// TableStats answer a [Survey].
type TableStats struct {
	Table   Name          `json:"table"`
	Rows    int64         `json:"rows,string"`
	Columns []ColumnStats `json:"columns,omitempty"`
	Repeats []Repeat      `json:"repeats,omitempty"` // only for keys that have some
	Orphans []Orphans     `json:"orphans,omitempty"` // only for foreign keys that have some
	Clashes []Clash       `json:"clashes,omitempty"` // only for folded keys that have some
}

// ColumnStats answer a [ColumnSurvey]. A field that was not asked for is zero.
type ColumnStats struct {
	Column string `json:"column"`
	Nulls  int64  `json:"nulls,omitempty,string"`
	Zeros  int64  `json:"zeros,omitempty,string"`

	// Groups describe the whole numbers from 1 through math.MaxInt64-1.
	Groups []sequence.Group `json:"groups,omitempty"`

	// Min and Max are the extreme finite values: numbers in decimal with no
	// exponent, bytes in hexadecimal, and text as it is, in any collation.
	// They are empty if there is no value.
	Min string `json:"min,omitempty"`
	Max string `json:"max,omitempty"`

	// Scale is the most digits that a value has after its point, trailing zeros aside.
	Scale int `json:"scale,omitempty"`

	// MaxBytes is the size of the longest value: of its bytes in a binary or
	// spatial column, and of its text in UTF-8 otherwise. MaxChars is the most
	// characters in that text, and zero for bytes.
	MaxBytes int64 `json:"max_bytes,omitempty,string"`
	MaxChars int64 `json:"max_chars,omitempty,string"`

	// Misfits counts the values of a kind that Spanner's like type may lack,
	// and Misfit is the text of one, cut to 100 characters. They are:
	//
	//	decimal      NaN and the infinities; an infinity is the better Misfit
	//	date, times  the infinities, a zero month or day, a year outside 1 to 9999
	//	jsonb        a document with a number that no int64 or float64 spells exactly
	//	float        NaN
	//	enum         the empty text that MySQL stores for a value that is not a member
	//	any array    more than one dimension, or a first index other than 1
	Misfits int64  `json:"misfits,omitempty,string"`
	Misfit  string `json:"misfit,omitempty"`

	// NotUUIDs counts the text that keys.CanonicalUUID refuses, or the binary
	// values that are not 16 bytes long. NotUUID is one of them, as Misfit is,
	// with bytes in hexadecimal. Respelled counts the UUIDs whose text is not
	// canonical. The padding of a CHAR is no part of its text.
	NotUUIDs  int64  `json:"not_uuids,omitempty,string"`
	NotUUID   string `json:"not_uuid,omitempty"`
	Respelled int64  `json:"respelled,omitempty,string"`
}

// A Repeat answers a [KeySurvey], whose Columns and UUIDs it repeats.
type Repeat struct {
	Columns []string `json:"columns"`
	UUIDs   []string `json:"uuids,omitempty"`
	Values  int64    `json:"values,string"` // how many values more than one row has
	Example []string `json:"example"`       // one of them, as text for each column
}

// A Clash answers a [FoldSurvey].
type Clash struct {
	Name    string   `json:"name"`
	Rows    int64    `json:"rows,string"` // how many clash with another
	Example []string `json:"example"`     // one of them, as text for each part
}

// Orphans are the rows whose foreign key has no NULL and matches no row of
// RefTable when text is compared as Spanner does, byte by byte.
type Orphans struct {
	Columns  []string `json:"columns"`
	RefTable Name     `json:"ref_table"`
	Rows     int64    `json:"rows,string"`
	Example  []string `json:"example"` // one such value, as text for each column
}

// Highest returns the highest value that g is known to have issued or passed
// over, or zero if that is not positive. For a counter that runs downwards it
// is where it started, and for one that cycles it is its maximum. A counter
// that has left the range of int64 says nothing of the keys within it, and gives zero.
func (g *Generator) Highest() int64 {
	switch {
	case g.Overflow != "":
		return 0
	case g.Increment < 0 && g.Cycle:
		return max(g.Max, 0)
	case g.Increment < 0:
		return max(g.Start, g.Next, 0)
	case g.Cycle && g.Max <= math.MaxUint32: // a wider one has not come round
		return max(g.Max, 0)
	}
	return max(g.Next, 1) - 1
}
