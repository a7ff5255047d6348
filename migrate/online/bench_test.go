package online_test

import (
	"cmp"
	"context"
	"fmt"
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

// A tool widens the key of table t. Each keeps the old table.
type tool struct {
	name    string
	program string // on PATH; empty for this package and the floor
	args    func(d *db, host, port string) []string
}

var tools = []tool{
	{name: "keyspan"},
	{name: "floor"},
	{"pt-osc", "pt-online-schema-change", func(d *db, host, port string) []string {
		return []string{"--execute", "--no-version-check", "--recursion-method=none", "--no-drop-old-table", "--alter", benchClause,
			fmt.Sprintf("h=%s,P=%s,u=%s,p=%s,D=%s,t=t", host, port, d.cfg.User, d.cfg.Passwd, d.name)}
	}},
	{"gh-ost", "gh-ost", func(d *db, host, port string) []string {
		return []string{"--execute", "--allow-on-master", "--chunk-size=50000", "--host=" + host, "--port=" + port,
			"--assume-master-host=" + d.cfg.Addr, "--user=" + d.cfg.User, "--password=" + d.cfg.Passwd, "--database=" + d.name,
			"--table=t", "--alter=" + benchClause, "--serve-socket-file=socket"}
	}},
	{"spirit", "spirit", func(d *db, _, _ string) []string {
		return []string{"migrate", "--host=" + d.cfg.Addr, "--username=" + d.cfg.User, "--password=" + d.cfg.Passwd, "--database=" + d.name,
			"--statement=ALTER TABLE t " + benchClause, "--skip-drop-after-cutover", "--tls-mode=DISABLED"}
	}},
}

// floor is the least that a copy with a checksum asks of the server. It reads
// no binlog, so it would lose concurrent writes, and is no peer.
func floor(d *db, rows int, indexes string) {
	const chunk = 10_000
	inChunks := func(statement string) {
		var group sync.WaitGroup
		var next atomic.Int64
		for range 2 {
			s := d.session()
			s.exec("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
			group.Go(func() {
				for end := next.Add(chunk); end-chunk < int64(rows); end = next.Add(chunk) {
					s.exec(fmt.Sprintf("%s WHERE id > %d AND id <= %d", statement, end-chunk, end))
				}
			})
		}
		group.Wait()
	}
	d.exec("CREATE TABLE g (id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL, c CHAR(120) NOT NULL, pad CHAR(60) NOT NULL)")
	inChunks("INSERT INTO g SELECT * FROM t")
	var build sync.WaitGroup
	builder := d.session()
	build.Go(func() {
		builder.exec("SET innodb_ddl_buffer_size = 67108864; ALTER TABLE g " + strings.ReplaceAll(indexes, "KEY", "ADD KEY"))
	})
	for _, table := range []string{"t", "g"} {
		inChunks("SELECT COUNT(*), SUM(CRC32(k) ^ CRC32(c) ^ CRC32(pad) ^ id) FROM " + table)
	}
	build.Wait()
	d.exec("RENAME TABLE t TO old, g TO t")
}

func (t tool) run(b *testing.B, d *db, rows int, indexes string) {
	if t.name == "floor" {
		floor(d, rows, indexes)
		return
	}
	if t.program == "" {
		_, err := online.Run(b.Context(), d.cfg, "ALTER TABLE t "+benchClause, online.Options{})
		check(b, err)
		return
	}
	host, port, _ := strings.Cut(d.cfg.Addr, ":")
	cmd := exec.CommandContext(b.Context(), t.program, t.args(d, host, port)...)
	cmd.Dir = b.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", t.name, err, out)
	}
}

// BenchmarkWiden times this package and its peers on one MySQL server with full
// durability. An iteration runs each tool once, and begins with another tool
// than the last did, as the machine's speed drifts. The results are medians.
//
//	go test ./migrate/online -run '^$' -bench Widen -benchtime 3x -timeout 1h
//
// KEYSPAN_BENCH_ROWS sets the size, a million by default, and KEYSPAN_BENCH_TOOLS
// is a pattern that selects tools. Peers that are not on PATH are left out.
func BenchmarkWiden(b *testing.B) {
	rows, err := strconv.Atoi(cmp.Or(os.Getenv("KEYSPAN_BENCH_ROWS"), "1000000"))
	check(b, err)
	selected, err := regexp.Compile(os.Getenv("KEYSPAN_BENCH_TOOLS"))
	check(b, err)
	const one, three = "KEY (k)", "KEY (k), KEY (c), KEY (pad)"
	for _, c := range []struct {
		name, indexes string
		poolMiB       int
		writes        bool
	}{
		{"A", one, 2048, false},
		{"C", three, 2048, false},
		{"D", three, max(8, 128*rows/1_000_000), false}, // the indexes outgrow the pool
		{"Stall", one, 2048, true},
	} {
		b.Run(c.name, func(b *testing.B) {
			tools := slices.DeleteFunc(slices.Clone(tools), func(t tool) bool {
				_, err := exec.LookPath(t.program)
				return t.program != "" && err != nil || t.name == "floor" && c.writes || t.name != "keyspan" && !selected.MatchString(t.name)
			})
			server := flavors[0].private(b, "--innodb-flush-log-at-trx-commit=1", "--sync-binlog=1", "--innodb-redo-log-capacity=2G",
				fmt.Sprintf("--innodb-buffer-pool-size=%dM", c.poolMiB))
			// A new server is slower, as it has yet to touch its buffer pool and redo log.
			warm := server.open(b, "")
			warm.load(rows, one)
			warm.exec("ALTER TABLE t " + benchClause + ", ALGORITHM=COPY; DROP DATABASE " + warm.name + "; RESET BINARY LOGS AND GTIDS")
			times := map[string][]time.Duration{}
			for round := 0; b.Loop(); round++ {
				for i := range tools {
					t := tools[(round+i)%len(tools)]
					times[t.name] = append(times[t.name], t.measure(b, server, rows, c.indexes, c.writes).Round(time.Millisecond))
				}
			}
			bestPeer := math.Inf(1)
			for _, t := range tools {
				b.Log(t.name, times[t.name])
				b.ReportMetric(median(times[t.name]), t.name+"-s")
				if t.program != "" {
					bestPeer = min(bestPeer, median(times[t.name]))
					b.ReportMetric(bestPeer/median(times["keyspan"]), "x-best-peer")
				}
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// median is in seconds.
func median(times []time.Duration) float64 {
	times = slices.Sorted(slices.Values(times))
	return (times[len(times)/2] + times[(len(times)-1)/2]).Seconds() / 2
}

// measure returns the tool's time or, with writes, the longest that one of them took.
func (t tool) measure(b *testing.B, server flavor, rows int, indexes string, writes bool) time.Duration {
	d := server.open(b, "")
	d.load(rows, indexes)
	// The load leaves most rows out of the buffer pool, and this scan brings them back.
	sum, _ := strconv.ParseInt(d.value("SELECT SUM(k) FROM t FORCE INDEX (PRIMARY)"), 10, 64)
	stop := func() (int64, time.Duration) { return 0, 0 }
	if writes {
		stop = d.writeSteadily(rows)
	}
	began := time.Now()
	t.run(b, d, rows, indexes)
	took := time.Since(began)
	written, slowest := stop()
	d.want("SELECT CONCAT(COUNT(*), ' ', SUM(k)) FROM t", fmt.Sprint(rows, sum+written))
	d.want("SELECT data_type FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 't' AND column_name = 'id'", "bigint")
	d.exec("DROP DATABASE " + d.name + "; RESET BINARY LOGS AND GTIDS")
	if writes {
		return slowest
	}
	return took
}

// load makes a table of dense keys and scattered values, with nothing left to flush.
func (d *db) load(rows int, indexes string) {
	s := d.session()
	s.exec(fmt.Sprintf(`SET sql_log_bin = 0, innodb_ddl_buffer_size = 67108864;
		CREATE TABLE t (id INT NOT NULL AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL, c CHAR(120) NOT NULL, pad CHAR(60) NOT NULL);
		INSERT INTO t SELECT n, CRC32(n) %% 1000000, LEFT(SHA2(n, 512), 120), LEFT(SHA2(-n, 256), 60) FROM upto(%d);
		ALTER TABLE t %s; ANALYZE TABLE t; FLUSH TABLES t FOR EXPORT; UNLOCK TABLES`, rows, strings.ReplaceAll(indexes, "KEY", "ADD KEY")))
	s.pool.Close()
}

// writeSteadily updates 200 random rows a second from four connections, until
// the result is called. That returns how many it wrote and the slowest write.
func (d *db) writeSteadily(rows int) (stop func() (int64, time.Duration)) {
	const writers, interval = 4, 20 * time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	var (
		group   sync.WaitGroup
		written atomic.Int64
		slowest [writers]time.Duration
	)
	for i := range writers {
		s, random := d.session(), rand.New(rand.NewPCG(uint64(i), 0))
		group.Go(func() {
			for tick := time.Tick(interval); ctx.Err() == nil; <-tick {
				began, id := time.Now(), 1+random.IntN(rows)
				_, err := s.pool.Exec("UPDATE t SET k = k + 1 WHERE id = ?", id)
				for isDeadlock(err) {
					_, err = s.pool.Exec("UPDATE t SET k = k + 1 WHERE id = ?", id)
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
		return written.Load(), slices.Max(slowest[:])
	}
}
