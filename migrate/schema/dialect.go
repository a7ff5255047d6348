package schema

import (
	"fmt"
	"strings"

	"github.com/keyspan-go/keyspan/internal/enum"
)

// A Dialect is the kind of database a schema comes from. The zero Dialect is
// not valid: the same text means different things in each, so it must be named.
type Dialect int

// The dialects that [Read] understands.
const (
	Postgres     Dialect = iota + 1 // PostgreSQL
	MySQL                           // MySQL and MariaDB
	PolarDBXAuto                    // PolarDB-X, a database in AUTO mode
	PolarDBXDRDS                    // PolarDB-X, a database in DRDS mode
	SQLServer                       // Microsoft SQL Server
	Oracle                          // Oracle Database
)

var dialects = enum.Names[Dialect]{
	Postgres: "postgres", MySQL: "mysql", PolarDBXAuto: "polardbx-auto", PolarDBXDRDS: "polardbx-drds",
	SQLServer: "sqlserver", Oracle: "oracle",
}

// String returns postgres, mysql, polardbx-auto, polardbx-drds, sqlserver or oracle.
func (d Dialect) String() string { return dialects.String(d) }

// MarshalText implements [encoding.TextMarshaler].
func (d Dialect) MarshalText() ([]byte, error) { return dialects.Marshal(d) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Dialect) UnmarshalText(text []byte) error { return dialects.Unmarshal(d, text) }

// IsMySQL reports whether d is MySQL or speaks its SQL, as PolarDB-X does.
func (d Dialect) IsMySQL() bool { return d == MySQL || d.isPolarDBX() }

func (d Dialect) isPolarDBX() bool { return d == PolarDBXAuto || d == PolarDBXDRDS }

// Quote returns a name in d's quotes, so that it stays one name whatever it holds.
func (d Dialect) Quote(name string) string {
	open, closing := `"`, `"`
	if d.IsMySQL() {
		open, closing = "`", "`"
	} else if d == SQLServer {
		open, closing = "[", "]"
	}
	return open + strings.ReplaceAll(name, closing, closing+closing) + closing
}

// QuoteName returns n as a statement has to spell it, with its Schema if it has one.
func (d Dialect) QuoteName(n Name) string {
	if n.Schema == "" {
		return d.Quote(n.Name)
	}
	return d.Quote(n.Schema) + "." + d.Quote(n.Name)
}

func (d Dialect) check() error {
	if !dialects.Valid(d) {
		return fmt.Errorf("schema: no source dialect is named; use one of %s", strings.Join(dialects[1:], ", "))
	}
	return nil
}
