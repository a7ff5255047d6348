package sqllex

import (
	"fmt"
	"strings"
)

// A Kind is a class of token.
type Kind uint8

// The kinds of token, and what each has as its Text.
const (
	EOF       Kind = iota
	Word           // a keyword or unquoted name, as written
	Quoted         // a quoted name, without its quotes
	String         // a string, without its quotes and escapes
	Number         // an unsigned number, without any underscores
	Hex            // x'1F' or 0x1F: the digits
	Bits           // b'101' or 0b101: the digits
	Symbol         // "::", or one character of punctuation
	Delimiter      // the semicolon, or what SetDelimiter put in its place
	Batch          // a line holding only the Syntax's BatchLine
)

// A Token is one word, name, constant or symbol. Comments yield none.
type Token struct {
	Text string // its value; see Kind
	Raw  string // the bytes from Start to End

	Start, End   int64 // byte offsets
	Line, Column int   // from 1; columns count characters

	Kind      Kind
	Spaced    bool // white space or a comment comes before it
	First     bool // no token comes before it on its line
	Versioned bool // it is inside a version comment, whose marks yield no tokens
}

// Is reports whether t is the given keyword, in any letter case, or the given
// symbol. A quoted name or a string is never a keyword.
func (t Token) Is(s string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && len(t.Text) == len(s) && strings.EqualFold(t.Text, s)
}

// Nesting returns 1 for an opening round or square bracket, -1 for a closing one,
// and 0 for any other token.
func (t Token) Nesting() int {
	if t.Kind == Symbol {
		switch t.Text {
		case "(", "[":
			return 1
		case ")", "]":
			return -1
		}
	}
	return 0
}

// IsName reports whether t could be a name: a Word or a Quoted.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == Quoted }

// Ends reports whether t ends a statement.
func (t Token) Ends() bool { return t.Kind.ends() }

// ends spares a loop the copy of a whole Token.
func (k Kind) ends() bool { return k == EOF || k == Delimiter || k == Batch }

// Join returns the text of tokens with one space wherever the source had white
// space or comments, and without the marks of version comments.
func Join(tokens []Token) string {
	var b strings.Builder
	for i, t := range tokens {
		if i > 0 && t.Spaced {
			b.WriteByte(' ')
		}
		b.WriteString(t.Raw)
	}
	return b.String()
}

// An Error reports text that cannot be split into tokens.
type Error struct {
	Line, Column int
	Problem      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Problem)
}
