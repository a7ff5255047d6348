package ddl

import (
	"fmt"
	"strings"
	"time"

	"github.com/keyspan-go/keyspan/internal/enum"
	"github.com/keyspan-go/keyspan/internal/reserved"
)

// CreateChangeStream creates a change stream. With neither All nor Tables it
// watches nothing.
type CreateChangeStream struct {
	Name   string
	All    bool // every table, present and future
	Tables []WatchedTable

	Retention time.Duration // whole seconds, from 1 to 30 days; zero is Spanner's default
	Capture   ValueCapture  // zero is Spanner's default, OldAndNewValues

	ExcludeTTLDeletes, ExcludeInsert, ExcludeUpdate, ExcludeDelete bool

	// AllowTxnExclusion lets a transaction ask to be left out of the stream.
	AllowTxnExclusion bool

	IfNotExists bool
}

// A WatchedTable is a table in a change stream. Its key is always watched.
type WatchedTable struct {
	Table   string
	Columns []string // outside the key; none means all, present and future
	KeyOnly bool     // no other column is watched
}

// A ValueCapture says which of a changed row's values a change stream records.
type ValueCapture uint8

// The kinds of capture. A row is all the watched columns; values are those that changed.
const (
	OldAndNewValues ValueCapture = iota + 1
	NewValues
	NewRow
	NewRowAndOldValues
)

var captures = enum.Names[ValueCapture]{
	OldAndNewValues: "OLD_AND_NEW_VALUES", NewValues: "NEW_VALUES", NewRow: "NEW_ROW", NewRowAndOldValues: "NEW_ROW_AND_OLD_VALUES",
}

// String returns Spanner's name for c, such as "NEW_ROW".
func (c ValueCapture) String() string { return captures.String(c) }

// MarshalText implements [encoding.TextMarshaler].
func (c ValueCapture) MarshalText() ([]byte, error) { return captures.Marshal(c) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *ValueCapture) UnmarshalText(text []byte) error { return captures.Unmarshal(c, text) }

// SQL implements [Statement].
func (s CreateChangeStream) SQL(d Dialect) (string, error) {
	w := d.writer("change stream", s.Name)
	w.text("CREATE CHANGE STREAM ")
	w.textIf(s.IfNotExists, "IF NOT EXISTS ")
	w.newName(reserved.Table, s.Name)
	if limit := d.MaxNameLength() - len("read_json_"); len(s.Name) > limit {
		w.fail("its name can have only %d bytes, as Spanner names a function after it", limit)
	}
	if s.All && len(s.Tables) > 0 {
		w.fail("only one of All and Tables can be set")
	}
	if name, ok := firstRepeat(s.Tables, func(t *WatchedTable) string { return t.Table }); ok {
		w.fail("it names table %q twice", name)
	}
	w.textIf(s.All, " FOR ALL")
	for i, t := range s.Tables {
		w.textIf(i == 0, " FOR ")
		w.textIf(i > 0, ", ")
		w.watchedTable(t)
	}
	if options := w.streamOptions(&s); len(options) > 0 {
		w.either(" OPTIONS (", " WITH (")
		w.text(strings.Join(options, ", ") + ")")
	}
	return w.finish()
}

func (w *writer) watchedTable(t WatchedTable) {
	if t.KeyOnly && len(t.Columns) > 0 {
		w.fail("table %q: only one of KeyOnly and Columns can be set", t.Table)
	}
	if name, ok := firstRepeat(t.Columns, func(name *string) string { return *name }); ok {
		w.fail("table %q: it names column %q twice", t.Table, name)
	}
	w.qualified(t.Table)
	if t.KeyOnly || len(t.Columns) > 0 {
		w.names(t.Columns)
	}
}

func (w *writer) streamOptions(s *CreateChangeStream) (options []string) {
	if s.Retention != 0 {
		options = append(options, "retention_period = '"+w.retention(s.Retention)+"'")
	}
	if s.Capture != 0 {
		if !captures.Valid(s.Capture) {
			w.fail("%v is unknown", s.Capture)
		}
		options = append(options, "value_capture_type = '"+s.Capture.String()+"'")
	}
	flag := func(set bool, name string) {
		if set {
			options = append(options, name+" = true")
		}
	}
	flag(s.ExcludeTTLDeletes, "exclude_ttl_deletes")
	flag(s.ExcludeInsert, "exclude_insert")
	flag(s.ExcludeUpdate, "exclude_update")
	flag(s.ExcludeDelete, "exclude_delete")
	flag(s.AllowTxnExclusion, "allow_txn_exclusion")
	return options
}

// retention returns d in days, hours or seconds.
func (w *writer) retention(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < day || d > 30*day || d%time.Second != 0:
		w.fail("its retention is %v; it must be whole seconds, from 1 to 30 days", d)
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%ds", d/time.Second)
}

// DropChangeStream drops a change stream and its records.
type DropChangeStream struct {
	Name     string
	IfExists bool
}

// SQL implements [Statement].
func (s DropChangeStream) SQL(d Dialect) (string, error) {
	return d.drop("change stream", "DROP CHANGE STREAM ", s.Name, s.IfExists)
}
