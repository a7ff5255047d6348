package spannerdb_test

import (
	"errors"
	"testing"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/internal/testserver/spannertest"
	"github.com/keyspan-go/keyspan/sequence"
	"github.com/keyspan-go/keyspan/spannerdb"
)

func positionOf(t *testing.T, db *spannertest.Database, name string) int64 {
	t.Helper()
	s, err := spannerdb.ReadSchema(t.Context(), db.Database)
	testserver.Require(t, err)
	states, err := spannerdb.ReadStates(t.Context(), db.Database, s.Generators)
	testserver.Require(t, err)
	for i, g := range s.Generators {
		if g.Name == name {
			return g.At(states[i]).StartCounter
		}
	}
	t.Fatalf("no generator %s", name)
	return 0
}

func restartAt(t *testing.T, d ddl.Dialect, counter int64) []string {
	return render(t, d, ddl.AlterSequence{Name: "ids", Change: ddl.Change{RestartCounter: counter}})
}

func TestApplyDDLRefusesToRewind(t *testing.T) {
	handWritten := map[ddl.Dialect][]string{
		ddl.GoogleSQL: {
			"alter sequence `ids` set options (skip_range_min = 1, skip_range_max = 9, start_with_counter = 0x64)",
			"ALTER SEQUENCE IF EXISTS IDS SET OPTIONS (start_with_counter = NULL)",
			"/* again */ ALTER TABLE s.t ALTER id ALTER IDENTITY RESTART COUNTER WITH 100",
		},
		ddl.PostgreSQL: {
			`ALTER SEQUENCE public."ids" SKIP RANGE 1 9 RESTART COUNTER 100;`,
			"ALTER SEQUENCE ids RESTART COUNTER WITH +5",
			"ALTER SEQUENCE ids RESTART COUNTER 500 RESTART COUNTER 5",
			"-- again\nalter table if exists only s.t alter id restart counter with 7",
		},
	}
	spannertest.EachDialect(t, func(t *testing.T, db *spannertest.Database) {
		start := sequence.Options{StartCounter: 100}
		table := numberTable("s.t")
		table.Columns[0] = ddl.IdentityColumn("id", start)
		table.Columns[1].Default = ddl.NextValue{Sequence: "s.clause"}
		db.MustDDL(t, render(t, db.Dialect, ddl.CreateSchema{Name: "s"}, ddl.CreateSequence{Name: "ids", Options: start},
			ddl.CreateSequence{Name: "s.clause", Options: start, Form: ddl.ClauseForm}, table)...)
		spannertest.MustQuery[int64](t, db, "INSERT INTO s.t (id) VALUES (DEFAULT), (DEFAULT)")
		restarts := func(counter int64) []string {
			change := ddl.Change{RestartCounter: counter}
			return render(t, db.Dialect, ddl.AlterSequence{Name: "s.clause", Change: change, Form: ddl.ClauseForm}, ddl.AlterIdentity{Table: "s.t", Column: "id", Change: change})
		}
		for _, statement := range append(handWritten[db.Dialect], restarts(101)...) {
			if err := spannerdb.ApplyDDL(t.Context(), db.Database, []string{statement}, spannerdb.DDLOptions{}); !errors.Is(err, spannerdb.ErrRewind) {
				t.Errorf("%s: got %v, want ErrRewind", statement, err)
			}
		}
		for counter, opts := range map[int64]spannerdb.DDLOptions{500: {}, 5: {Rewind: true}} {
			testserver.Require(t, spannerdb.ApplyDDL(t.Context(), db.Database, restarts(counter), opts))
			if a, b := positionOf(t, db, "s.clause"), positionOf(t, db, "s.t.id"); a != counter || b != counter {
				t.Errorf("positions %d and %d, want %d", a, b, counter)
			}
		}
	})
}

func TestRestartInABatch(t *testing.T) {
	db := spannertest.New(t, ddl.GoogleSQL)
	spannerdb.TreatAsProduction(t)
	sql := render(t, db.Dialect, ddl.CreateSequence{Name: "ids"}, numberTable("a"))
	sql = append(append(sql, restartAt(t, db.Dialect, 50)...), restartAt(t, db.Dialect, 40)...)
	err := spannerdb.ApplyDDL(t.Context(), db.Database, sql, spannerdb.DDLOptions{})
	if failed, ok := errors.AsType[*spannerdb.DDLError](err); !ok || failed.Applied != 3 || !errors.Is(err, spannerdb.ErrRewind) {
		t.Errorf("got %v, want the last statement refused", err)
	}
	wantError(t, spannerdb.ApplyDDL(t.Context(), db.Database, []string{"ALTER SEQUENCE other RESTART COUNTER WITH 5"}, spannerdb.DDLOptions{}), "other")
	wantError(t, spannerdb.ApplyDDL(t.Context(), db.Database, []string{"ALTER SEQUENCE ids RESTART COUNTER WITH 1e1"}, spannerdb.DDLOptions{}), "plain digits")
}

func TestRestartsTakeTurns(t *testing.T) {
	spannertest.EachDialect(t, func(t *testing.T, db *spannertest.Database) {
		createOrders(t, db, sequence.Options{})
		apply := func(on *spannerdb.Database, counter int64, rewind bool) error {
			return spannerdb.ApplyDDL(t.Context(), on, restartAt(t, db.Dialect, counter), spannerdb.DDLOptions{Rewind: rewind})
		}
		// before opens a database on which first runs between the look at the counter and the request.
		before := func(first func(send func() error) error) *spannerdb.Database {
			return intercepted(t, db, "UpdateDatabaseDdl", func(_ any, send func() error) error {
				if f := first; f != nil {
					first = nil
					if err := f(send); err != nil {
						return err
					}
				}
				return send()
			})
		}
		want := func(err, wantErr error, position int64) {
			t.Helper()
			if got := positionOf(t, db, "ids"); !errors.Is(err, wantErr) || got != position {
				t.Errorf("got %v at %d, want %v at %d", err, got, wantErr, position)
			}
		}
		rival := func(counter int64) *spannerdb.Database {
			return before(func(func() error) error { return apply(db.Database, counter, false) })
		}
		want(apply(rival(200), 100, false), spannerdb.ErrRewind, 200)
		want(apply(rival(300), 400, false), nil, 400)
		want(apply(before(func(send func() error) error { _ = send(); return errLost }), 500, false), nil, 500)
		want(apply(before(func(func() error) error { _ = apply(db.Database, 700, false); return errLost }), 600, false), spannerdb.ErrRewind, 700)

		// Back at the start, the first turn's id is spent.
		want(apply(db.Database, 200, true), nil, 200)
		want(apply(db.Database, 250, false), nil, 250)
	})
}

func TestRestartOfASequenceMadeAgain(t *testing.T) {
	spannertest.EachDialect(t, func(t *testing.T, db *spannertest.Database) {
		create := render(t, db.Dialect, ddl.CreateSequence{Name: "ids"})
		for _, counter := range []int64{500, 500, 100} {
			db.MustDDL(t, create...)
			refused := restartAt(t, db.Dialect, counter)[0] + " NONSENSE"
			if err := spannerdb.ApplyDDL(t.Context(), db.Database, []string{refused}, spannerdb.DDLOptions{}); err == nil {
				t.Errorf("applied %s", refused)
			}
			testserver.Require(t, spannerdb.ApplyDDL(t.Context(), db.Database, restartAt(t, db.Dialect, counter), spannerdb.DDLOptions{}))
			if got := positionOf(t, db, "ids"); got != counter {
				t.Errorf("position %d, want %d", got, counter)
			}
			db.MustDDL(t, "DROP SEQUENCE ids")
		}
	})
}
