// Package sqllex splits SQL text into tokens. It is the only code that knows how
// each database quotes names and strings and writes comments.
//
// [Tokenize] handles a statement held in memory. A [Lexer] streams a script of
// any size, and can pass over a statement without keeping its text. A [Cursor]
// walks the tokens for a parser.
package sqllex

// A Syntax is the lexical rules of one kind of SQL.
type Syntax struct {
	Backticks           bool // `name`
	Brackets            bool // [name]
	DoubleQuotedStrings bool // "text" is a string and not a name
	BackslashEscapes    bool // \' and the like work in every string
	EscapeStrings       bool // they work in E'text', and follow PostgreSQL's rules
	DollarQuotes        bool // $tag$text$tag$
	TripleQuotes        bool // '''text''', in which a lone quote stands for itself
	QQuotes             bool // q'[text]'
	HexNumbers          bool // 0x1F is bytes, and 0b101 bits
	DigitNames          bool // a name may begin with a digit
	DigitGroups         bool // 1_000 is a thousand
	HashComments        bool // # begins a comment
	DashNeedsSpace      bool // -- begins a comment only before white space
	NestedComments      bool // /* /* */ */

	// NameStart and NamePart are the characters other than letters, digits
	// and the underscore that may begin and continue an unquoted name.
	NameStart, NamePart string

	// BatchLine, alone on a line, ends a batch of statements.
	BatchLine string

	// RunsComment reports whether /*!version ... */, or /*M!version ... */ when
	// mariaDB is set, is code. The version is zero if none is written. With a
	// nil RunsComment they are all comments.
	RunsComment func(version int, mariaDB bool) bool
}

// MySQLMode holds the parts of sql_mode that change how text is split.
type MySQLMode struct {
	ANSIQuotes         bool
	NoBackslashEscapes bool
}

// MySQL returns the syntax of MySQL, MariaDB and PolarDB-X. Every version
// comment is code, except those marked 99999 or 999999, which no server runs.
// Replace RunsComment to read text as one particular server would.
func MySQL(mode MySQLMode) Syntax {
	return Syntax{
		Backticks:           true,
		DoubleQuotedStrings: !mode.ANSIQuotes,
		BackslashEscapes:    !mode.NoBackslashEscapes,
		HexNumbers:          true,
		DigitNames:          true,
		HashComments:        true,
		DashNeedsSpace:      true,
		NameStart:           "$",
		NamePart:            "$",
		RunsComment:         func(version int, _ bool) bool { return version != 99999 && version != 999999 },
	}
}

// Postgres returns PostgreSQL's syntax with standard_conforming_strings on.
func Postgres() Syntax {
	return Syntax{EscapeStrings: true, DollarQuotes: true, DigitGroups: true, NestedComments: true, NamePart: "$"}
}

// SQLServer returns the syntax of Transact-SQL as sqlcmd reads it.
func SQLServer() Syntax {
	return Syntax{Brackets: true, HexNumbers: true, NestedComments: true, NameStart: "@#", NamePart: "@#$", BatchLine: "GO"}
}

// Oracle returns Oracle's syntax as SQL*Plus reads it.
func Oracle() Syntax {
	return Syntax{QQuotes: true, NamePart: "$#", BatchLine: "/"}
}

// GoogleSQL returns the syntax of Spanner's GoogleSQL, well enough to find where
// each token ends. The r or b before a string is a Word, and a String's Text has
// only the simple escapes decoded.
func GoogleSQL() Syntax {
	return Syntax{Backticks: true, DoubleQuotedStrings: true, BackslashEscapes: true, TripleQuotes: true, HexNumbers: true, HashComments: true}
}
