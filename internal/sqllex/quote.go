package sqllex

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const unclosedQuote = "the text ends before this quote is closed"

var escapedSingle, escapedDouble = allBut(`'\`), allBut(`"\`)

// scanQuoted moves past an opening quote, the text, and the closing quote,
// which stands for itself when doubled.
func (l *Lexer) scanQuoted(closing byte, backslash bool) {
	plain := &escapedSingle
	if closing == '"' {
		plain = &escapedDouble
	}
	for l.pos++; ; l.pos += 2 {
		if backslash {
			l.span(plain)
		} else {
			l.seek(closing)
		}
		if l.peek(0) == closing && l.peek(1) != closing {
			l.pos++
			return
		}
		if !l.need(2) {
			l.fail(unclosedQuote)
			return
		}
	}
}

func (l *Lexer) scanTripleQuoted(quote byte) {
	closing := strings.Repeat(string(quote), 3)
	for l.pos += 3; !l.hasPrefix(closing); l.pos++ {
		if !l.need(4) {
			l.fail(unclosedQuote)
			return
		}
		if l.peek(0) == '\\' {
			l.pos++
		}
	}
	l.pos += 3
}

// scanPrefixed moves past a constant such as N'text' or x'1F', if one comes next.
func (l *Lexer) scanPrefixed(c byte) (Kind, bool) {
	c |= 0x20
	if l.syntax.QQuotes && c == 'n' && l.peek(1)|0x20 == 'q' && l.peek(2) == '\'' {
		l.pos++
		c = 'q'
	}
	if l.peek(1) != '\'' || l.syntax.TripleQuotes {
		return 0, false
	}
	kind, backslash := String, l.syntax.BackslashEscapes
	switch {
	case c == 'q' && l.syntax.QQuotes:
		l.scanQQuoted()
		return String, true
	case c == 'e' && l.syntax.EscapeStrings:
		backslash = true
	case c == 'x':
		kind = Hex
	case c == 'b':
		kind = Bits
	case c != 'n':
		return 0, false
	}
	l.pos++
	l.scanQuoted('\'', backslash)
	return kind, true
}

func (l *Lexer) scanQQuoted() {
	l.need(2 + utf8.UTFMax)
	_, size := utf8.DecodeRune(l.buf[l.pos+2:])
	mark := string(l.buf[l.pos+2 : l.pos+2+size])
	if i := strings.Index("[{(<", mark); i >= 0 && size == 1 {
		mark = "]})>"[i : i+1]
	}
	l.pos += 2 + size
	if !l.seekPast(mark + "'") {
		l.fail(unclosedQuote)
	}
}

// scanDollarQuoted moves past $tag$text$tag$, if that comes next.
func (l *Lexer) scanDollarQuoted() bool {
	n := 1
	for c := l.peek(n); c != '$'; c = l.peek(n) {
		if !l.namePart[c] || n == 1 && digitSet[c] || n > shortToken {
			return false
		}
		n++
	}
	tag := string(l.buf[l.pos : l.pos+n+1])
	l.pos += len(tag)
	if !l.seekPast(tag) {
		l.fail(unclosedQuote)
	}
	return true
}

// decode returns the value of a token that scan has accepted.
func (l *Lexer) decode(kind Kind, raw string) string {
	switch kind {
	case Quoted:
		return undouble(raw)
	case Number:
		return strings.ReplaceAll(raw, "_", "")
	case Hex, Bits:
		return strings.TrimSuffix(raw[2:], "'")
	case String:
		return l.decodeString(raw)
	}
	return raw
}

func undouble(quoted string) string {
	closing := quoted[len(quoted)-1:]
	return strings.ReplaceAll(quoted[1:len(quoted)-1], closing+closing, closing)
}

func (l *Lexer) decodeString(raw string) string {
	if raw[0] == '$' {
		tag := strings.IndexByte(raw[1:], '$') + 2
		return raw[tag : len(raw)-tag]
	}
	if quote, inside := raw[0], raw[1:len(raw)-1]; (quote == '\'' || quote == '"') && strings.IndexByte(inside, quote) < 0 && strings.IndexByte(inside, '\\') < 0 {
		return inside // most strings have nothing to decode
	}
	open := strings.IndexAny(raw, `'"`)
	prefix, quoted := strings.ToLower(raw[:open]), raw[open:]
	switch {
	case strings.HasSuffix(prefix, "q"):
		_, size := utf8.DecodeRuneInString(quoted[1:])
		return quoted[1+size : len(quoted)-1-size]
	case l.syntax.TripleQuotes && len(quoted) >= 6 && quoted[1] == quoted[0] && quoted[2] == quoted[0]:
		return unescape(quoted[3:len(quoted)-3], "", mysqlEscape)
	case prefix == "e" || l.syntax.BackslashEscapes && l.syntax.EscapeStrings:
		return unescape(quoted[1:len(quoted)-1], quoted[:1], postgresEscape)
	case l.syntax.BackslashEscapes:
		return unescape(quoted[1:len(quoted)-1], quoted[:1], mysqlEscape)
	}
	return undouble(quoted)
}

// unescape decodes the inside of a string, in which quote, if any, is doubled.
// Given the text after a backslash, escape returns the value and its length.
func unescape(s, quote string, escape func(string) (string, int)) string {
	if !strings.Contains(s, `\`) && (quote == "" || !strings.Contains(s, quote)) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' {
			value, n := escape(s[i+1:])
			b.WriteString(value)
			i += n
			continue
		}
		b.WriteByte(s[i])
		if s[i:i+1] == quote {
			i++
		}
	}
	return b.String()
}

func mysqlEscape(s string) (string, int) {
	if i := strings.IndexByte("0bnrtZ", s[0]); i >= 0 {
		return "\x00\b\n\r\t\x1a"[i : i+1], 1
	}
	if s[0] == '%' || s[0] == '_' { // these keep their backslash, for LIKE
		return `\` + s[:1], 1
	}
	return s[:1], 1
}

func postgresEscape(s string) (string, int) {
	if i := strings.IndexByte("bfnrt", s[0]); i >= 0 {
		return "\b\f\n\r\t"[i : i+1], 1
	}
	if v, n := leadingNumber(s, 8, 3); n > 0 {
		return string([]byte{byte(v)}), n
	}
	switch s[0] {
	case 'x':
		if v, n := leadingNumber(s[1:], 16, 2); n > 0 {
			return string([]byte{byte(v)}), 1 + n
		}
	case 'u':
		v, n := leadingNumber(s[1:], 16, 4)
		if rest, ok := strings.CutPrefix(s[1+n:], `\u`); ok && utf16.IsSurrogate(v) {
			low, m := leadingNumber(rest, 16, 4)
			return string(utf16.DecodeRune(v, low)), 3 + n + m
		}
		return string(v), 1 + n
	case 'U':
		v, n := leadingNumber(s[1:], 16, 8)
		return string(v), 1 + n
	}
	return s[:1], 1
}

// leadingNumber reads up to width digits, and returns their value and count.
func leadingNumber(s string, base, width int) (rune, int) {
	for n := min(width, len(s)); n > 0; n-- {
		if v, err := strconv.ParseUint(s[:n], base, 31); err == nil {
			return rune(v), n
		}
	}
	return 0, 0
}
