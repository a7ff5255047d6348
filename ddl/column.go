package ddl

import (
	"math/big"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/keyspan-go/keyspan/internal/reserved"
	"github.com/keyspan-go/keyspan/sequence"
)

// A Column is a column's definition. At most one of Default, Identity and
// Generated is set.
type Column struct {
	Name    string
	Length  int // of a String or Bytes; zero is the longest allowed
	Type    Type
	Array   bool // the column is an array of Type
	NotNull bool // implied for a column of the primary key

	Virtual bool // Generated is computed on each read, and stored only in indexes
	Hidden  bool // left out of SELECT *; in PostgreSQL, only if generated

	// OnUpdate has each update of the row set the column to the commit's time.
	// It needs a CommitTimestamp whose Default is PendingCommitTimestamp.
	OnUpdate bool

	Default   Expr
	Identity  *Identity
	Generated Expr // computed from other columns

	// TypeName stands for a type that [Type] lacks, such as TOKENLIST or a
	// proto, when Type is zero. Like [Raw] it is written out unchecked.
	TypeName string
}

// A ColumnRef names a column of a Spanner table.
type ColumnRef struct {
	Table  string `json:"table"`
	Column string `json:"column"`
}

// String returns table.column. It is for messages, not SQL.
func (c ColumnRef) String() string { return c.Table + "." + c.Column }

// An Identity gives an INT64 column a sequence of its own.
type Identity struct {
	Options sequence.Options

	// DefaultKind leaves BIT_REVERSED_POSITIVE unsaid, which needs [SetDefaultSequenceKind].
	DefaultKind bool
}

// uuidLength is the length of a UUID's text.
const uuidLength = 36

// SequenceColumn returns a key column that draws from the named sequence.
func SequenceColumn(name, sequence string) Column {
	return Column{Name: name, Type: Int64, NotNull: true, Default: NextValue{sequence}}
}

// IdentityColumn returns a key column with a sequence of its own.
func IdentityColumn(name string, o sequence.Options) Column {
	return Column{Name: name, Type: Int64, NotNull: true, Identity: &Identity{Options: o}}
}

// UUIDColumn returns a string key column that defaults to a random UUID.
// For the native type, write Column{Type: UUID, Default: NewUUID{Native: true}}.
func UUIDColumn(name string) Column {
	return Column{Name: name, Type: String, Length: uuidLength, NotNull: true, Default: NewUUID{}}
}

func (w *writer) columnDef(c *Column, isKey bool) {
	w.column = c.Name
	if w.checkNew(reserved.Column, c.Name); !w.dry {
		w.name(c.Name)
	}
	w.text(" ")
	w.columnBody(c, isKey)
	if c.Hidden && w.pg && c.Generated == nil {
		w.fail("the PostgreSQL dialect can hide only a generated column")
	}
	w.textIf(c.Hidden, " HIDDEN")
	w.textIf(c.Type == CommitTimestamp && !w.pg, " OPTIONS (allow_commit_timestamp = true)")
	w.column = ""
}

// columnBody writes the part of a column's definition that ALTER COLUMN takes too.
func (w *writer) columnBody(c *Column, isKey bool) {
	w.columnType(c)
	w.textIf(c.NotNull || isKey, " NOT NULL")
	_, pending := c.Default.(PendingCommitTimestamp)
	switch {
	case c.Identity != nil && (c.Default != nil || c.Generated != nil), c.Default != nil && c.Generated != nil:
		w.fail("only one of Default, Identity and Generated can be set")
	case c.Type == CommitTimestamp && (c.Default != nil && !pending || c.Generated != nil):
		w.fail("a commit timestamp cannot have a default other than PendingCommitTimestamp, or be generated")
	case c.OnUpdate && (!pending || isKey):
		w.fail("OnUpdate needs a commit timestamp outside the key, whose default is PendingCommitTimestamp")
	case c.Virtual && c.Generated == nil:
		w.fail("only a generated column can be virtual")
	case c.Identity != nil:
		w.identity(c)
	case isNull(c.Default): // NULL is what no default gives
	case c.Default != nil:
		w.checkValue(c, c.Default)
		w.text(" ")
		w.defaultClause(c.Default)
		w.textIf(w.needsNumericCast(c, c.Default), "::numeric")
		if c.OnUpdate {
			w.text(" ")
			w.onUpdateClause()
		}
	case c.Generated != nil:
		w.generatedClause(c, isKey)
	}
}

func (w *writer) generatedClause(c *Column, isKey bool) {
	w.checkValue(c, c.Generated)
	switch c.Generated.(type) {
	case NextValue, NewUUID, CurrentTimestamp, CurrentDate:
		w.fail("a generated column cannot change from one call to the next; use Default")
	}
	switch {
	case c.Virtual && (c.NotNull || isKey):
		w.fail("a virtual column cannot be NOT NULL, or part of the primary key")
	case c.Virtual && c.Length > 0:
		w.fail("a virtual column takes no length")
	}
	w.either(" AS (", " GENERATED ALWAYS AS (")
	w.expr(c.Generated)
	w.textIf(w.needsNumericCast(c, c.Generated), "::numeric")
	if c.Virtual {
		w.either(")", ") VIRTUAL")
	} else {
		w.text(") STORED")
	}
}

func (w *writer) onUpdateClause() {
	w.either("ON UPDATE (", "ON UPDATE ")
	w.expr(PendingCommitTimestamp{})
	w.either(")", "")
}

// needsNumericCast reports whether e is an integer that Spanner would not convert for c unasked.
func (w *writer) needsNumericCast(c *Column, e Expr) bool {
	literal, ok := e.(Literal)
	if !ok || !w.pg || c.Type != Numeric || literal.Value == nil {
		return false
	}
	_, t := w.literalText(literal.Value)
	return t == Int64
}

func (w *writer) identity(c *Column) {
	if c.Type != Int64 || c.Array {
		w.fail("an identity column must be INT64")
	}
	w.checkKeysLeft(c.Identity.Options)
	w.text(" GENERATED BY DEFAULT AS IDENTITY")
	if *c.Identity != (Identity{DefaultKind: true}) {
		w.text(" (")
		w.sequenceClauses(c.Identity.Options, !c.Identity.DefaultKind)
		w.text(")")
	}
}

func (w *writer) defaultClause(e Expr) {
	raw, isRaw := e.(Raw)
	if _, isPrefix := e.(Prefix); isPrefix || len(raw.Uses) > 0 {
		w.fail("a default cannot use other columns; use Generated")
	}
	if isNull(e) {
		w.fail("a default cannot be NULL; to remove a default, use DropDefault")
	}
	brackets := !w.pg || isRaw
	w.text("DEFAULT ")
	w.textIf(brackets, "(")
	w.expr(e)
	w.textIf(brackets, ")")
}

// checkValue checks that column c can hold the value of e.
func (w *writer) checkValue(c *Column, e Expr) {
	var t Type
	length := 0
	switch e := e.(type) {
	case NextValue, Prefix:
		t = Int64
	case NewUUID:
		t, length = String, uuidLength
		if e.Native {
			t = UUID
		}
	case CurrentTimestamp:
		t = Timestamp
	case PendingCommitTimestamp:
		t = CommitTimestamp
	case CurrentDate:
		t = Date
	case Literal:
		if e.Value == nil {
			return
		}
		var text string
		text, t = w.literalText(e.Value)
		if length = len(text); t == String {
			length = utf8.RuneCountInString(text)
		}
		if _, isUUID := e.Value.(uuid.UUID); isUUID && c.Type == UUID {
			t = UUID // Spanner converts the text
		}
		if t == Int64 && (c.Type == Float32 || c.Type == Float64 || c.Type == Numeric) {
			if t = c.Type; !holdsExactly(t, text) {
				w.fail("%v would round %s", t, text)
			}
		}
	default:
		return
	}
	switch {
	case c.TypeName != "":
	case c.Array:
		w.fail("it is an array, but its value is one %v", t)
	case t != c.Type:
		w.fail("it is %v, but its value is %v", c.Type, t)
	case c.Length > 0 && length > c.Length:
		w.fail("its length is %d, but its value needs %d", c.Length, length)
	}
}

// holdsExactly reports whether a numeric type holds the integer without rounding it.
func holdsExactly(t Type, integer string) bool {
	n, _ := new(big.Rat).SetString(integer)
	_, as32 := n.Float32()
	_, as64 := n.Float64()
	return t == Numeric || t == Float32 && as32 || t == Float64 && as64
}
