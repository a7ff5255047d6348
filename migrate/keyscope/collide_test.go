package keyscope_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/keyspan-go/keyspan/migrate/keyscope"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

func summary(r keyscope.Report) string {
	s := r.Outcome.String()
	for _, c := range r.Collisions {
		s += fmt.Sprint("; ", strings.TrimSuffix(c.Outcome.String(), "-collide"), " ", c.Rows)
	}
	if r.Unplaced != nil {
		s += fmt.Sprint("; unplaced ", r.Unplaced)
	}
	return s
}

func TestCollisions(t *testing.T) {
	const (
		local  = "CREATE TABLE t (a int, b int, c int, UNIQUE (a)) PARTITION BY KEY (b) PARTITIONS 16"
		merged = "merged"
		leaves = `CREATE TABLE t (a int, b int) PARTITION BY LIST (b); CREATE TABLE t1 PARTITION OF t (UNIQUE (a)) FOR VALUES IN (1, 2);
			CREATE TABLE t2 PARTITION OF t DEFAULT;`
	)
	text := func(column string) string { return "CREATE TABLE t (a " + column + ", UNIQUE (a))" }
	for _, c := range []struct {
		name        string
		dialect     schema.Dialect
		sql, layout string
		rows        [][]any
		want        string
	}{
		{"no rows", auto, local, "SINGLE", nil, "safe"},
		{"broadcast", auto, local, "BROADCAST", [][]any{{1, 1}, {2, 1}, {"1", 2}}, "will-collide; will [0 2]"},
		{"downstream", auto, local, merged, [][]any{{1}, {1}, {2}, {2}, {1}}, "will-collide; will [0 1 4]; will [2 3]"},
		{"NULL clashes with nothing", auto, local, merged, [][]any{{nil}, {nil}}, "safe"},
		{"new hashes part", auto, local, "PARTITION BY KEY (b) PARTITIONS 16", [][]any{{1, 99}, {1, 100}}, "safe"},
		{"new hashes meet", auto, local, "PARTITION BY KEY (b) PARTITIONS 16", [][]any{{1, 101}, {1, 200}}, "will-collide; will [0 1]"},
		{"old hashes may have been split", auto, local, "", [][]any{{1, 99}, {1, 100}}, "may-collide; may [0 1]"},
		{"equal inputs meet anyway", auto, local, "", [][]any{{1, 99}, {1, 100}, {1, 99}}, "will-collide; will [0 2]; may [0 1 2]"},
		{"a known level parts rows", auto, local,
			"PARTITION BY LIST (b) SUBPARTITION BY KEY (c) (PARTITION x VALUES IN (1), PARTITION y VALUES IN (2))",
			[][]any{{1, 1, 1}, {1, 2, 1}, {1, 2, 2}}, "may-collide; may [1 2]"},
		{"no partition", auto, local, "PARTITION BY LIST (b) (PARTITION x VALUES IN (1))", [][]any{{1, 1}, {1, 2}}, "will-not-fit; unplaced [1]"},
		{"a global key needs no routing", auto, "CREATE TABLE t (a int, b int, UNIQUE GLOBAL INDEX g (a) PARTITION BY KEY (a)) PARTITION BY KEY (b)", "",
			[][]any{{1, 1}, {1, 2}}, "will-collide; will [0 1]"},
		{"an automatic global index stays", auto, "CREATE TABLE t (a int, b int, UNIQUE (a))", "PARTITION BY KEY (b) PARTITIONS 16",
			[][]any{{1, 99}, {1, 100}}, "will-collide; will [0 1]"},
		{"generated ids", auto, "CREATE TABLE t (a int AUTO_INCREMENT PRIMARY KEY)", "SINGLE", [][]any{{}, {}, {nil}, {nil}}, "safe"},
		{"a generated partition column", auto, "CREATE TABLE t (a int, b int AUTO_INCREMENT, KEY (b), UNIQUE (a))  PARTITION BY KEY (b)", "",
			[][]any{{1}, {1}}, "may-collide; may [0 1]"},
		{"general_ci", auto, text("varchar(9)"), "SINGLE", [][]any{{"José"}, {"JOSE "}, {"😀"}, {"🍣"}, {"北京"}}, "will-collide; will [0 1]; will [2 3]"},
		{"binary pads with zeros", auto, text("binary(4)"), "SINGLE", [][]any{{"a"}, {"a "}, {"a\x00"}}, "will-collide; will [0 2]"},
		{"varbinary does not", auto, text("varbinary(4)"), "SINGLE", [][]any{{"a"}, {"a\x00"}}, "safe"},
		{"a second's fraction is rounded or cut", schema.MySQL, text("datetime"), merged,
			[][]any{{"2025-01-01 00:00:00.1"}, {"2025-01-01 00:00:00.9"}}, "may-collide; may [1]"},
		{"bin pads", auto, text("varchar(9) COLLATE utf8mb4_bin"), "SINGLE", [][]any{{"a"}, {"A"}, {"a "}}, "will-collide; will [0 2]"},
		{"0900 does not pad", auto, text("varchar(9) COLLATE utf8mb4_0900_ai_ci"), "SINGLE", [][]any{{"ß"}, {"SS"}, {"ss "}}, "will-collide; will [0 1]"},
		{"unknown collation", auto, text("varchar(9) COLLATE utf8mb4_tr_0900_ai_ci"), "SINGLE", [][]any{{"i"}, {"I"}, {"j"}}, "may-collide; may [0 1]; may [0 1 2]"},
		{"unknown letters", auto, text("varchar(9) COLLATE gbk_chinese_ci"), "SINGLE", [][]any{{"b"}, {"北"}}, "may-collide; may [1]"},
		{"unknown default", schema.MySQL, text("varchar(9)"), merged, [][]any{{"a"}, {"A"}, {"b"}, {"b "}}, "will-collide; will [0 1]; may [2 3]"},
		{"prefix", auto, "CREATE TABLE t (a varchar(9), UNIQUE (a(2)))", "SINGLE", [][]any{{"北京市"}, {"北京区"}, {"北海"}}, "will-collide; will [0 1]"},
		{"columns do not run together", auto, "CREATE TABLE t (a text, b text, UNIQUE (a(9), b(9)))", "SINGLE", [][]any{{"ab", "c"}, {"a", "bc"}}, "safe"},
		{"spellings of a number", auto, text("decimal(9, 2)"), "SINGLE", [][]any{{"1.50"}, {1.5}, {15}}, "will-collide; will [0 1]"},
		{"a key of one partition", postgres, leaves, "", [][]any{{1, 1}, {1, 3}, {1, 4}, {1, 2}}, "will-collide; will [0 3]"},
		{"that key downstream", postgres, leaves, merged, [][]any{{1, 1}, {1, 3}}, "will-collide; will [0 1]"},
		{"NULLS NOT DISTINCT", postgres, "CREATE TABLE t (a int, UNIQUE NULLS NOT DISTINCT (a))", merged, [][]any{{nil}, {nil}, {0}}, "will-collide; will [0 1]"},
		{"PostgreSQL text", postgres, text("text"), merged, [][]any{{"a"}, {"A"}, {"a "}, {"á"}}, "safe"},
		{"UUID", postgres, text("uuid"), merged, [][]any{{"0A1B2C3D-4E5F-4A6B-8C7D-9E0F1A2B3C4D"}, {"0a1b2c3d4e5f4a6b8c7d9e0f1a2b3c4d"}}, "will-collide; will [0 1]"},
		{"expression", postgres, "CREATE TABLE t (a text); CREATE UNIQUE INDEX ON t (lower(a))", merged, [][]any{{"a"}, {"A"}}, "may-collide; may [0 1]"},
		{"partial", postgres, "CREATE TABLE t (a int); CREATE UNIQUE INDEX ON t (a) WHERE a > 0", merged, [][]any{{1}, {1}, {2}}, "may-collide; may [0 1]"},
		{"unknown type", postgres, text("inet"), merged, [][]any{{"::1"}, {"0::1"}}, "may-collide; may [0 1]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := layoutOf(t, c.dialect, c.sql, keyscope.Options{})
			if c.layout == merged {
				l = l.Merged()
			} else if c.layout != "" {
				var err error
				if l, err = l.Alter(c.layout); err != nil {
					t.Fatal(err)
				}
			}
			var rows []keyscope.Row
			for _, values := range c.rows {
				rows = append(rows, rowOf(values...))
			}
			if r := collisions(t, l, rows); summary(r) != c.want {
				t.Errorf("got %s, want %s\n%+v", summary(r), c.want, r)
			}
		})
	}
}

// Whatever the layout, rows that it stores differ in the downstream key, and
// hiding its routing never turns a collision into "safe" or the reverse.
func TestPropertiesOfAnyLayout(t *testing.T) {
	clauses := rapid.SampledFrom([]string{
		"KEY (b) PARTITIONS 3", "HASH (b, c) PARTITIONS 2", "KEY (c, a) PARTITIONS 5",
		"LIST (b) SUBPARTITION BY KEY (c) SUBPARTITIONS 2 (PARTITION x VALUES IN (0, NULL), PARTITION y VALUES IN (DEFAULT))",
	})
	row := rapid.Custom(func(t *rapid.T) keyscope.Row {
		return rowOf(rapid.IntRange(0, 2).Draw(t, "a"), rapid.SampledFrom([]any{nil, 0, 1, 2}).Draw(t, "b"),
			rapid.SampledFrom([]any{nil, "x", "X", "y"}).Draw(t, "c"))
	})
	rapid.Check(t, func(t *rapid.T) {
		sql := "CREATE TABLE t (a int PRIMARY KEY, b int, c char(1)) PARTITION BY " + clauses.Draw(t, "clause")
		rows := rapid.SliceOfN(row, 2, 4).Draw(t, "rows")
		known := layoutOf(t, auto, sql, keyscope.Options{NeverSplit: true})
		downstream := classify(t, auto, sql)[0].Downstream.Columns

		want, stored, copied := keyscope.Safe, map[string]bool{}, map[string]bool{}
		for _, r := range rows {
			partition, err := known.Route(r)
			if err != nil {
				t.Fatal(err)
			}
			var key []any
			for _, name := range downstream {
				key = append(key, r[name])
			}
			switch slot := fmt.Sprint(partition, " ", r["a"]); {
			case stored[slot]:
				want = keyscope.WillCollide
			case copied[fmt.Sprintf("%#v", key)]:
				t.Fatalf("%v repeats downstream", key)
			default:
				stored[slot], copied[fmt.Sprintf("%#v", key)] = true, true
			}
		}
		if got := collisions(t, known, rows).Outcome; got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
		if got := collisions(t, layoutOf(t, auto, sql, keyscope.Options{}), rows).Outcome; got != want && got != keyscope.MayCollide {
			t.Fatalf("with unknown routing got %v, though the truth is %v", got, want)
		}
	})
}

// No schema or row may cause a panic, and a row can never be stored twice.
func FuzzCollisions(f *testing.F) {
	for _, column := range []string{"tinyint unsigned", "decimal(9, 2)", "float", "date", "timestamp(3)", "varchar(9)", "varbinary(9)", "json"} {
		for _, clause := range []string{"KEY (a) PARTITIONS 3", "LIST (a) (PARTITION p VALUES IN (1, '2024-01-01'))",
			"RANGE (YEAR(a)) SUBPARTITION BY HASH (a) SUBPARTITIONS 2 (PARTITION p VALUES LESS THAN (TO_DAYS('2024-01-01')))"} {
			f.Add(column, clause, "1")
			f.Add(column, clause, "2024-01-01 00:00:00.5+08")
		}
	}
	f.Fuzz(func(t *testing.T, column, clause, text string) {
		s, err := schema.Read(strings.NewReader("CREATE TABLE t (a "+column+", UNIQUE k (a)) PARTITION BY "+clause), auto)
		if err != nil || len(s.Tables) != 1 {
			return
		}
		tables, err := keyscope.Classify(s)
		if err != nil {
			t.Fatal(err)
		}
		l, err := keyscope.NewLayout(s, tables[0].Name, keyscope.Options{NeverSplit: true, TimeZone: beijing})
		if err != nil || len(tables[0].Keys) != 1 {
			return
		}
		if r, err := l.Collisions([]keyscope.Row{rowOf(text), rowOf(text)}); err == nil && r.Outcome == keyscope.Safe {
			t.Errorf("%q can be stored twice", text)
		}
	})
}

func BenchmarkCollisions(b *testing.B) {
	const byCity = "CREATE TABLE t (a bigint PRIMARY KEY, b varchar(20)) PARTITION BY KEY (b) PARTITIONS 16"
	for _, c := range []struct {
		name    string
		dialect schema.Dialect
		sql     func(n int) string
		row     func(i, n int) keyscope.Row
	}{
		{"integers", auto, func(int) string { return byCity },
			func(i, n int) keyscope.Row { return rowOf(i%(n-100), fmt.Sprint("city", i%977)) }},
		{"all-repeat", auto, func(int) string { return byCity },
			func(i, _ int) keyscope.Row { return rowOf(i/2, fmt.Sprint("city", i%977)) }},
		{"text", schema.MySQL, func(int) string { return "CREATE TABLE t (a varchar(80) COLLATE utf8mb4_0900_ai_ci PRIMARY KEY)" },
			func(i, _ int) keyscope.Row { return rowOf(fmt.Sprintf("user.%d@example.com", i)) }},
		{"dates-as-text", auto, func(int) string {
			return "CREATE TABLE t (a decimal(20) PRIMARY KEY, b datetime) PARTITION BY HASH (TO_DAYS(b)) PARTITIONS 256"
		}, func(i, _ int) keyscope.Row {
			return rowOf(fmt.Sprint(i), fmt.Sprintf("2025-%02d-%02d 10:00:00", 1+i%12, 1+i%28))
		}},
		{"keyed-partitions", postgres, func(n int) string {
			var sql strings.Builder
			for i := range n / 1000 {
				fmt.Fprintf(&sql, "CREATE TABLE t%d PARTITION OF t (PRIMARY KEY (a)) FOR VALUES IN (%[1]d);", i)
			}
			return "CREATE TABLE t (a int, b int) PARTITION BY LIST (b);" + sql.String()
		}, func(i, _ int) keyscope.Row { return rowOf(i%1000, i/1000) }},
	} {
		for _, n := range []int{10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				l := layoutOf(b, c.dialect, c.sql(n), keyscope.Options{NeverSplit: true})
				rows := make([]keyscope.Row, n)
				for i := range rows {
					rows[i] = c.row(i, n)
				}
				b.ReportAllocs()
				for b.Loop() {
					collisions(b, l, rows)
				}
			})
		}
	}
}
