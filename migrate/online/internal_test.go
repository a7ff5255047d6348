package online

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

var defaultSyntax = sqllex.MySQL(sqllex.MySQLMode{})

// statementForms map a script to its standard form, or to part of its error after "!".
var statementForms = map[string]string{
	"\uFEFFalter table d.t add x int;\r\n":                             "ALTER TABLE `d`.`t` add x int",
	"ALTER TABLE t LOCK=NONE, ADD `lock` INT, ALGORITHM COPY":          "ALTER TABLE `d`.`t` ADD `lock` INT",
	"ALTER TABLE t ALGORITHM=COPY":                                     "OPTIMIZE TABLE `d`.`t`",
	"ALTER TABLE t FORCE, ALGORITHM=COPY PARTITION BY KEY ()":          "ALTER TABLE `d`.`t` FORCE PARTITION BY KEY ()",
	"CREATE UNIQUE INDEX `on` ON d.t(a, b(3)) WAIT 2 LOCK = SHARED":    "ALTER TABLE `d`.`t` ADD UNIQUE INDEX `on` (a, b(3))",
	"CREATE INDEX algorithm ON t (a)":                                  "ALTER TABLE `d`.`t` ADD INDEX algorithm (a)",
	"DROP INDEX i ON t ALGORITHM=INPLACE":                              "ALTER TABLE `d`.`t` DROP INDEX i",
	"OPTIMIZE LOCAL TABLE a, `b;`":                                     "OPTIMIZE TABLE `d`.`a`;\nOPTIMIZE TABLE `d`.`b;`",
	"ALTER TABLE t COMMENT 'REFERENCES; x' -- DROP PARTITION p\n":      "ALTER TABLE `d`.`t` COMMENT 'REFERENCES; x'",
	"ALTER TABLE t ADD (x INT; DROP TABLE t":                           "!brackets",
	"ALTER IGNORE TABLE t ADD UNIQUE (a)":                              "!discards rows",
	"ALTER TABLE t":                                                    "!changes nothing",
	"ALTER TABLE (":                                                    "!names no table",
	"ALTER TABLE t RENAME u":                                           "!renaming a table",
	"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u":                  "!moves rows",
	"ALTER TABLE t ADD p INT REFERENCES u (id)":                        "!foreign key",
	"CREATE TABLE t (id INT)":                                          "!only ALTER TABLE",
	"OPTIMIZE TABLE t u":                                               "!only names",
	"OPTIMIZE TABLE " + strings.Repeat("t, ", maxTables) + "t; SELECT": "!statement 2",
}

func testServer() *server {
	return &server{cfg: &mysql.Config{DBName: "d"}, version: 8_04_00, vars: map[string]string{"lower_case_table_names": "0"}}
}

func TestStatementForms(t *testing.T) {
	for script, want := range statementForms {
		r, err := newRequest(testServer(), script, nil)
		if part, fails := strings.CutPrefix(want, "!"); fails && (err == nil || !strings.Contains(err.Error(), part)) ||
			!fails && (err != nil || r.script() != want) {
			t.Errorf("%q: got %q, %v; want %q", script, r.script(), err, want)
		}
	}
}

// FuzzStatements checks that no text panics, whether it is the caller's or in the binlog.
func FuzzStatements(f *testing.F) {
	for script := range statementForms {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		_ = testReader().handleStatement("d", script)
		missingPrivileges([]string{script}, "d")
		r, err := newRequest(testServer(), script, nil)
		if err != nil {
			return
		}
		for _, a := range r.alterations {
			_, _ = a.fates([]string{"a", "b"})
			a.counter()
			tokens, err := sqllex.Tokenize(a.withCheckNames(strings.ToUpper).sql("t", false), defaultSyntax)
			if err == nil && slices.ContainsFunc(tokens, sqllex.Token.Ends) {
				t.Errorf("%q has become several statements", a.sql("t", false))
			}
		}
	})
}

func testReader() *reader {
	j := &job{
		srv: testServer(), req: request{database: "d"}, beat: &heartbeat{id: firstID}, backlog: newBacklog(1, position{}),
		tables: []*change{{tableRecord: &tableRecord{Name: "t", Ghost: "ghost"}}},
	}
	r := &reader{job: j, preparedXA: map[string]bool{}}
	r.reset()
	return r
}

func TestOutsideStatements(t *testing.T) {
	const stops, doubts, ignored = "stops", "doubts", "ignored"
	for _, c := range [][3]string{
		{"d", "truncate t", stops},
		{"e", "TRUNCATE TABLE `d` . `t`", stops},
		{"d", "TRUNCATE ghost", stops},
		{"d", `ALTER TABLE "t" FORCE`, stops},
		{"d", "/*!40000 ALTER TABLE `t` DISABLE KEYS */", stops},
		{"d", "SET STATEMENT lock_wait_timeout=1 FOR ALTER TABLE t FORCE", stops},
		{"d", "ALTER TABLE p EXCHANGE PARTITION x WITH TABLE t", stops},
		{"d", "RENAME TABLE a TO b, t TO c", stops},
		{"d", "CREATE INDEX i ON t (a)", stops},
		{"d", "CREATE DEFINER=`a`@`%` TRIGGER g AFTER INSERT ON d.t FOR EACH ROW DO 1", stops},
		{"d", "CREATE OR REPLACE TABLE t (id INT)", stops},
		{"d", "UPDATE a, t SET t.v = 1", stops},
		{"d", "INSERT INTO `t` VALUES ('\xff')", stops},
		{"d", "ALTER TABLE IF EXISTS d.t FORCE", stops},
		{"d", "DROP INDEX i ON t", stops},
		{"d", "DROP TABLE IF EXISTS a, t", stops},
		{"d", "CREATE TABLE IF NOT EXISTS a (id INT, FOREIGN KEY (id) REFERENCES t (id))", stops},
		{"d", "SELECT f()", doubts},
		{"d", "INSERT INTO a VALUES ('\xff')", doubts},
		{"d", "XA COMMIT X'61',X'',1", doubts},
		{"e", "TRUNCATE t", ignored},
		{"d", "TRUNCATE e.t", ignored},
		{"d", "TRUNCATE T", ignored},
		{"d", "CREATE TABLE a (t INT) COMMENT 'TABLE t'", ignored},
		{"d", "CREATE TABLE a LIKE t", ignored},
		{"d", "CREATE PROCEDURE p() TRUNCATE TABLE t", ignored},
		{"d", "GRANT SELECT ON t TO a", ignored},
		{"d", "SAVEPOINT t", ignored},
		{"d", "DROP INDEX t ON a", ignored},
		{"d", "DROP TABLE t.a", ignored},
		{"d", "ALTER TABLE a DROP COLUMN IF EXISTS t", ignored},
		{"d", "CREATE TABLE IF NOT EXISTS t (id INT)", ignored},
	} {
		r, got := testReader(), ignored
		if r.handleStatement(c[0], c[1]) != nil {
			got = stops
		} else if r.backlog.doubts > 0 {
			got = doubts
		}
		if got != c[2] {
			t.Errorf("%q in %s %s the job, want %s", c[1], c[0], got, c[2])
		}
	}
}

// event returns a binlog event of zeros that ends at an offset.
func event(kind replication.EventType, end uint64) []byte {
	raw := make([]byte, 64)
	raw[4] = byte(kind)
	binary.LittleEndian.PutUint32(raw[9:], uint32(len(raw)))
	binary.LittleEndian.PutUint32(raw[13:], uint32(end))
	return raw
}

func TestPositionDoesNotWrap(t *testing.T) {
	r := testReader()
	for _, step := range []struct {
		kind      replication.EventType
		end, want uint64
	}{
		{replication.GTID_EVENT, 1064, 1000},
		{replication.XID_EVENT, 3 << 30, 1000},
		{replication.XID_EVENT, 1<<32 + 5000, 1000},
		{replication.GTID_EVENT, 1<<32 + 5064, 1000},
	} {
		if err := r.handle(t.Context(), event(step.kind, step.end)); err != nil || uint64(r.backlog.position.Offset) != step.want {
			t.Fatalf("after %+v the position is %+v, %v", step, r.backlog.position, err)
		}
	}
}

func TestEventsThatStopTheJob(t *testing.T) {
	for _, raw := range [][]byte{
		event(replication.INCIDENT_EVENT, 64), event(99, 64), event(replication.WRITE_ROWS_EVENTv2, 64),
		event(replication.TRANSACTION_PAYLOAD_EVENT, 64), event(replication.XID_EVENT, 64)[:10],
	} {
		if err := testReader().handle(t.Context(), raw); err == nil || transient(err) {
			t.Errorf("event %d gave %v", raw[4], err)
		}
	}
}

func TestBacklogIsBounded(t *testing.T) {
	b := newBacklog(1, position{})
	w := b.watch(0)
	for i := 0; b.size < maxBacklog; i++ {
		b.add(0, []key{key(fmt.Sprint(i))})
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := b.awaitRoom(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a full backlog had room: %v", err)
	}
	work := b.pending()
	b.add(0, []key{"0", "a", "b"})
	b.done(0, work.keys[0], work.version)
	if diff := cmp.Diff([]key{"0", "a", "b"}, b.pending().keys[0]); diff != "" || b.awaitRoom(t.Context()) != nil {
		t.Errorf("keys that changed during replay:\n%s", diff)
	}
	if _, complete := b.unwatch(w); complete {
		t.Error("a watch grew beyond the limit")
	}
}

func TestTableNamesFit(t *testing.T) {
	if got := tableName(12345678, roleGhost, "orders", 0); got != "tp_12345678_ogt_orders" {
		t.Error(got)
	}
	rapid.Check(t, func(t *rapid.T) {
		stem := rapid.StringOfN(rapid.RuneFrom([]rune("a_ 表é")), 0, maxName-1, math.MaxInt).Draw(t, "stem")
		a, b := tableName(firstID, roleBackup, stem+"a", checkSuffix), tableName(firstID, roleBackup, stem+"b", checkSuffix)
		if id, role := parseTableName(a); a == b || utf8.RuneCountInString(a)+checkSuffix > maxName || id != firstID || role != roleBackup {
			t.Fatalf("got %q and %q", a, b)
		}
	})
}

func TestGrants(t *testing.T) {
	for want, grants := range map[string][]string{
		"[] []": {"GRANT PROCESS, BINLOG MONITOR, REPLICATION SLAVE ON *.* TO `a`@`%`", "GRANT ALL PRIVILEGES ON `my\\_s%`.* TO `a`@`%`"},
		"[] [PROCESS REPLICATION CLIENT REPLICATION SLAVE]": {"GRANT ALL PRIVILEGES ON `my_shop`.* TO `a`@`%`", "GRANT `role`@`%` TO `a`@`%`"},
		"[DROP] []": {"GRANT ALL PRIVILEGES ON *.* TO `a`@`%`", "REVOKE DROP ON `my_shop`.* FROM `a`@`%`", "GRANT DROP ON `my_shop`.`t` TO `a`@`%`"},
	} {
		if got := fmt.Sprint(missingPrivileges(grants, "my_shop")); got != want {
			t.Errorf("%q lacks %s, want %s", grants, got, want)
		}
	}
}

func TestOldServerIsRefused(t *testing.T) {
	for _, s := range []*server{{version: 5_07_44}, {version: 10_05_29, mariaDB: true}} {
		if err := s.checkServer(t.Context(), "d"); err == nil || !strings.Contains(err.Error(), "too old") {
			t.Errorf("version %d gave %v", s.version, err)
		}
	}
}

func TestRecordFormat(t *testing.T) {
	golden, err := os.ReadFile("testdata/record-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	r, err := parseRecord(golden)
	if err != nil {
		t.Fatal(err)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, golden); err != nil || compact.String() != string(marshal(r)) {
		t.Errorf("it is saved as %s, %v", marshal(r), err)
	}
	for want, edit := range map[string][2]string{
		"upgrade":        {`"format": 1`, `"format": 2`},
		"does not name":  {"tp_41592653_ogt_orders", "orders"},
		"unexpected end": {"\n}", ""},
	} {
		if _, err := parseRecord(bytes.Replace(golden, []byte(edit[0]), []byte(edit[1]), 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q, got %v", edit[1], err)
		}
	}
}

// The application's commits queue behind a chunk's, so its first write must shorten the next one.
func TestPaceIsFullOnlyOnAnIdleServer(t *testing.T) {
	j := &job{backlog: newBacklog(1, position{})}
	want := func(when string, p pace) {
		t.Helper()
		if got := j.pace(); got != p {
			t.Errorf("%s, the pace is %+v, want %+v", when, got, p)
		}
	}
	j.backlog.busyUntil = time.Time{}
	for _, j.governor.controls = range []Controls{{MaxLag: time.Second}, {RowsPerSecond: 1e6}} {
		want("under a limit", gentlePace)
	}
	j.governor.controls = Controls{}
	want("alone", fullPace)
	j.opts.Workers = 1
	want("with one worker", pace{fullPace.round, 1, fullPace.stretch})
	j.opts.Workers = 0
	j.backlog.sawWrite()
	want("after a write", gentlePace)
}

func TestCopySize(t *testing.T) {
	id := &index{columns: []*column{{columnFeatures: columnFeatures{kind: kindInteger}}}, descending: []bool{false}}
	c := new(job).newChunker(&change{tableRecord: &tableRecord{End: "100000"}, mapping: &mapping{key: id}})
	c.rows.Store(1000)
	for _, test := range []struct {
		pace      pace
		after     key
		roundLeft time.Duration
		want      int
	}{
		{gentlePace, "0", time.Second, 1000},
		{fullPace, "", time.Second, 12_000},
		{fullPace, "0", time.Second, 12_000},
		{fullPace, "0", 3 * chunkTime, 3000},
		{fullPace, "0", -time.Second, 1000},
		{fullPace, "80000", time.Second, 5000},
		{fullPace, "99999", time.Second, 1000},
		{fullPace, "-2000000000000000000", time.Second, 12_000},
	} {
		if got := c.copySize(test.pace, test.after, test.roundLeft); got != test.want {
			t.Errorf("%+v: got %d rows", test, got)
		}
	}
	if err := c.time(12_000, func() error { return nil }); err != nil || c.size() > 4000 {
		t.Errorf("after one quick, long chunk the usual size is %d, want at most 4000; error %v", c.size(), err)
	}
}
