package postgres_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/migrate/internal/sourcetest"
	"github.com/keyspan-go/keyspan/migrate/postgres"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func open(t *testing.T) (*testserver.Database, schema.Source) {
	db := testserver.Postgres(t)
	return db, postgres.New(db.DB)
}

func connect(t *testing.T, dsn string) *sql.DB {
	pool, err := sql.Open("pgx", dsn)
	testserver.Require(t, err)
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

func TestSource(t *testing.T) { sourcetest.Suite(t, open) }

func TestSchemaEqualsDump(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for _, sample := range [][]string{
		{"pagila/pagila-schema.sql", "pagila/pagila-data.sql"},
		{"chinook/Chinook_PostgreSql_SerialPKs.sql"},
		{"chinook/Chinook_PostgreSql_AutoIncrementPKs.sql"},
		{"northwind/northwind.sql"},
	} {
		t.Run(sample[0], func(t *testing.T) {
			db, src := open(t)
			sourcetest.EqualsDump(t, db.LoadSample(t, sample...), src)
		})
	}
}

// Each script is named for the oldest version that takes it.
func TestCornersEqualDump(t *testing.T) {
	for _, version := range []int{12, 15, 17, 18} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			db, src := open(t)
			if major(t, db) < version {
				t.Skip("needs a newer server; see KEYSPAN_POSTGRESQL_BIN")
			}
			script, err := os.ReadFile(fmt.Sprintf("testdata/corners%d.sql", version))
			testserver.Require(t, err)
			sourcetest.EqualsDump(t, db.MustLoad(t, string(script)), src)
			if version == 18 {
				sourcetest.EqualsDump(t, db, src, "--statistics")
				sourcetest.WantRows(t, src, "price", "[1,2)|[2024-01-01,2025-01-01)|"+sourcetest.Null, "[1,2)|[2025-01-01,)|"+sourcetest.Null)
			}
		})
	}
}

func major(t *testing.T, db *testserver.Database) (version int) {
	testserver.Require(t, db.QueryRow("SELECT current_setting('server_version_num')::int / 10000").Scan(&version))
	return version
}

// hasICU reports whether the server was built with ICU's collations.
func hasICU(t *testing.T, db *testserver.Database) (has bool) {
	testserver.Require(t, db.QueryRow("SELECT bool_or(collprovider = 'i' AND collname = 'und-x-icu') FROM pg_collation").Scan(&has))
	return has
}

// pg_dump loses the first of these, and rows may hold NULL there.
func TestHeirsKeepTheirOwnRules(t *testing.T) {
	db, src := open(t)
	parent, drop := "NOT NULL", "ALTER TABLE heir ALTER a DROP NOT NULL"
	if major(t, db) >= 18 {
		parent, drop = "NOT NULL NO INHERIT", ""
	}
	db.MustLoad(t, "CREATE TABLE parent (a int "+parent+", b int DEFAULT 1); CREATE TABLE heir () INHERITS (parent); ALTER TABLE heir ALTER b DROP DEFAULT;"+drop)
	if c := sourcetest.Scan(t, src, "heir").Columns; c[0].NotNull || c[1].Default.Kind != schema.DefaultNone {
		t.Errorf("the heir has %+v", c)
	}
}

func TestRowsOutsideTablesAreReported(t *testing.T) {
	db, src := open(t)
	db.MustLoad(t, `CREATE TABLE t (image oid); INSERT INTO t VALUES (lo_from_bytea(0, 'x'));
		CREATE EXTENSION citext; CREATE TABLE job (n int); CREATE TABLE stock (n int); INSERT INTO job VALUES (2); INSERT INTO stock VALUES (1);
		ALTER EXTENSION citext ADD TABLE job; ALTER EXTENSION citext ADD TABLE stock;
		UPDATE pg_extension SET extconfig = ARRAY['job'::regclass, 'stock'::regclass], extcondition = ARRAY['', 'WHERE n > 1'] WHERE extname = 'citext'`)
	sourcetest.EqualsDump(t, db, src, "--inserts")
	var objects []string
	for _, skipped := range sourcetest.Schema(t, src).Skipped {
		if skipped.Rows && skipped.Line == 0 {
			objects = append(objects, skipped.Object)
		}
	}
	if slices.Sort(objects); !slices.Equal(objects, []string{"job", "pg_largeobject"}) {
		t.Errorf("rows are reported in %q", objects)
	}
}

func TestOtherEncodings(t *testing.T) {
	for _, encoding := range []string{"LATIN1", "SQL_ASCII"} {
		db, _ := open(t)
		name := strings.ToLower(db.Name + encoding)
		db.MustLoad(t, "CREATE DATABASE "+name+" TEMPLATE template0 ENCODING "+encoding)
		pool := connect(t, strings.TrimSuffix(db.URL, db.Name)+name+"?client_encoding=UTF8")
		text := "a" + strings.Repeat("é", 120)
		_, err := pool.Exec("CREATE TABLE t (größe text); INSERT INTO t VALUES ('" + text + "')")
		testserver.Require(t, err)
		sourcetest.WantRows(t, postgres.New(pool), "t", text)
		sourcetest.WantColumns(t, postgres.New(pool), "t", schema.ColumnSurvey{Length: true, UUIDs: true},
			schema.ColumnStats{Column: "größe", MaxBytes: 241, MaxChars: 121, NotUUIDs: 1, NotUUID: text[:199]})
	}
}

func TestSurveysIgnoreCollations(t *testing.T) {
	const id = "0a1b2c3d-4e5f-4a6b-8c7d-9e0f1a2b3c4d"
	db, src := open(t)
	if !hasICU(t, db) {
		t.Skip("needs a server built with ICU")
	}
	db.MustLoad(t, `CREATE COLLATION loose (provider = icu, locale = 'tr-u-ks-level2', deterministic = false);
		CREATE TABLE t (u text COLLATE loose); INSERT INTO t VALUES ('`+id+`'), ('URN:UUID:`+id+`')`)
	u := []string{"u"}
	got := sourcetest.Measure(t, src, schema.Survey{
		Table: schema.Name{Name: "t"}, Columns: []schema.ColumnSurvey{{Column: "u", UUIDs: true}}, Keys: []schema.KeySurvey{{Columns: u, UUIDs: u}},
	})
	if len(got.Repeats) != 1 {
		t.Errorf("two spellings of a UUID gave %+v", got)
	}
}

func TestCellsIgnoreSettings(t *testing.T) {
	db, src := open(t)
	db.MustLoad(t, `CREATE TABLE t (id int PRIMARY KEY, b bool, r real, f float8, m money, c char(4), x bytea, d date,
			l timestamp, z timestamptz, i interval, a bytea[], n inet, s text);
		INSERT INTO t VALUES (1, true, 1.2345678, 0.1::float8 + 0.2, 1234.5, 'ü', '\x00ff', '2024-03-04',
			'2024-03-04 05:06:07.89', '2024-03-04 05:06:07+02', '1 day 2 hours', '{"\\x01",NULL}', '10.0.0.1', '');
		INSERT INTO t (id) VALUES (2)`)
	db.SetMaxOpenConns(1)
	_, err := db.Exec(`SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'German'; SET IntervalStyle = 'sql_standard';
		SET extra_float_digits = -5; SET bytea_output = 'escape'; SET client_encoding = 'LATIN1'; SET search_path = nowhere`)
	testserver.Require(t, err)
	settings := func() (all string) {
		testserver.Require(t, db.QueryRow("SELECT pg_backend_pid() || string_agg(name || setting, ',') FROM pg_settings").Scan(&all))
		return all
	}
	before := settings()
	want := []string{
		"1|true|1.2345678|0.30000000000000004|1234.50|ü|\x00\xff|2024-03-04|2024-03-04 05:06:07.89|2024-03-04 03:06:07+00|1 day 02:00:00|" + `{"\\x01",NULL}|10.0.0.1|`,
		"2" + strings.Repeat("|"+sourcetest.Null, 13),
	}
	sourcetest.WantRows(t, src, "t", want...)
	wrapped := sql.OpenDB(wrappedDriver{db})
	defer wrapped.Close()
	sourcetest.WantRows(t, postgres.New(wrapped), "t", want...)
	for _, mode := range []string{"cache_describe", "describe_exec", "exec", "simple_protocol"} {
		other := postgres.New(connect(t, db.URL+"?client_encoding=LATIN1&standard_conforming_strings=off&default_query_exec_mode="+mode))
		sourcetest.WantRows(t, other, "t", want...)
		sourcetest.WantColumns(t, other, "t", schema.ColumnSurvey{Range: true}, schema.ColumnStats{Column: "x", Min: "00ff", Max: "00ff"})
	}
	if settings() != before {
		t.Error("the pool's connection is not as it was")
	}
}

// A wrappedDriver hides pgx, as one that traces queries would.
type wrappedDriver struct{ *testserver.Database }

func (w wrappedDriver) Connect(context.Context) (driver.Conn, error) {
	type conn interface {
		driver.Conn
		driver.ExecerContext
		driver.QueryerContext
	}
	inner, err := w.Driver().Open(w.DSN)
	if err != nil {
		return nil, err
	}
	return struct{ conn }{inner.(conn)}, nil
}

func TestRowsOfFamilies(t *testing.T) {
	db, src := open(t)
	db.MustLoad(t, `CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (parent);
		INSERT INTO parent VALUES (1); INSERT INTO heir VALUES (2);
		CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF whole FOR VALUES FROM (0) TO (5); CREATE TABLE rest PARTITION OF whole DEFAULT;
		INSERT INTO whole VALUES (10), (9), (1);
		CREATE TABLE bare (); INSERT INTO bare DEFAULT VALUES`)
	sourcetest.WantRows(t, src, "parent", "1")
	sourcetest.WantRows(t, src, "heir", "2")
	sourcetest.WantRows(t, src, "whole", "1", "9", "10")
	sourcetest.WantRows(t, src, "bare", "")
}

func TestRebuiltTableIsAnError(t *testing.T) {
	db, src := open(t)
	const partitioned = "CREATE TABLE t (a int) PARTITION BY LIST (a); CREATE TABLE part PARTITION OF t FOR VALUES IN (1)"
	for _, c := range []struct{ create, change, want string }{
		{"CREATE TABLE t (a int)", "ALTER TABLE t ALTER a TYPE bigint", "rebuilt"},
		{"CREATE TABLE t (a int)", "DROP TABLE t; CREATE TABLE t AS SELECT 1 a", "rebuilt"},
		{partitioned, "TRUNCATE part", "rebuilt"},
		{partitioned, "ALTER TABLE t DETACH PARTITION part", "rebuilt"},
		{partitioned, "CREATE TABLE rest PARTITION OF t DEFAULT; ALTER TABLE t ADD b int; VACUUM t", ""},
	} {
		db.MustLoad(t, "DROP TABLE IF EXISTS t, part; "+c.create+"; INSERT INTO t VALUES (1)")
		snapshot := sourcetest.Snapshot(t, src, 1)
		db.MustLoad(t, c.change)
		if n, err := snapshot.Count(t.Context(), schema.Name{Name: "t"}); c.want != "" {
			sourcetest.WantError(t, err, c.want)
		} else if n != 1 || err != nil {
			t.Errorf("after %s, counted %d: %v", c.change, n, err)
		}
		testserver.Require(t, snapshot.Close())
	}
}

func TestRanges(t *testing.T) {
	db, src := open(t)
	text := "text"
	if hasICU(t, db) {
		text += ` COLLATE "und-x-icu"`
	}
	for _, key := range []struct{ typ, values string }{
		{"bigint", "-9223372036854775808, 9, 10, 9007199254740992, 9007199254740993, 9223372036854775807"},
		{"numeric", "-1, 0.1, 0.10000000000000000001, 9, 10, 'NaN'"},
		{"money", "-1, 0.1, 9, 1000, 1000000"},
		{text, `'', 'a', 'B', 'b', 'ä', 'Z', 'it''s', 'a\', '; DROP'`},
		{"char(3)", "'', 'a', 'a!', 'B', 'c'"},
		{"bytea", `'', '\x00', '\x0000', '\x27', '\xff'`},
		{"uuid", "md5('a'), md5('b'), md5('c'), md5('d'), md5('e')"},
		{"timestamptz", "'-infinity', '0044-03-15 BC', '2024-01-01 00:00:00.000001', '2024-01-01', 'infinity'"},
	} {
		db.MustLoad(t, `DROP TABLE IF EXISTS t; CREATE TABLE t (k `+key.typ+`, n int, PRIMARY KEY (k, n));
			INSERT INTO t SELECT k, n FROM unnest(ARRAY[`+key.values+`]::`+strings.Fields(key.typ)[0]+`[]) k, generate_series(1, 2) n`)
		t.Run(key.typ, func(t *testing.T) { sourcetest.Ranges(t, src, "t") })
	}
}

func TestMisfits(t *testing.T) {
	db, src := open(t)
	db.MustLoad(t, `CREATE TABLE t (n numeric, d date, z timestamptz, j jsonb, a int[], e date[]);
		INSERT INTO t VALUES (1.50, '9999-12-31', '0001-01-01 00:00+00', '[9223372036854775807, 0.30000000000000004, "0.12345678901234567890"]', '{}', '{2024-01-01,NULL}'),
			('NaN', '10000-01-01', '0001-01-01 00:00+01', '{"a": [0.12345678901234567890]}', '{{1}}', '{infinity}'),
			('NaN', 'infinity', NULL, '[1e400]', '[0:0]={1}', NULL)`)
	sourcetest.WantColumns(t, src, "t", schema.ColumnSurvey{Misfits: true},
		schema.ColumnStats{Column: "n", Misfits: 2, Misfit: "NaN"},
		schema.ColumnStats{Column: "d", Misfits: 2, Misfit: "10000-01-01"},
		schema.ColumnStats{Column: "z", Misfits: 1, Misfit: "0001-12-31 23:00:00+00 BC"},
		schema.ColumnStats{Column: "j", Misfits: 2, Misfit: "[1" + strings.Repeat("0", 98)},
		schema.ColumnStats{Column: "a", Misfits: 2, Misfit: "[0:0]={1}"},
		schema.ColumnStats{Column: "e", Misfits: 1, Misfit: "{infinity}"})
	sourcetest.WantColumns(t, src, "t", schema.ColumnSurvey{Range: true, Scale: true}, schema.ColumnStats{Column: "n", Min: "1.50", Max: "1.50", Scale: 1})
	if major(t, db) >= 14 {
		db.MustLoad(t, "INSERT INTO t VALUES ('Infinity')")
		sourcetest.WantColumns(t, src, "t", schema.ColumnSurvey{Misfits: true}, schema.ColumnStats{Column: "n", Misfits: 3, Misfit: "Infinity"})
	}
}
