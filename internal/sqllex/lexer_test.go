package sqllex

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

var (
	mysql    = MySQL(MySQLMode{})
	syntaxes = []Syntax{Postgres(), mysql, MySQL(MySQLMode{true, true}), SQLServer(), Oracle(), GoogleSQL()}
)

// brief writes each token as a letter for its kind and its text.
func brief(tokens []Token) string {
	var parts []string
	for _, t := range tokens {
		parts = append(parts, fmt.Sprintf("%c:%s", "EWQSNHBPDG"[t.Kind], t.Text))
	}
	return strings.Join(parts, " ")
}

var tokenCases = []struct {
	syntax    Syntax
	src, want string
}{
	{mysql, "a.`b``c` \"d\"\"e\" 'f\\'\\n\\%'", "W:a P:. Q:b`c S:d\"e S:f'\n\\%"},
	{MySQL(MySQLMode{true, true}), `"a" 'b\' c`, `Q:a S:b\ W:c`},
	{mysql, "2019old 1e5 1.5e-3 .5 t.1a 0x1F 0xZ x'0a' b'10' 0b11", "W:2019old N:1e5 N:1.5e-3 N:.5 W:t P:. W:1a H:1F W:0xZ H:0a B:10 B:11"},
	{mysql, "CREATE\u00a0あ°\u30002\u00a0", "W:CREATE W:あ° N:2"},
	{mysql, "1--2 -- c\n# c\n/* /* */ 3;", "N:1 P:- P:- N:2 N:3 D:;"},
	{mysql, "/*!50100 a '*/' */ /*M!100100 b*/ /*! c */ /*M!999999\\- it's off */ /*+ hint */", "W:a S:*/ W:b W:c"},
	{mysql, "_utf8mb4'é' N'x' 名前", "W:_utf8mb4 S:é S:x W:名前"},
	{Postgres(), `'a\' E'\x41\101\u00e9\ud83d\ude00\'' a$b$ $1 $$'$$ $x$ $$ $x$ a::b`, `S:a\ S:AAé😀' W:a$b$ P:$ N:1 S:' S: $$  W:a P::: W:b`},
	{Postgres(), "/* a /* b */ c */ d --e\r\n\u00a0f", "W:d W:f"},
	{Postgres(), "1_000 1_0.2_5e1_0 1e-1_0 1__0 1_ 1._5", "N:1000 N:10.25e10 N:1e-10 N:1 W:__0 N:1 W:_ N:1. W:_5"},
	{mysql, "1_000", "W:1_000"},
	{SQLServer(), "[a]]b] @v #t go\nGO 2 -- c\r\ngone\n go", "Q:a]b W:@v W:#t W:go G:GO 2  W:gone G:go"},
	{Oracle(), "q'[it's]' nq'!a!' a$# 1\n/ 2\n /\n", "S:it's S:a W:a$# N:1 P:/ N:2 G:/"},
	{GoogleSQL(), `'''it's''' """a\"""" '' r'x'`, `S:it's S:a" S: W:r S:x`},
}

func TestTokenize(t *testing.T) {
	for _, c := range tokenCases {
		tokens, err := Tokenize(c.src, c.syntax)
		if got := brief(tokens); err != nil || got != c.want {
			t.Errorf("Tokenize(%q) = %q, %v; want %q", c.src, got, err, c.want)
		}
	}
}

func TestPositions(t *testing.T) {
	got, err := Tokenize("é/*!50100 a*/\n  'b'", mysql)
	want := []Token{
		{Kind: Word, Text: "é", Raw: "é", End: 2, Line: 1, Column: 1, First: true},
		{Kind: Word, Text: "a", Raw: "a", Start: 11, End: 12, Line: 1, Column: 11, Spaced: true, Versioned: true},
		{Kind: String, Text: "b", Raw: "'b'", Start: 17, End: 20, Line: 2, Column: 3, Spaced: true, First: true},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if joined := Join(got); joined != "é a 'b'" {
		t.Errorf("Join = %q", joined)
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		syntax    Syntax
		src, want string
	}{
		{mysql, "a\n 'b\\'", "line 2, column 2: the text ends before this quote"},
		{mysql, "a /*!50100 b", "line 1, column 3: the text ends inside this comment"},
		{Postgres(), "/* /* */", "line 1, column 1: the text ends inside this comment"},
		{Postgres(), "$a$ $b$", "line 1, column 1: the text ends before this quote"},
		{Oracle(), "q'", "line 1, column 1: the text ends before this quote"},
		{SQLServer(), "C\x00R\x00", "line 1, column 2: a NUL byte"},
		{SQLServer(), "[caf\xe9]", "not valid UTF-8"},
	} {
		if _, err := Tokenize(c.src, c.syntax); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Tokenize(%q): %v; want %q", c.src, err, c.want)
		}
	}
}

func drain(l *Lexer) (tokens []Token, err error) {
	for {
		t, err := l.Next()
		if err != nil || t.Kind == EOF {
			return tokens, err
		}
		tokens = append(tokens, t)
	}
}

func TestDelimiter(t *testing.T) {
	l := FromString("a$b; END$$ '$$'$$", mysql)
	l.SetDelimiter("$$")
	tokens, err := drain(l)
	if got, want := brief(tokens), "W:a$b P:; W:END D:$$ S:$$ D:$$"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestHugeTokens(t *testing.T) {
	src := "x ('" + strings.Repeat("é\\'\n", MaxToken/4) + "');\nnext"
	l := New(strings.NewReader(src), mysql)
	if end, err := l.Skip(0, nil); err != nil || end.Kind != Delimiter || cap(l.buf) != bufferSize {
		t.Fatalf("Skip = %v, %v with a buffer of %d", end, err, cap(l.buf))
	}
	if next, err := l.Next(); err != nil || next.Line != MaxToken/4+2 || next.Start != int64(len(src)-4) {
		t.Errorf("Next = %v, %v", next, err)
	}
	if _, err := drain(New(strings.NewReader(src), mysql)); err == nil || !strings.Contains(err.Error(), "column 4: a name or constant is longer") {
		t.Errorf("Next: %v", err)
	}
}

func TestReaderErrorIsKept(t *testing.T) {
	l := New(io.MultiReader(strings.NewReader("a 'b"), iotest.ErrReader(io.ErrUnexpectedEOF)), mysql)
	if _, err := drain(l); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
}

// FuzzLexer holds three ways of reading to one answer: from memory, through a tiny
// buffer a byte at a time, and by skipping.
func FuzzLexer(f *testing.F) {
	for _, c := range tokenCases {
		for i := range syntaxes {
			f.Add(c.src, uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, src string, which uint8) {
		syntax := syntaxes[int(which)%len(syntaxes)]
		trickle := func() *Lexer {
			return newLexer(input{r: iotest.OneByteReader(strings.NewReader(src)), buf: make([]byte, 0, 2)}, syntax)
		}
		want, wantErr := drain(FromString(src, syntax))
		got, err := drain(trickle())
		if fmt.Sprint(got, err) != fmt.Sprint(want, wantErr) {
			t.Fatalf("streamed %v, %v; want %v, %v", got, err, want, wantErr)
		}
		skippers := []*Lexer{trickle(), FromString(src, syntax)}
		for _, token := range want {
			if token.Raw != src[token.Start:token.End] || token.Line != 1+strings.Count(src[:token.Start], "\n") {
				t.Fatalf("%+v is misplaced", token)
			}
			if !token.Ends() {
				continue
			}
			for _, skipper := range skippers {
				if end, err := skipper.Skip(0, nil); err != nil || end.Start != token.Start || end.Column != token.Column {
					t.Fatalf("Skip = %+v, %v; want %+v", end, err, token)
				}
			}
		}
	})
}
