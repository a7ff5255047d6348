package online_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keyspan-go/keyspan/migrate/online"
)

const benchClause = "MODIFY id BIGINT NOT NULL AUTO_INCREMENT"

// A tool widens the key of table t. It is a function, or a program on PATH.
type tool struct {
	name    string
	run     func(*testing.B, *db)
	floor   bool // it only shows what the server's own work costs, and loses the writes made meanwhile
	program string
	args    func(d *db, host, port string) []string
}

var keyspan = tool{name: "keyspan", run: func(b *testing.B, d *db) {
	_, err := online.Widen(b.Context(), d.cfg, "t", "id", online.Options{})
	check(b, err)
}}

// Each peer keeps the old table, as this package does.
var peers = []tool{
	{name: "pt-osc", program: "pt-online-schema-change", args: func(d *db, host, port string) []string {
		return []string{"--execute", "--no-version-check", "--recursion-method=none", "--no-drop-old-table", "--alter", benchClause,
			fmt.Sprintf("h=%s,P=%s,u=%s,p=%s,D=%s,t=t", host, port, d.cfg.User, d.cfg.Passwd, d.name)}
	}},
	{name: "gh-ost", program: "gh-ost", args: func(d *db, host, port string) []string {
		return []string{"--execute", "--allow-on-master", "--chunk-size=50000", "--host=" + host, "--port=" + port,
			"--assume-master-host=" + d.cfg.Addr, "--user=" + d.cfg.User, "--password=" + d.cfg.Passwd, "--database=" + d.name,
			"--table=t", "--alter=" + benchClause, "--serve-socket-file=socket"}
	}},
	{name: "spirit", program: "spirit", args: func(d *db, _, _ string) []string {
		return []string{"migrate", "--host=" + d.cfg.Addr, "--username=" + d.cfg.User, "--password=" + d.cfg.Passwd, "--database=" + d.name,
			"--statement=ALTER TABLE t " + benchClause, "--skip-drop-after-cutover", "--tls-mode=DISABLED"}
	}},
}

// floor is the least SQL that does a job's work on case A: it copies on two
// connections, builds the index, and beside that sums both tables. It reads no
// binlog, replays nothing and takes no lock.
func floor(rows int) tool {
	inChunks := func(d *db, size int, statement string) {
		var cut atomic.Int64
		var workers sync.WaitGroup
		for range 2 {
			s := d.session()
			workers.Go(func() {
				defer s.pool.Close()
				s.exec("SET transaction_isolation = 'READ-COMMITTED'")
				for {
					end := int(cut.Add(int64(size)))
					if end-size >= rows {
						return
					}
					s.exec(strings.ReplaceAll(statement, "CHUNK", fmt.Sprintf("WHERE id > %d AND id <= %d", end-size, end)))
				}
			})
		}
		workers.Wait()
	}
	const sum = "DO (SELECT COUNT(*) + SUM((CRC32(id) * 3 MOD 4294967291 + 1) * ((CRC32(k) * 5 + CRC32(c) * 7 + CRC32(pad) * 9) MOD 4294967291 + 1))"
	return tool{name: "floor", floor: true, run: func(_ *testing.B, d *db) {
		began := time.Now()
		d.exec("CREATE TABLE ghost LIKE t; ALTER TABLE ghost DROP KEY k, " + benchClause)
		inChunks(d, 10_000, "INSERT INTO ghost SELECT * FROM t CHUNK")
		var building sync.WaitGroup
		s := d.session()
		building.Go(func() {
			s.exec("SET innodb_ddl_buffer_size = 8388608, innodb_ddl_threads = 2, innodb_parallel_read_threads = 2; ALTER TABLE ghost ADD KEY (k)")
		})
		time.Sleep(time.Since(began) / 7) // the head start that a job gives the build
		inChunks(d, 50_000, sum+" FROM t CHUNK); "+sum+" FROM ghost CHUNK)")
		building.Wait()
		d.exec("RENAME TABLE t TO old, ghost TO t")
	}}
}

// native is the sequence that blocks writes: drop the foreign keys, widen each
// table, and add the keys again, with or without checking the rows.
func native(name string, checks int) tool {
	return tool{name: name, run: func(_ *testing.B, d *db) {
		s := d.session()
		for _, step := range []string{"ALTER TABLE @ DROP FOREIGN KEY @_parent", "", "ALTER TABLE @ MODIFY parent BIGINT NOT NULL"} {
			if step == "" {
				s.exec("ALTER TABLE t " + benchClause)
				continue
			}
			for child := range children {
				s.exec(strings.ReplaceAll(step, "@", child))
			}
		}
		s.exec("SET foreign_key_checks = ?", checks)
		for child := range children {
			s.exec(addParent(child))
		}
	}}
}

// children are those of t in the family's benchmark, with what a delete does to each.
var children = map[string]string{"c1": "CASCADE", "c2": "RESTRICT", "c3": "RESTRICT"}

func addParent(child string) string {
	return fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %[1]s_parent FOREIGN KEY (parent) REFERENCES t (id) ON DELETE %s", child, children[child])
}

func (t tool) widen(b *testing.B, d *db) {
	if t.run != nil {
		t.run(b, d)
		return
	}
	host, port, _ := strings.Cut(d.cfg.Addr, ":")
	cmd := exec.CommandContext(b.Context(), t.program, t.args(d, host, port)...)
	cmd.Dir = b.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", t.name, err, out)
	}
}

// A benchCase is a schema, a server and a load.
type benchCase struct {
	name, indexes string
	poolMiB       int
	rate          int  // writes a second
	family        bool // the rows are shared between t and its children
	others        []tool
}

// BenchmarkWiden times this package and its peers on one MySQL server with full
// durability, beside an application that keeps writing. An iteration runs each
// tool once, and begins with another tool than the last did, as the machine's
// speed drifts. Each starts from the old table that the one before it kept.
// The results are medians: of the time, and of a run's slowest write.
//
//	go test ./migrate/online -run '^$' -bench Widen -benchtime 3x -timeout 2h
//
// KEYSPAN_BENCH_ROWS sets the size, a million by default, and KEYSPAN_BENCH_TOOLS
// is a pattern that selects tools. Peers that are not on PATH are left out.
func BenchmarkWiden(b *testing.B) {
	rows, err := strconv.Atoi(cmp.Or(os.Getenv("KEYSPAN_BENCH_ROWS"), "1000000"))
	check(b, err)
	selected, err := regexp.Compile(os.Getenv("KEYSPAN_BENCH_TOOLS"))
	check(b, err)
	const one, three = "KEY (k)", "KEY (k), KEY (c), KEY (pad)"
	for _, c := range []benchCase{
		{"A", one, 2048, 200, false, append(slices.Clip(peers), floor(rows))},
		{"C", three, 2048, 200, false, peers},
		{"D", three, max(8, 128*rows/1_000_000), 200, false, peers}, // the indexes outgrow the pool
		{"Busy", one, 2048, 2000, false, peers},
		{"Family", one, 2048, 200, true, []tool{native("native", 1), native("native-unchecked", 0)}},
	} {
		b.Run(c.name, func(b *testing.B) {
			tools := []tool{keyspan}
			for _, t := range c.others {
				if _, err := exec.LookPath(t.program); (t.run != nil || err == nil) && selected.MatchString(t.name) {
					tools = append(tools, t)
				}
			}
			c.compare(b, tools, rows)
		})
	}
}

func (c benchCase) compare(b *testing.B, tools []tool, rows int) {
	server := flavors[0].private(b, "--innodb-flush-log-at-trx-commit=1", "--sync-binlog=1", "--innodb-redo-log-capacity=2G",
		fmt.Sprintf("--innodb-buffer-pool-size=%dM", c.poolMiB))
	// A new server is slower, as it has yet to touch its buffer pool and redo log.
	d := server.open(b, "")
	const fillMiB = 400
	for range c.poolMiB / fillMiB * min(1, rows/1_000_000) {
		d.session().exec(fmt.Sprintf("SET sql_log_bin = 0; CREATE TABLE warm SELECT REPEAT('x', 1048576) FROM upto(%d); DROP TABLE warm", fillMiB))
	}
	c.load(d, rows)

	times, stalls, rates := map[string][]time.Duration{}, map[string][]time.Duration{}, map[string][]int{}
	for round := 0; b.Loop(); round++ {
		for i := range tools {
			t := tools[(round+i)%len(tools)]
			took, slowest, written := c.measure(b, d, t, rows)
			c.restore(d, rows)
			times[t.name] = append(times[t.name], took.Round(time.Millisecond))
			stalls[t.name] = append(stalls[t.name], slowest.Round(time.Millisecond))
			rates[t.name] = append(rates[t.name], int(float64(written)/took.Seconds()))
		}
	}
	best := math.Inf(1)
	for i, t := range tools {
		b.Log(t.name, "took", times[t.name], "slowest write", stalls[t.name], "writes a second", rates[t.name])
		b.ReportMetric(median(times[t.name]), t.name+"-s")
		b.ReportMetric(1000*median(stalls[t.name]), t.name+"-slowest-ms")
		if i > 0 && !t.floor {
			best = min(best, median(times[t.name]))
			b.ReportMetric(best/median(times[keyspan.name]), "x-best-other")
		}
	}
	b.ReportMetric(0, "ns/op")
}

// median is in seconds.
func median(times []time.Duration) float64 {
	times = slices.Sorted(slices.Values(times))
	return (times[len(times)/2] + times[(len(times)-1)/2]).Seconds() / 2
}

// tables returns t and its children, if it has any.
func (c benchCase) tables() []string {
	if c.family {
		return append([]string{"t"}, slices.Sorted(maps.Keys(children))...)
	}
	return []string{"t"}
}

func (c benchCase) load(d *db, rows int) {
	rows /= len(c.tables())
	d.load("t", rows, c.indexes, "")
	for _, child := range c.tables()[1:] {
		d.load(child, rows, "KEY (parent)", fmt.Sprintf("1 + CRC32(-n) %% %d", rows))
		d.exec("SET foreign_key_checks = 0; " + addParent(child) + "; SET foreign_key_checks = 1")
	}
}

// restore puts back the old table that a tool has kept. A family is loaded again, as the native statements keep none.
func (c benchCase) restore(d *db, rows int) {
	unwanted, old := d.tables(), ""
	if !c.family {
		old = d.value("SELECT table_name FROM information_schema.columns WHERE table_schema = DATABASE() AND column_name = 'k' AND table_name <> 't'")
		unwanted = slices.DeleteFunc(unwanted, func(name string) bool { return name == old })
	}
	if d.exec("DROP TABLE " + strings.Join(unwanted, ", ")); c.family {
		c.load(d, rows)
		return
	}
	d.exec("RENAME TABLE " + old + " TO t; FLUSH TABLES t FOR EXPORT; UNLOCK TABLES")
}

const keyType = "SELECT data_type FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 't' AND column_name = 'id'"

// measure runs a tool once, and checks that no write was lost.
func (c benchCase) measure(b *testing.B, d *db, t tool, rows int) (took, slowest time.Duration, written int64) {
	tables := c.tables()
	rows /= len(tables)
	d.want(keyType, "int")
	d.exec("RESET BINARY LOGS AND GTIDS")
	// Whatever came before, this scan leaves the same rows in the buffer pool.
	sum := func() (total int64) {
		for _, table := range tables {
			d.want("SELECT COUNT(*) FROM "+table, fmt.Sprint(rows))
			n, _ := strconv.ParseInt(d.value("SELECT SUM(k) FROM "+table+" FORCE INDEX (PRIMARY)"), 10, 64)
			total += n
		}
		return total
	}
	before := sum()

	stop := d.writeSteadily(tables, rows, c.rate)
	began := time.Now()
	t.widen(b, d)
	took = time.Since(began)
	written, slowest = stop()

	if after := sum(); after != before+written && !t.floor {
		b.Errorf("%s kept %d of %d writes", t.name, after-before, written)
	}
	d.want(keyType, "bigint")
	return took, slowest, written
}

// load makes a table of dense keys and scattered values, with nothing left to
// flush. If parent is an expression, the table has a column with its values.
func (d *db) load(table string, rows int, indexes, parent string) {
	column := ""
	if parent != "" {
		column, parent = ", parent INT NOT NULL", ", "+parent
	}
	s := d.session()
	s.exec(fmt.Sprintf(`SET sql_log_bin = 0, innodb_ddl_buffer_size = 67108864;
		CREATE TABLE %[1]s (id INT NOT NULL AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL, c CHAR(120) NOT NULL, pad CHAR(60) NOT NULL%[4]s);
		INSERT INTO %[1]s SELECT n, CRC32(n) %% 1000000, LEFT(SHA2(n, 512), 120), LEFT(SHA2(-n, 256), 60)%[5]s FROM upto(%[2]d);
		ALTER TABLE %[1]s %[3]s; ANALYZE TABLE %[1]s; FLUSH TABLES %[1]s FOR EXPORT; UNLOCK TABLES`,
		table, rows, strings.ReplaceAll(indexes, "KEY", "ADD KEY"), column, parent))
	s.pool.Close()
}

// writeSteadily updates random rows at a rate, fifty a second from each connection,
// until the result is called. That returns how many it wrote and the slowest write.
func (d *db) writeSteadily(tables []string, rows, rate int) (stop func() (int64, time.Duration)) {
	const interval = 20 * time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	var (
		group   sync.WaitGroup
		written atomic.Int64
		slowest = make([]time.Duration, rate/50)
	)
	for i := range slowest {
		s, random := d.session(), rand.New(rand.NewPCG(uint64(i), 0))
		s.exec("DO 0") // connects
		group.Go(func() {
			defer s.pool.Close()
			for tick := time.Tick(interval); ctx.Err() == nil; <-tick {
				began := time.Now()
				update := fmt.Sprintf("UPDATE %s SET k = k + 1 WHERE id = %d", tables[random.IntN(len(tables))], 1+random.IntN(rows))
				_, err := s.pool.Exec(update)
				for isDeadlock(err) {
					_, err = s.pool.Exec(update)
				}
				if err != nil {
					d.tb.Error(err)
					return
				}
				written.Add(1)
				slowest[i] = max(slowest[i], time.Since(began))
			}
		})
	}
	return func() (int64, time.Duration) {
		cancel()
		group.Wait()
		return written.Load(), slices.Max(slowest)
	}
}
