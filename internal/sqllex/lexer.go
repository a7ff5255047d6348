package sqllex

import (
	"io"
	"strings"
	"unicode/utf8"
)

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	digits  = "0123456789"
)

var (
	digitSet = setOf(digits)
	blankSet = setOf(" \t\f\v")
	lineSet  = allBut("\r\n")
)

// A Lexer reads tokens from a stream in constant memory. After an error, every
// call returns that error.
type Lexer struct {
	// OnComment, if set, is called with each comment of up to 512 bytes that
	// runs to the end of its line. The slice is valid only during the call.
	OnComment func(text []byte)

	// DoubtsVersion, if set, makes an error of a version comment that would be code.
	DoubtsVersion func(version int) bool

	// IgnoreLines makes the lexer pass over whole lines, whatever they hold, and
	// give OnComment those that begin like a comment, until that unsets it.
	IgnoreLines bool

	// OnIgnored, if set, is given the start of each other line that IgnoreLines passes over.
	OnIgnored func(start []byte)

	// InBody lets Skip pass over semicolons, which is faster for a caller that
	// would only go on after each. It may still return some.
	InBody bool

	input
	syntax     Syntax
	delimiter  string
	nameStart  byteSet
	namePart   byteSet
	surelyName byteSet // namePart, less the bytes that may begin a delimiter or a space
	classes    [256]class

	source string      // the whole text, if it is in memory; tokens share its bytes
	recent [128]string // see intern

	hasReturns bool // source holds a carriage return

	spaced, first bool     // what lies between the previous token and the next
	afterName     bool     // the previous token was a name
	endsHere      bool     // see EndStatement
	versioned     bool     // inside a version comment
	versionPos    position // where that began
}

// New returns a Lexer that reads UTF-8 text from r.
func New(r io.Reader, syntax Syntax) *Lexer {
	return newLexer(input{r: r, buf: make([]byte, 0, bufferSize)}, syntax)
}

// FromString returns a Lexer that reads src.
func FromString(src string, syntax Syntax) *Lexer {
	l := newLexer(input{buf: []byte(src)}, syntax)
	l.source, l.hasReturns = src, strings.Contains(src, "\r")
	return l
}

func newLexer(in input, syntax Syntax) *Lexer {
	in.countedPos = position{1, 1}
	l := &Lexer{input: in, delimiter: ";", first: true}
	l.SetSyntax(syntax)
	return l
}

// Tokenize returns the tokens of src, without the EOF that ends them.
func Tokenize(src string, syntax Syntax) ([]Token, error) {
	l := FromString(src, syntax)
	var tokens []Token
	for {
		t, err := l.Next()
		if err != nil {
			return nil, err
		}
		if t.Kind == EOF {
			return tokens, nil
		}
		tokens = append(tokens, t)
	}
}

// SetSyntax changes the rules for the text that has not been read yet.
func (l *Lexer) SetSyntax(syntax Syntax) {
	l.syntax = syntax
	l.nameStart = setOf(letters + syntax.NameStart)
	l.namePart = setOf(letters + digits + syntax.NamePart)
	for c := utf8.RuneSelf; c < len(l.namePart); c++ {
		l.nameStart[c], l.namePart[c] = true, true
	}
	l.surelyName = l.namePart
	for _, s := range append([]string{l.delimiter}, oddSpaces...) {
		l.surelyName[s[0]] = false
	}
	l.classify()
}

// SetDelimiter makes s end statements in place of the semicolon, as the MySQL
// client's DELIMITER command does. An empty s restores the semicolon.
func (l *Lexer) SetDelimiter(s string) {
	if l.delimiter = s; s == "" {
		l.delimiter = ";"
	}
	l.SetSyntax(l.syntax)
}

// AtLineStart reports whether no token has been read on the current line.
func (l *Lexer) AtLineStart() bool { return l.first }

// EndStatement makes the next token an empty one of kind Batch. It is for
// OnComment, since migration tools divide a file with comments.
func (l *Lexer) EndStatement() { l.endsHere = true }

// Next returns the next token, and a token of kind EOF at the end. An error is
// an [*Error], or comes from the reader.
func (l *Lexer) Next() (t Token, err error) {
	if l.read(&t); l.err != nil {
		return Token{}, l.err
	}
	return t, nil
}

// Read is Next for a caller that has a place for the token.
func (l *Lexer) Read(t *Token) error {
	l.read(t)
	return l.err
}

// read moves past the next token, and describes it in t.
func (l *Lexer) read(t *Token) {
	l.skipSpace()
	l.keep = true
	l.describe(t, l.scan())
	l.keep = false
	if l.afterName && !utf8.ValidString(t.Text) {
		l.fail("a name is not valid UTF-8; save the text as UTF-8, and unpack it if it is compressed")
	}
}

// token returns the token that scan has just moved past.
func (l *Lexer) token(kind Kind) (t Token) {
	l.describe(&t, kind)
	return t
}

func (l *Lexer) describe(t *Token, kind Kind) {
	if l.err != nil || !l.checkSize() {
		return
	}
	at := l.tokenPos()
	t.Kind, t.Line, t.Column = kind, at.line, at.column
	t.Start, t.End = l.base+int64(l.start), l.base+int64(l.pos)
	t.Spaced, t.First, t.Versioned = l.spaced, l.first, l.versioned
	if l.source != "" {
		t.Raw = l.source[l.start:l.pos]
	} else {
		t.Raw = l.intern(l.buf[l.start:l.pos])
	}
	t.Text = l.decode(kind, t.Raw)
	l.spaced, l.first, l.afterName = false, false, kind == Word || kind == Quoted
}

// intern spares an allocation for text seen lately, such as the first words of
// each of a million INSERT statements.
func (l *Lexer) intern(text []byte) string {
	n := len(text)
	if n == 0 || n > shortToken {
		return string(text)
	}
	slot := &l.recent[(n+3*int(text[0])+7*int(text[n/2])+11*int(text[n-1]))%len(l.recent)]
	if *slot != string(text) {
		*slot = string(text)
	}
	return *slot
}

// scan moves past the token that begins at l.start.
func (l *Lexer) scan() Kind {
	if l.endsHere {
		l.endsHere = false
		return Batch
	}
	if l.err != nil || !l.more() {
		if l.versioned {
			l.failAt(l.versionPos, "the text ends inside this comment")
		}
		return EOF
	}
	c := l.buf[l.pos]
	switch {
	case c == l.delimiter[0] && l.hasPrefix(l.delimiter):
		l.pos += len(l.delimiter)
		return Delimiter
	case l.first && l.atBatchLine():
		l.pos += len(l.syntax.BatchLine)
		l.span(&batchTail)
		return Batch
	case c == '\'' || c == '"' && l.syntax.DoubleQuotedStrings:
		if l.syntax.TripleQuotes && l.peek(1) == c && l.peek(2) == c {
			l.scanTripleQuoted(c)
		} else {
			l.scanQuoted(c, l.syntax.BackslashEscapes)
		}
		return String
	case c == '"' || c == '`' && l.syntax.Backticks:
		l.scanQuoted(c, false)
		return Quoted
	case c == '[' && l.syntax.Brackets:
		l.scanQuoted(']', false)
		return Quoted
	case l.nameStart[c]:
		if kind, ok := l.scanPrefixed(c); ok {
			return kind
		}
		l.pos++
		l.scanWord()
		return Word
	case digitSet[c] || c == '.' && digitSet[l.peek(1)] && (l.spaced || !l.afterName):
		return l.scanNumber()
	case c == '$' && l.syntax.DollarQuotes && l.scanDollarQuoted():
		return String
	case c == ':' && l.peek(1) == ':':
		l.pos++
	case c == 0:
		l.fail("a NUL byte; this is a binary or compressed file, or UTF-16 without a byte order mark")
	}
	l.pos++
	return Symbol
}

// scanWord moves to the end of an unquoted name.
func (l *Lexer) scanWord() {
	for l.span(&l.surelyName); l.continuesName(); l.span(&l.surelyName) {
		l.pos++
	}
}

// continuesName reports whether the next byte is part of a name. A delimiter ends
// a word that it touches, as in END$$.
func (l *Lexer) continuesName() bool {
	return l.namePart[l.peek(0)] && !l.hasPrefix(l.delimiter) && l.oddSpace() == 0
}

var hexSet, bitSet = setOf(digits + "abcdefABCDEF"), setOf("01")

func (l *Lexer) scanNumber() Kind {
	kind, whole := Number, true
	switch radix := l.peek(1); {
	case l.syntax.HexNumbers && l.peek(0) == '0' && radix == 'x':
		l.pos += 2
		l.span(&hexSet)
		kind = Hex
	case l.syntax.HexNumbers && l.peek(0) == '0' && radix == 'b' && bitSet[l.peek(2)]:
		l.pos += 2
		l.span(&bitSet)
		kind = Bits
	default:
		l.scanDigits()
		if l.peek(0) == '.' {
			l.pos++
			l.scanDigits()
			whole = false
		}
		if c := l.peek(1); l.peek(0)|0x20 == 'e' && (digitSet[c] || (c == '+' || c == '-') && digitSet[l.peek(2)]) {
			if l.pos++; !digitSet[c] {
				l.pos++
			}
			l.scanDigits()
			whole = false
		}
	}
	if whole && l.syntax.DigitNames && l.continuesName() {
		l.scanWord()
		return Word
	}
	return kind
}

// scanDigits moves past any digits, and the underscores that may stand between them.
func (l *Lexer) scanDigits() {
	for digitSet[l.peek(0)] {
		if l.span(&digitSet); l.syntax.DigitGroups && l.peek(0) == '_' && digitSet[l.peek(1)] {
			l.pos++
		}
	}
}

// batchTail is what may follow GO on its line: a repeat count.
var batchTail = setOf(digits + " \t;")

func (l *Lexer) atBatchLine() bool {
	word := l.syntax.BatchLine
	n := len(word)
	if n == 0 || !l.need(n) || !strings.EqualFold(string(l.buf[l.pos:l.pos+n]), word) {
		return false
	}
	tail := &blankSet
	if l.nameStart[word[0]] && !l.namePart[l.peek(n)] {
		tail = &batchTail
	}
	for n < shortToken && tail[l.peek(n)] {
		n++
	}
	c := l.peek(n)
	return c == 0 || !lineSet[c] || c == '-' && l.peek(n+1) == '-' || c == '/' && l.peek(n+1) == '*'
}
