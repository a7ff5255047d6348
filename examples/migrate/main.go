// Migrate moves a PostgreSQL or MySQL database to Spanner, and proves the result.
// If it is stopped, run it again. The source must take no writes meanwhile.
//
//	go run ./examples/migrate -source postgres://user:password@host/shop -database projects/P/instances/I/databases/D
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/examples/internal/cli"
	"github.com/keyspan-go/keyspan/examples/internal/dbflag"
	"github.com/keyspan-go/keyspan/examples/internal/planflag"
	"github.com/keyspan-go/keyspan/migrate"
	"github.com/keyspan-go/keyspan/migrate/mysql"
	"github.com/keyspan-go/keyspan/migrate/postgres"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.Flags("migrate", stderr)
	url := flags.String("source", "", "the database to move, as a postgres:// or mysql:// `URL`")
	choices := planflag.Add(flags)
	flags.TextVar(&choices.Dialect, "to", ddl.GoogleSQL, "Spanner's `dialect`: googlesql or postgresql")
	database := dbflag.Add(flags)
	if err := cli.Parse(flags, args, "source", "database"); err != nil {
		return err
	}

	src, pool, err := openSource(*url)
	if err != nil {
		return err
	}
	defer pool.Close()
	p, err := migrate.NewPlan(ctx, src, *choices)
	if err != nil {
		return err
	}
	if len(p.Tables) == 0 {
		return errors.New("the source has no tables; check the database that -source names")
	}
	for _, finding := range p.Findings {
		fmt.Fprintln(stderr, finding)
	}

	db, err := database.Open(ctx, p.Dialect)
	if err != nil {
		return err
	}
	defer db.Close()
	bar := cli.NewBar(stderr)
	report, err := migrate.Run(ctx, db, p, src, migrate.Options{Progress: func(at migrate.Progress) {
		bar.Show(at.Phase.String(), at.Done, at.Total, at.Table)
	}})
	bar.End()
	if err != nil {
		return err
	}
	for _, finding := range report.Findings {
		fmt.Fprintln(stderr, finding)
	}
	return printTables(stdout, report.Tables)
}

func openSource(url string) (schema.Source, *sql.DB, error) {
	switch scheme, _, _ := strings.Cut(url, "://"); scheme {
	case "postgres", "postgresql":
		dsn, err := postgres.DSN(url)
		if err != nil {
			return nil, nil, err
		}
		pool, err := sql.Open("pgx", dsn)
		return postgres.New(pool), pool, err
	case "mysql":
		dsn, err := mysql.DSN(url)
		if err != nil {
			return nil, nil, err
		}
		pool, err := sql.Open("mysql", dsn)
		return mysql.New(pool), pool, err
	}
	return nil, nil, errors.New("no source: pass -source with a URL that starts postgres:// or mysql://")
}

func printTables(stdout io.Writer, tables []migrate.TableReport) error {
	w := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	var rows int64
	fmt.Fprintln(w, "table\tsource\tSpanner")
	for _, t := range tables {
		fmt.Fprintf(w, "%s\t%d\t%d\n", t.Name, t.SourceRows, t.Rows)
		rows += t.SourceRows
	}
	fmt.Fprintf(w, "verified: tables %d, rows %d\n", len(tables), rows)
	return w.Flush()
}
