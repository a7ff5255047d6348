package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keyspan-go/keyspan/bitreverse"
	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/keys"
	"github.com/keyspan-go/keyspan/migrate/schema"
	"github.com/keyspan-go/keyspan/sequence"
)

// Suite runs the tests whose SQL every server takes. Each calls open for an empty database.
func Suite(t *testing.T, open func(*testing.T) (*testserver.Database, schema.Source)) {
	for name, test := range map[string]func(*testing.T, *testserver.Database, schema.Source){
		"groups": groups, "numbers": numbers, "uuids": uuids, "orphans": orphans, "keyless order": keylessOrder,
		"one instant": oneInstant, "small pool": smallPool, "stopping": stopping, "cancelling": cancelling, "bad scans": badScans,
	} {
		t.Run(name, func(t *testing.T) {
			db, src := open(t)
			test(t, db, src)
		})
	}
}

var tableT = schema.Name{Name: "t"}

// groups checks the server's aggregates against a summary of the keys themselves.
func groups(t *testing.T, db *testserver.Database, src schema.Source) {
	random := rand.New(rand.NewPCG(1, 2))
	ids := []int64{math.MinInt64 + 1, -1, 0, sequence.WideKey - 1, sequence.WideKey, math.MaxInt64 - 1, math.MaxInt64}
	for i := range int64(300) {
		ids = append(ids, i+1, bitreverse.Positive(i+1), random.Int64()>>random.IntN(63))
	}
	var want sequence.Summary
	values := []string{"(NULL, 1.5)", "(NULL, 99999999999999999999)"}
	for _, id := range ids {
		want.Add(id)
		values = append(values, fmt.Sprintf("(%d, %[1]d)", id))
	}
	db.MustLoad(t, "CREATE TABLE t (a bigint, b decimal(30,2)); INSERT INTO t VALUES "+strings.Join(values, ","))
	stats := Measure(t, src, schema.Survey{Table: tableT, Columns: []schema.ColumnSurvey{{Column: "a", Groups: true}, {Column: "b", Groups: true}}})
	for _, c := range stats.Columns {
		var got sequence.Summary
		for _, g := range c.Groups {
			testserver.Require(t, got.AddGroup(g))
		}
		if diff := cmp.Diff(want.Groups(), got.Groups()); diff != "" || stats.Rows != int64(len(values)) {
			t.Errorf("%s, %d rows: -want +got:\n%s", c.Column, stats.Rows, diff)
		}
	}
}

func numbers(t *testing.T, db *testserver.Database, src schema.Source) {
	db.MustLoad(t, `CREATE TABLE t (a decimal(12,4), b decimal(5), c bigint, s varchar(9));
		INSERT INTO t VALUES (-2.5, 100, NULL, 'größe'), (10.125, 9, NULL, 'abcdef'), (NULL, 20, NULL, NULL)`)
	WantColumns(t, src, "t", schema.ColumnSurvey{Nulls: true, Range: true, Scale: true, Misfits: true},
		schema.ColumnStats{Column: "a", Nulls: 1, Min: "-2.5000", Max: "10.1250", Scale: 3},
		schema.ColumnStats{Column: "b", Min: "9", Max: "100"},
		schema.ColumnStats{Column: "c", Nulls: 3})
	WantColumns(t, src, "t", schema.ColumnSurvey{Length: true, Range: true},
		schema.ColumnStats{Column: "s", Min: "abcdef", Max: "größe", MaxBytes: 7, MaxChars: 6})
}

// uuids checks the server's idea of a UUID against that of package keys.
func uuids(t *testing.T, db *testserver.Database, src schema.Source) {
	const id = "0a1b2c3d-4e5f-4a6b-8c7d-9e0f1a2b3c4d"
	bare := strings.ReplaceAll(id, "-", "")
	want := schema.ColumnStats{Column: "u", NotUUID: "!"}
	var values []string
	for _, text := range []string{id, strings.ToUpper(id), bare, "{" + id + "}", "{" + bare + "}", "URN:uuid:" + id, "{urn:uuid:" + id + "}",
		"urn:uuid:" + bare, "1" + id[1:], id + "\n", id[1:], "g" + id[1:], "{" + id, "(" + id + ")", "!"} {
		if canonical, err := keys.CanonicalUUID(text); err != nil {
			want.NotUUIDs++
		} else if canonical != text {
			want.Respelled++
		}
		values = append(values, "('"+text+"')")
	}
	db.MustLoad(t, "CREATE TABLE t (u varchar(60)); INSERT INTO t VALUES (NULL), (NULL), "+strings.Join(values, ","))
	got := Measure(t, src, schema.Survey{
		Table: tableT, Columns: []schema.ColumnSurvey{{Column: "u", UUIDs: true}},
		Keys: []schema.KeySurvey{{Columns: []string{"u"}}, {Columns: []string{"u"}, UUIDs: []string{"u"}}},
	})
	repeat := schema.Repeat{Columns: []string{"u"}, UUIDs: []string{"u"}, Values: 1, Example: []string{strings.ToUpper(id)}}
	if diff := cmp.Diff(schema.TableStats{Table: tableT, Rows: 17, Columns: []schema.ColumnStats{want}, Repeats: []schema.Repeat{repeat}}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func orphans(t *testing.T, db *testserver.Database, src schema.Source) {
	db.MustLoad(t, `CREATE TABLE p (n int, s varchar(5), PRIMARY KEY (n, s)); INSERT INTO p VALUES (1, 'a');
		CREATE TABLE t (n int, s varchar(5)); INSERT INTO t VALUES (1, 'a'), (1, 'a '), (1, 'A'), (2, 'a'), (3, NULL)`)
	columns, parent := []string{"n", "s"}, schema.Name{Name: "p"}
	got := Measure(t, src, schema.Survey{Table: tableT, References: []schema.ForeignKey{{Columns: columns, RefTable: parent, RefColumns: columns}}})
	if diff := cmp.Diff([]schema.Orphans{{Columns: columns, RefTable: parent, Rows: 3, Example: []string{"1", "A"}}}, got.Orphans); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// keylessOrder checks that the order depends on the values alone, even those that sort as equal.
func keylessOrder(t *testing.T, db *testserver.Database, src schema.Source) {
	long := strings.Repeat("x", 20_000)
	values := []string{"('a', '')", "('A', '')", "('a ', '')", "('', 'a')", "(NULL, 'a')", "('a', NULL)", "('a', '')", "('" + long + "1', '')", "('" + long + "2', '')"}
	db.MustLoad(t, "CREATE TABLE t (a text, b text); INSERT INTO t VALUES "+strings.Join(values, ","))
	slices.Reverse(values)
	db.MustLoad(t, "CREATE TABLE u (a text, b text); INSERT INTO u VALUES "+strings.Join(values, ","))
	snapshot := Snapshot(t, src, 1)
	if a, b := Rows(t, snapshot, Scan(t, src, "t")), Rows(t, snapshot, Scan(t, src, "u")); len(a) != len(values) || !slices.Equal(a, b) {
		t.Errorf("the same rows came as %.9q and as %.9q", a, b)
	}
}

// oneInstant holds four readers open at once while a writer commits without pause.
func oneInstant(t *testing.T, db *testserver.Database, src schema.Source) {
	const readers = 4
	db.MustLoad(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)")
	scan := Scan(t, src, "t")
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for ctx.Err() == nil {
			_, _ = db.Exec("UPDATE t SET n = n + 1")
		}
	})
	for range 10 {
		snapshot := Snapshot(t, src, readers)
		var seen []string
		var nest func([]schema.Cell) error // each level keeps its reader busy
		nest = func(row []schema.Cell) error {
			if seen = append(seen, row[1].Text); len(seen) == readers {
				return nil
			}
			return snapshot.Rows(ctx, scan, nest)
		}
		testserver.Require(t, errors.Join(snapshot.Rows(ctx, scan, nest), snapshot.Close()))
		if len(slices.Compact(slices.Clone(seen))) != 1 {
			t.Fatalf("the readers saw %v", seen)
		}
	}
}

func smallPool(t *testing.T, db *testserver.Database, src schema.Source) {
	db.MustLoad(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	for size := 1; size <= 4; size++ {
		db.SetMaxOpenConns(size)
		snapshot := Snapshot(t, src, 8)
		if n, err := snapshot.Count(t.Context(), tableT); n != 1 || errors.Join(err, snapshot.Close()) != nil || db.Stats().InUse != 0 {
			t.Errorf("a pool of %d: counted %d, %v, with %d connections kept", size, n, err, db.Stats().InUse)
		}
	}
}

// stopping checks that a scan that is given up leaves the pool fit for writing.
func stopping(t *testing.T, db *testserver.Database, src schema.Source) {
	db.MustLoad(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
	db.SetMaxOpenConns(1)
	scan, enough := Scan(t, src, "t"), errors.New("enough")
	snapshot := Snapshot(t, src, 1)
	if err := snapshot.Rows(t.Context(), scan, func([]schema.Cell) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("Rows gave %v", err)
	}
	testserver.Require(t, snapshot.Close())
	_, err := db.ExecContext(t.Context(), "INSERT INTO t VALUES (3)")
	testserver.Require(t, err)
}

// cancelling checks that every call says so when its context ends, before it or during it.
func cancelling(t *testing.T, db *testserver.Database, src schema.Source) {
	db.MustLoad(t, `CREATE TABLE d (n int); INSERT INTO d VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
		CREATE TABLE t (id int PRIMARY KEY, s text); INSERT INTO t SELECT a.n * 100 + b.n * 10 + c.n, REPEAT('s', 1000) FROM d a, d b, d c`)
	scan := Scan(t, src, "t")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	snapshot := Snapshot(t, src, 1)
	errs := []error{snapshot.Rows(ctx, scan, func([]schema.Cell) error {
		cancel()
		time.Sleep(time.Millisecond)
		return nil
	})}
	snapshot = Snapshot(t, src, 1)
	for range 10 { // a call may or may not get as far as the driver
		_, countErr := snapshot.Count(ctx, tableT)
		_, splitErr := snapshot.Split(ctx, scan, 1)
		errs = append(errs, countErr, splitErr, snapshot.Rows(ctx, scan, Ignore))
	}
	for i, err := range append(errs, Calls(ctx, src)...) {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("call %d gave %v after the context ended", i, err)
		}
	}
}

func badScans(t *testing.T, db *testserver.Database, src schema.Source) {
	db.MustLoad(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	scan, snapshot := Scan(t, src, "t"), Snapshot(t, src, 0)
	WantError(t, snapshot.Rows(t.Context(), scan, nil), "nil")
	_, err := snapshot.Count(t.Context(), schema.Name{Name: "no\"such`table; --"})
	WantError(t, err, "exist")
	testserver.Require(t, snapshot.Close())
	WantError(t, snapshot.Rows(t.Context(), scan, Ignore), "closed")
}
