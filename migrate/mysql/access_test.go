package mysql_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/migrate/internal/sourcetest"
	"github.com/keyspan-go/keyspan/migrate/mysql"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

var accounts int

// reader makes an account, runs a script in which READER stands for it and DB
// for the database, and connects as it.
func reader(t *testing.T, db *testserver.Database, script string) schema.Source {
	const password = "p@ss/w:rd?#%(é) &"
	accounts++
	name := fmt.Sprint("reader", accounts)
	db.MustLoad(t, "CREATE USER "+name+" IDENTIFIED BY '"+password+"';"+strings.NewReplacer("READER", name, "DB", db.Name).Replace(script))
	dsn, err := mysql.DSN("mysql://" + url.UserPassword(name, password).String() + "@" + db.Server.Addr + "/" + db.Name)
	testserver.Require(t, err)
	return mysql.New(connect(t, dsn))
}

const shop = `CREATE TABLE customer (id int AUTO_INCREMENT PRIMARY KEY, card text); INSERT INTO customer (id) VALUES (1);
	CREATE TABLE t (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES customer (id)); INSERT INTO t VALUES (1);
	CREATE VIEW v AS SELECT id FROM t; CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW DO 0; CREATE PROCEDURE p() DO 0;
	CREATE EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO DO 0`

func TestHiddenTablesAreAnError(t *testing.T) {
	eachServer(t, func(t *testing.T, open opener) {
		db, owner := open(t)
		db.MustLoad(t, shop)
		scan := sourcetest.Scan(t, owner, "customer")
		for _, grants := range []string{"GRANT SELECT ON t TO READER", "GRANT SELECT ON t TO READER; GRANT SELECT (id) ON customer TO READER", "GRANT INSERT, SHOW VIEW ON DB.* TO READER"} {
			src := reader(t, db, grants)
			_, err := src.Schema(t.Context())
			sourcetest.WantError(t, err, "GRANT SELECT ON `"+db.Name+"`.*")
			sourcetest.WantError(t, sourcetest.Snapshot(t, src, 2).Rows(t.Context(), scan, sourcetest.Ignore), "denied")
		}
	})
}

func TestWhatEachGrantShows(t *testing.T) {
	eachServer(t, func(t *testing.T, open opener) {
		db, owner := open(t)
		db.MustLoad(t, shop)
		want, defaultRole := sourcetest.Schema(t, owner), "SET DEFAULT ROLE READER_role TO READER"
		if has(t, db, "old_mode") {
			defaultRole = "SET DEFAULT ROLE READER_role FOR READER"
		}
		for _, c := range []struct{ grants, hidden string }{
			{"GRANT SELECT ON DB.* TO READER", "TRIGGER, EXECUTE, EVENT"},
			{"GRANT SELECT, LOCK TABLES, TRIGGER ON DB.* TO READER", "EXECUTE, EVENT"},
			{"GRANT SELECT ON *.* TO READER", "TRIGGER, EVENT"},
			{"GRANT SELECT, SHOW VIEW, TRIGGER, EXECUTE, EVENT ON `DB%`.* TO READER", ""},
			{"CREATE ROLE READER_role; GRANT SELECT, SHOW VIEW, TRIGGER, EXECUTE, EVENT ON DB.* TO READER_role; GRANT READER_role TO READER;" + defaultRole, ""},
		} {
			src := reader(t, db, c.grants)
			got := sourcetest.Schema(t, src)
			hidden := ""
			for _, skipped := range got.Skipped {
				if _, privileges, ok := strings.Cut(skipped.What, "for lack of "); ok && skipped.Definition {
					hidden = privileges
				}
			}
			seen := func(n int, privilege string) bool { return (n == 1) != strings.Contains(hidden, privilege) }
			if hidden != c.hidden || !seen(len(got.Triggers), "TRIGGER") || len(got.Routines) != 2-strings.Count(hidden, "EXECUTE")-strings.Count(hidden, "EVENT") ||
				len(got.Views) != 1 || !cmp.Equal(got.Tables, want.Tables) || !cmp.Equal(got.Generators, want.Generators) || hidden == "" && !cmp.Equal(got, want) {
				t.Errorf("%s: reports %q as hidden, want %q; -owner +reader:\n%s", c.grants, hidden, c.hidden, cmp.Diff(want, got))
			}
			snapshot := sourcetest.Snapshot(t, src, 4)
			if rows := sourcetest.Rows(t, snapshot, sourcetest.Scan(t, src, "t")); len(rows) != 1 {
				t.Errorf("%s: read %q", c.grants, rows)
			}
		}
	})
}

func TestFewConnections(t *testing.T) {
	eachServer(t, func(t *testing.T, open opener) {
		db, owner := open(t)
		db.MustLoad(t, shop)
		for limit := 1; limit <= 3; limit++ {
			src := reader(t, db, fmt.Sprint("GRANT SELECT, LOCK TABLES ON DB.* TO READER; ALTER USER READER WITH MAX_USER_CONNECTIONS ", limit))
			if rows := sourcetest.Rows(t, sourcetest.Snapshot(t, src, 4), sourcetest.Scan(t, owner, "t")); len(rows) != 1 {
				t.Errorf("with %d connections, read %q", limit, rows)
			}
		}
	})
}

func TestTimeLimitsAreLifted(t *testing.T) {
	eachServer(t, func(t *testing.T, open opener) {
		db, owner := open(t)
		db.MustLoad(t, "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, s mediumtext); INSERT INTO t (s) VALUES (REPEAT('s', 1000000));"+
			strings.Repeat("INSERT INTO t (s) SELECT s FROM t;", 5))
		limits := "max_execution_time=1000"
		if has(t, db, "old_mode") {
			limits = "max_statement_time=1&idle_transaction_timeout=1&idle_readonly_transaction_timeout=1"
		}
		scan := sourcetest.Scan(t, owner, "t")
		snapshot := sourcetest.Snapshot(t, mysql.New(connect(t, db.DSN+"?net_write_timeout=1&wait_timeout=1&"+limits)), 2)

		// One reader stalls with more rows to come than a socket holds, while the other is idle.
		stall := 2500 * time.Millisecond
		for range 2 {
			rows := 0
			err := snapshot.Rows(t.Context(), scan, func([]schema.Cell) error {
				time.Sleep(stall)
				rows, stall = rows+1, 0
				return nil
			})
			if err != nil || rows != 32 {
				t.Errorf("read %d rows: %v", rows, err)
			}
		}
	})
}

func TestBadConnections(t *testing.T) {
	eachServer(t, func(t *testing.T, open opener) {
		db, _ := open(t)
		closed, err := testserver.ClosedAddr()
		testserver.Require(t, err)
		wrong := strings.Replace(db.DSN, testserver.Password, "my@/:(hunter2", 1)
		for _, c := range []struct {
			src  schema.Source
			want string
		}{
			{mysql.New(nil), "nil"},
			{mysql.New(connect(t, wrong)), "Access denied"},
			{mysql.New(connect(t, db.DSN+"_none")), "Unknown database"},
			{mysql.New(connect(t, db.Server.DSN(""))), "no database"},
			{mysql.New(connect(t, strings.Replace(wrong, db.Server.Addr, closed, 1))), "connection refused"},
		} {
			for _, err := range sourcetest.Calls(t.Context(), c.src) {
				sourcetest.WantError(t, err, c.want)
			}
		}
	})
}

func TestDSN(t *testing.T) {
	for url, want := range map[string]string{
		"mysql://u@host/shop":                          "u@tcp(host:3306)/shop",
		"mysql://u:p%40%2F:w@[::1]:7/a%2Fb?tls=true":   "u:p@/:w@tcp([::1]:7)/a%2Fb?tls=true",
		"mysql://u:p@w@host/shop?charset=utf8mb4,utf8": "u:p@w@tcp(host:3306)/shop?charset=utf8mb4,utf8",
	} {
		if got, err := mysql.DSN(url); got != want || err != nil {
			t.Errorf("DSN(%q) = %q, %v; want %q", url, got, err, want)
		}
	}
	for url, want := range map[string]string{
		"mysql://u:hunter2@/shop":                       "mysql://user",
		"mysql://u:hunter2%@host/shop":                  "percent-encode",
		"mysql://u:12/hunter2@host/shop":                "percent-encode",
		"mysql://u:12?hunter2@host/shop":                "percent-encode",
		"u:hunter2@tcp(host)/shop":                      "mysql://user",
		"mysql://u%3Av:hunter2@host/shop":               "colon",
		"mysql://u:hunter2@host/shop?timeout=soon":      "soon",
		"mysql://u:hunter2@host/shop?tls=true;a=b":      "options",
		"mysql://u:hunter2@host/shop?strict=true":       "strict",
		"mysql://u:hunter2@host/shop?ssl-mode=REQUIRED": "tls=true",
		"mysql://u@host/shop?password=hunter2":          "before the @",
	} {
		_, err := mysql.DSN(url)
		sourcetest.WantError(t, err, want)
	}
}
