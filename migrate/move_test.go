package migrate_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/spanner"
	"github.com/google/go-cmp/cmp"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/internal/testserver/spannertest"
	"github.com/keyspan-go/keyspan/migrate"
	"github.com/keyspan-go/keyspan/migrate/mysql"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/postgres"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// A move is a source, a Spanner database and the plan between them.
type move struct {
	testing.TB
	source *testserver.Database
	src    schema.Source
	db     *spannertest.Database
	plan   *plan.Plan
}

func sourceOf(source *testserver.Database) schema.Source {
	if strings.HasPrefix(source.URL, "mysql") {
		return mysql.New(source.DB)
	}
	return postgres.New(source.DB)
}

func newMove(tb testing.TB, source *testserver.Database, db *spannertest.Database, choices plan.Options) *move {
	tb.Helper()
	m := &move{TB: tb, source: source, src: sourceOf(source), db: db}
	m.replan(choices)
	return m
}

// postgresMove plans a script's move to a new GoogleSQL database.
func postgresMove(tb testing.TB, script string) *move {
	tb.Helper()
	return newMove(tb, testserver.Postgres(tb).MustLoad(tb, script), spannertest.New(tb, ddl.GoogleSQL), plan.Options{})
}

// eachMove runs test on a move of source to each dialect.
func eachMove(t *testing.T, source *testserver.Database, choices plan.Options, test func(*move)) {
	t.Helper()
	spannertest.EachDialect(t, func(t *testing.T, db *spannertest.Database) { test(newMove(t, source, db, choices)) })
}

func (m *move) replan(choices plan.Options) {
	m.Helper()
	var err error
	choices.Dialect = m.db.Dialect
	m.plan, err = migrate.NewPlan(m.Context(), m.src, choices)
	m.must(err)
}

func (m *move) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *move) create() error {
	return migrate.Create(m.Context(), m.db.Database, m.plan, migrate.Options{})
}

func (m *move) copy() error {
	return migrate.Copy(m.Context(), m.db.Database, m.plan, m.src, migrate.Options{})
}

func (m *move) verify() error {
	_, err := migrate.Verify(m.Context(), m.db.Database, m.plan, m.src, migrate.Options{})
	return err
}

func (m *move) run() (*migrate.Report, error) {
	return migrate.Run(m.Context(), m.db.Database, m.plan, m.src, migrate.Options{})
}

func (m *move) mustRun() *migrate.Report {
	m.Helper()
	report, err := m.run()
	m.must(err)
	return report
}

// exec runs DML in Spanner.
func (m *move) exec(statements ...string) {
	m.Helper()
	for _, statement := range statements {
		spannertest.MustQuery[int64](m, m.db, statement)
	}
}

// rows returns a query's rows as Spanner sent them, each with | between its values.
func (m *move) rows(query string) []string {
	m.Helper()
	var rows []string
	m.must(m.db.Client.Single().Query(m.Context(), spanner.NewStatement(query)).Do(func(row *spanner.Row) error {
		values := make([]string, row.Size())
		for i := range values {
			values[i] = fmt.Sprint(row.ColumnValue(i).AsInterface())
		}
		rows = append(rows, strings.Join(values, "|"))
		return nil
	}))
	return rows
}

func (m *move) wantRows(query string, want ...string) {
	m.Helper()
	if diff := cmp.Diff(want, m.rows(query)); diff != "" {
		m.Errorf("%s: -want +got:\n%s", query, diff)
	}
}

func (m *move) wantError(err error, texts ...string) {
	m.Helper()
	if err == nil || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
		m.Fatalf("got %v, want an error with %q", err, texts)
	}
}

func (m *move) wantShortfall(err error, texts ...string) {
	m.Helper()
	if _, ok := errors.AsType[*plan.FindingsError](err); !ok {
		m.Fatalf("got %v, want a plan.FindingsError", err)
	}
	m.wantError(err, texts...)
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
}

func longOnly(tb testing.TB) {
	if os.Getenv("KEYSPAN_LONG") == "" {
		tb.Skip("slow; set KEYSPAN_LONG=1")
	}
}
