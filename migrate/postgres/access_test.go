package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/migrate/internal/sourcetest"
	"github.com/keyspan-go/keyspan/migrate/postgres"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// reader makes an account, runs a script in which READER stands for it, and connects as it.
func reader(t *testing.T, db *testserver.Database, script string) schema.Source {
	const password = "p@ss/w:rd?#%é &"
	name := "reader_" + db.Name
	db.MustLoad(t, "CREATE ROLE "+name+" LOGIN PASSWORD '"+password+"';"+strings.ReplaceAll(script, "READER", name))
	dsn, err := postgres.DSN("postgres://" + url.UserPassword(name, password).String() + "@" + db.Server.Addr + "/" + db.Name)
	testserver.Require(t, err)
	return postgres.New(connect(t, dsn))
}

const shop = `CREATE SCHEMA shop; CREATE TABLE shop.customer (id serial PRIMARY KEY, card text); INSERT INTO shop.customer VALUES (1), (2);
	CREATE TABLE t (id int PRIMARY KEY REFERENCES shop.customer); CREATE VIEW v AS TABLE t;
	CREATE TRIGGER same BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
	ALTER TABLE shop.customer ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON shop.customer USING (id = 1); GRANT SELECT ON t TO READER;`

func TestEachGrantIsNeededAndNoOther(t *testing.T) {
	grants := []struct{ sql, without string }{
		{"GRANT USAGE ON SCHEMA shop TO READER", "permission denied for schema shop"},
		{"GRANT SELECT ON shop.customer_id_seq TO READER", "permission denied for sequence customer_id_seq"},
		{"GRANT SELECT ON shop.customer TO READER", "permission denied for table customer"},
		{"ALTER ROLE READER BYPASSRLS", "row-level security"},
	}
	for missing := range len(grants) + 1 {
		script := shop + "GRANT SELECT (id) ON shop.customer TO READER; GRANT USAGE ON shop.customer_id_seq TO READER;"
		for i, grant := range grants {
			if i != missing {
				script += grant.sql + ";"
			}
		}
		db, owner := open(t)
		src := reader(t, db, script)
		want, rows := sourcetest.Schema(t, owner), 0
		customer := want.Table(schema.Name{Schema: "shop", Name: "customer"})
		got, err := src.Schema(t.Context())
		if err == nil {
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-owner +reader:\n%s", diff)
			}
			err = sourcetest.Snapshot(t, src, 2).Rows(t.Context(), schema.Scan{Table: customer.Name, Columns: customer.Columns}, func([]schema.Cell) error {
				rows++
				return nil
			})
		}
		if missing < len(grants) {
			sourcetest.WantError(t, err, grants[missing].without)
			sourcetest.WantError(t, err, "the account needs")
		} else if err != nil || rows != 2 {
			t.Errorf("with every grant, read %d rows: %v", rows, err)
		}
	}
}

func TestAccountsLimitsAreLifted(t *testing.T) {
	db, owner := open(t)
	script := `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); GRANT SELECT ON t TO READER; ALTER ROLE READER CONNECTION LIMIT 2;
		ALTER ROLE READER SET statement_timeout = '1s'; ALTER ROLE READER SET idle_in_transaction_session_timeout = '1s';`
	if major(t, db) >= 17 {
		script += "ALTER ROLE READER SET transaction_timeout = '1s'"
	}
	src := reader(t, db, script)
	scan, snapshot := sourcetest.Scan(t, owner, "t"), sourcetest.Snapshot(t, src, 4)

	// One reader waits for a lock while the other is idle.
	tx, err := db.Begin()
	testserver.Require(t, err)
	_, err = tx.Exec("LOCK TABLE t")
	testserver.Require(t, err)
	time.AfterFunc(1200*time.Millisecond, func() { _ = tx.Rollback() })
	for range 2 {
		if rows := sourcetest.Rows(t, snapshot, scan); len(rows) != 1 {
			t.Errorf("read %q", rows)
		}
	}
}

func TestBadConnections(t *testing.T) {
	db := testserver.Postgres(t)
	closed, err := testserver.ClosedAddr()
	testserver.Require(t, err)
	wrong := strings.Replace(db.URL, testserver.Password, "hunter2", 1)
	for _, c := range []struct {
		src  schema.Source
		want string
	}{
		{postgres.New(nil), "nil"},
		{postgres.New(connect(t, wrong)), "password authentication failed"},
		{postgres.New(connect(t, db.URL+"_none")), "does not exist"},
		{postgres.New(connect(t, strings.Replace(wrong, db.Server.Addr, closed, 1))), "connection refused"},
		{postgres.New(connect(t, wrong+"?sslmode=maybe")), "sslmode is invalid"},
		{postgres.New(connect(t, "host=127.0.0.1 port="+db.Server.Port+" password=my hunter2")), "malformed"},
		{postgres.New(connect(t, "host=127.0.0.1 port=x password = hunter2")), "malformed"},
		{postgres.New(withoutNetwork(t, "postgres://u:my@hunter2@host/shop")), "malformed"},
		{postgres.New(withoutNetwork(t, "postgres://u:12/hunter2@host/shop")), "malformed"},
	} {
		for _, err := range sourcetest.Calls(t.Context(), c.src) {
			sourcetest.WantError(t, err, c.want)
		}
	}
}

// withoutNetwork opens a URL whose host is never found.
func withoutNetwork(t *testing.T, url string) *sql.DB {
	config, err := pgx.ParseConfig(url)
	testserver.Require(t, err)
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return nil, errors.New("no such host " + host) }
	pool := stdlib.OpenDB(*config)
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

func TestDSN(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://u:p%40%2F:w@[::1]:7/shop?sslmode=require": "",
		"postgresql:///shop?host=/var/run/postgresql":         "",
		"postgres:///shop?host=/run&user=app@project.iam":     "",
		"postgres://u:p@host/shop?application_name=me@home":   "",
		"postgres://u:12/a?hunter2=b@host/shop":               "percent-encode",
		"postgres://u:my@hunter2@host/shop":                   "percent-encode",
		"postgres://u:12/hunter2@host/shop":                   "percent-encode",
		"postgres://u:hunter2%@host/shop":                     "percent-encode",
		"postgres://u:hunter2/shop":                           "percent-encode",
		"postgres://host?password=hunter2@x":                  "percent-encode",
		"postgres://host/shop?password=my&hunter2":            "percent-encode",
		"postgres://u:hunter2@host/shop?sslmode=maybe":        "sslmode is invalid",
		"mysql://u:hunter2@host/shop":                         "postgres://",
	} {
		if dsn, err := postgres.DSN(url); want != "" {
			sourcetest.WantError(t, err, want)
		} else if dsn != url || err != nil {
			t.Errorf("DSN(%q) = %q, %v", url, dsn, err)
		}
	}
}
