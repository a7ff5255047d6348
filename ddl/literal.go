package ddl

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/keyspan-go/keyspan/internal/casttext"
)

// A Literal is a constant, escaped for the dialect. Its Value is nil for NULL,
// one of the types that keys.FingerprintValue takes, a float32 or float64, a
// time.Time or a json.RawMessage.
type Literal struct{ Value any }

// SQL implements [Expr].
func (e Literal) SQL(d Dialect) (string, error) { return d.expr(e) }

func isNull(e Expr) bool {
	literal, ok := e.(Literal)
	return ok && literal.Value == nil
}

var castTypes = [...]Type{
	casttext.Int64: Int64, casttext.String: String, casttext.Bytes: Bytes,
	casttext.Bool: Bool, casttext.Date: Date, casttext.Numeric: Numeric,
	casttext.Timestamp: Timestamp, casttext.UUID: String,
}

func (w *writer) literalText(v any) (string, Type) {
	switch v := v.(type) {
	case bool: // casttext writes this and the next too, but would allocate for the commonest defaults
		return strconv.FormatBool(v), Bool
	case int64:
		return strconv.FormatInt(v, 10), Int64
	case float32:
		return strconv.FormatFloat(float64(v), 'g', -1, 32), Float32
	case float64:
		return strconv.FormatFloat(v, 'g', -1, 64), Float64
	case time.Time:
		if year := v.UTC().Year(); year < 1 || year > 9999 {
			w.fail("%v is outside the years 1 to 9999", v)
		}
		if w.pg && v.Nanosecond()%1000 != 0 {
			w.fail("the PostgreSQL dialect would round %v to microseconds", v)
		}
		return v.UTC().Format(time.RFC3339Nano), Timestamp
	case *time.Time:
		if v != nil {
			return w.literalText(*v)
		}
	case json.RawMessage:
		if !json.Valid(v) || !utf8.Valid(v) {
			w.fail("%.64q is not JSON", v)
		}
		return string(v), JSON
	}
	text, t, err := casttext.Append(nil, v)
	if err != nil {
		w.fail("%w", err)
	}
	return string(text), castTypes[t]
}

func (w *writer) literal(v any) {
	if v == nil {
		w.text("NULL")
		return
	}
	if f, ok := v.(float32); ok && w.pg && isFinite(float64(f)) {
		v = float64(f) // a real column takes it exactly, and the emulator cannot cast to real in a default
	}
	switch text, t := w.literalText(v); {
	case t == Int64:
		w.text(text)
	case t == Bool && text == "true":
		w.either("TRUE", text)
	case t == Bool:
		w.either("FALSE", text)
	case t == String:
		w.string(text)
	case t == Bytes:
		w.bytes(text)
	case w.pg:
		w.string(text)
		w.text("::" + postgreSQLTypes[t])
	case t == Float64 && isFinite(v.(float64)):
		w.text(text)
		w.textIf(!strings.ContainsAny(text, ".e"), ".0")
	case t == Float32 || t == Float64:
		w.text("CAST(")
		w.string(text)
		w.text(" AS " + t.String() + ")")
	default:
		w.text(t.String() + " ")
		w.string(text)
	}
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

// string writes s on one line, whatever it holds.
func (w *writer) string(s string) {
	escapes := !w.pg
	if w.pg {
		if strings.ContainsRune(s, 0) {
			w.fail("the PostgreSQL dialect cannot hold a NUL character in a string")
		}
		escapes = strings.ContainsFunc(s, isControl)
		w.textIf(escapes, "E")
	}
	w.text("'")
	for _, r := range s {
		switch {
		case r == '\'':
			w.either(`\'`, `''`)
		case escapes && r == '\\':
			w.text(`\\`)
		case r == '\n':
			w.text(`\n`)
		case isControl(r):
			w.buf = fmt.Appendf(w.buf, `\x%02x`, r)
		default:
			w.buf = utf8.AppendRune(w.buf, r)
		}
	}
	w.text("'")
}

func (w *writer) bytes(b string) {
	if w.pg {
		w.text(`'\x` + hex.EncodeToString([]byte(b)) + "'::bytea")
		return
	}
	w.text("b'")
	for i := range len(b) {
		w.buf = fmt.Appendf(w.buf, `\x%02x`, b[i])
	}
	w.text("'")
}
