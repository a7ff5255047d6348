package migrate_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/internal/testserver/spannertest"
	"github.com/keyspan-go/keyspan/migrate"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// dryRun returns the object and the row of each finding, sorted.
func dryRun(t *testing.T, source *testserver.Database, choices plan.Options) (found []string, err error) {
	_, err = migrate.DryRun(t.Context(), sourceOf(source), choices, migrate.Options{RowsPerSecond: 1e6}, func(f plan.Finding) {
		row, _, _ := strings.Cut(f.Problem, ":")
		found = append(found, f.Object+" "+row)
	})
	slices.Sort(found)
	return found, err
}

// Each source has rows that its own rules would now refuse, and that Spanner's do.
func TestDryRunListsRowsThatBreakACheck(t *testing.T) {
	const rows = "INSERT INTO t VALUES (1, 1), (2, -1), (3, NULL), (4, 0);"
	for name, test := range map[string]struct {
		open   func(testing.TB) *testserver.Database
		script string
		want   []string
	}{
		"not valid": {
			testserver.Postgres, "CREATE TABLE t (id int PRIMARY KEY, n int);" + rows + "ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0) NOT VALID",
			[]string{"check t.positive row (id=2)", "check t.positive row (id=4)"},
		},
		"domain": {
			testserver.Postgres, "CREATE DOMAIN d AS int; CREATE TABLE t (id int PRIMARY KEY, n d);" + rows + "ALTER DOMAIN d ADD CONSTRAINT positive CHECK (VALUE > 0) NOT VALID",
			[]string{"check t.positive row (id=2)", "check t.positive row (id=4)"},
		},
		"turned off": {
			testserver.MariaDB, "CREATE TABLE t (id int PRIMARY KEY, n int, CONSTRAINT positive CHECK (n > 0)); SET STATEMENT check_constraint_checks = 0 FOR " + rows,
			[]string{"check t.positive row (id=2)", "check t.positive row (id=4)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := test.open(t).MustLoad(t, test.script)
			if found, err := dryRun(t, source, plan.Options{}); !slices.Equal(found, test.want) || err == nil {
				t.Errorf("got %q and %v, want %q and an error", found, err, test.want)
			}
			m := newMove(t, source, spannertest.New(t, ddl.GoogleSQL), plan.Options{})
			_, err := m.run()
			m.wantError(err, "row (id=2)")

			if found, err := dryRun(t, source, plan.Options{Exclude: []string{"t.positive"}}); len(found) > 0 || err != nil {
				t.Errorf("without the check: got %q and %v", found, err)
			}
			source.MustLoad(t, "DELETE FROM t WHERE n <= 0")
			if found, err := dryRun(t, source, plan.Options{}); len(found) > 0 || err != nil {
				t.Errorf("without the rows: got %q and %v", found, err)
			}
		})
	}
}

// A countedSource counts the reads of its catalog, and its snapshots.
type countedSource struct {
	schema.Source
	catalogs, snapshots int
}

func (s *countedSource) Schema(ctx context.Context) (*schema.Schema, error) {
	s.catalogs++
	return s.Source.Schema(ctx)
}

func (s *countedSource) Snapshot(ctx context.Context, readers int) (schema.Snapshot, error) {
	s.snapshots++
	return s.Source.Snapshot(ctx, readers)
}

func TestDryRunTestsEveryCheckInOneSnapshot(t *testing.T) {
	const (
		table = "CREATE TABLE t (id int PRIMARY KEY, n int, s varchar(9));"
		rows  = "INSERT INTO t VALUES (1, 2, 'a'), (2, -1, 'a'), (3, NULL, NULL), (4, -1, ''), (5, 1, '');"
	)
	want := []string{"check t.named row (id=4)", "check t.named row (id=5)", "check t.positive row (id=2)", "check t.positive row (id=4)"}
	for name, test := range map[string]struct {
		open   func(testing.TB) *testserver.Database
		script string
	}{
		"postgres": {testserver.Postgres, table + rows +
			"ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0) NOT VALID, ADD CONSTRAINT named CHECK (char_length(s) > 0) NOT VALID"},
		"mariadb": {testserver.MariaDB, table +
			"ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0), ADD CONSTRAINT named CHECK (char_length(s) > 0);" +
			"SET STATEMENT check_constraint_checks = 0 FOR " + rows},
	} {
		t.Run(name, func(t *testing.T) {
			src := &countedSource{Source: sourceOf(test.open(t).MustLoad(t, test.script))}
			var found []string
			_, err := migrate.DryRun(t.Context(), src, plan.Options{}, migrate.Options{}, func(f plan.Finding) {
				row, _, _ := strings.Cut(f.Problem, ":")
				found = append(found, f.Object+" "+row)
			})
			if slices.Sort(found); !slices.Equal(found, want) || err == nil {
				t.Errorf("got %q and %v, want %q and an error", found, err, want)
			}
			if src.catalogs != 1 || src.snapshots != 1 {
				t.Errorf("it read the catalog %d times and took %d snapshots, want one of each", src.catalogs, src.snapshots)
			}
		})
	}
}

func TestDryRunPassesRowsThatKeepTheirChecks(t *testing.T) {
	const script = "CREATE TABLE t (id int PRIMARY KEY, j json, e enum('a', 'b'), `a b` varchar(9) CHECK (`a b` IN ('é''?', 'a\\\\b', '😀'))) CHARSET utf8mb4;" +
		`INSERT INTO t VALUES (1, '{}', 'a', 'é''?'), (2, NULL, NULL, 'a\\b'), (3, NULL, NULL, '😀')`
	for name, open := range map[string]func(testing.TB) *testserver.Database{"mariadb": testserver.MariaDB, "mysql": testserver.MySQL} {
		t.Run(name, func(t *testing.T) {
			if found, err := dryRun(t, open(t).MustLoad(t, script), plan.Options{}); len(found) > 0 || err != nil {
				t.Errorf("got %q and %v", found, err)
			}
		})
	}
}
