package keyscope_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/keyspan-go/keyspan/migrate/keyscope"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// where routes a row whose columns a, b and c hold values, and returns "?" for unknown and "-" for nowhere.
func where(t *testing.T, l *keyscope.Layout, values ...any) string {
	t.Helper()
	partition, err := l.Route(rowOf(values...))
	switch {
	case errors.Is(err, keyscope.ErrUnknownPartition):
		return "?"
	case errors.Is(err, keyscope.ErrNoPartition):
		return "-"
	case err != nil:
		t.Fatal(err)
	}
	return partition
}

func rowOf(values ...any) keyscope.Row {
	row := keyscope.Row{}
	for i, v := range values {
		row[string(rune('a'+i))] = v
	}
	return row
}

var beijing = time.FixedZone("+08:00", 8*60*60)

const (
	threeColumns = "a bigint unsigned, b datetime, c varchar(128)"
	early, late  = "2012-12-12 11:11:11", "2014-12-12 11:11:11"
)

// The answers are those that PolarDB-X 2.4.2 records in its own test suite.
func TestRecordedPartitions(t *testing.T) {
	type answers map[string][][]any
	for _, c := range []struct {
		columns, clause string
		want            answers
	}{
		{"a varchar(128)", "HASH (a) PARTITIONS 16", answers{"p3": {{"A"}}, "p13": {{"B"}}}},
		{"a varchar(128)", "KEY (a) PARTITIONS 16", answers{"p3": {{"A"}}, "p13": {{"B"}}}},
		{"a varchar(64) COLLATE utf8mb4_general_ci", "KEY (a) PARTITIONS 8", answers{"p3": {{"abc"}, {"abc "}}}},
		{"a varchar(64) COLLATE utf8_general_ci", "KEY (a) PARTITIONS 8", answers{"p3": {{"abc"}, {"ABC"}}}},
		{"a varchar(64) COLLATE utf8_bin", "KEY (a) PARTITIONS 8", answers{"p2": {{"abc"}}, "p6": {{"ABC"}}}},
		{"a int", "KEY (a) PARTITIONS 16", answers{"p3": {{99}}, "p6": {{100}}, "p10": {{401}}}},
		{"a bigint", "HASH (a) PARTITIONS 16", answers{
			"p16": {{1111}, {1234}}, "p12": {{1233}, {"10001001244"}}, "p1": {{1244}, {"10001001233"}, {"10001001234"}}, "p6": {{"10001001111"}}}},
		{"a bigint unsigned", "HASH (a) PARTITIONS 4", answers{"p3": {{0}}}},
		{"a bigint unsigned", "HASH (a) PARTITIONS 8", answers{"p1": {{uint64(math.MaxInt64) + 2}}}},
		{threeColumns, "HASH (a, b, c) PARTITIONS 16", answers{
			"p8": {{100, early, "A"}, {102, early, "A"}}, "p16": {{101, early, "A"}}, "p9": {{200, late, "B"}, {201, late, "B"}, {202, late, "B"}}}},
		{threeColumns, "KEY (a, b, c) PARTITIONS 16", answers{
			"p16": {{100, early, "A"}}, "p8": {{102, early, "A"}}, "p3": {{101, early, "A"}, {200, late, "B"}, {201, late, "B"}}}},
		{"a varchar(128), b timestamp, c bigint unsigned", "KEY (a, b, c) PARTITIONS 64", answers{
			"p24": {{nil, nil, nil}, {nil, "2020-12-12 00:00:00", 10000}}}},
		{"a varchar(128), b timestamp, c bigint unsigned", "HASH (a, b, c) PARTITIONS 64", answers{
			"p47": {{nil, nil, nil}}, "p9": {{nil, "2020-12-12 00:00:00", 10000}}}},
		{"a timestamp", "KEY (a) PARTITIONS 8", answers{"p2": {{"1999-12-31 20:00:00"}}, "p7": {{"1999-12-31 20:00:00Z"}}}},
		{"a timestamp", "HASH (UNIX_TIMESTAMP(a)) PARTITIONS 8", answers{
			"p1": {{"2024-10-01 11:00:00"}, {"2024-10-01T12:00:00+09:00"}}, "p2": {{"2024-10-01 12:00:00"}},
			"p3": {{"1999-12-31 20:00:00+00"}}, "p6": {{"2024-10-01 12:00:00-05:00"}, {"1999-12-31 20:00:00"}}}},
		{"a datetime", "HASH (MONTH(a)) PARTITIONS 3", answers{"p1": {{"2021-09-12 18:00:01"}}}},
		{"a date", "HASH (TO_WEEKS(a)) PARTITIONS 8", answers{
			"p8": {{"2021-12-25"}}, "p4": {{"2021-12-26"}, {"2022-01-01"}}, "p7": {{"2022-01-02"}, {"2022-01-08"}}}},
		{threeColumns, `RANGE COLUMNS (a, b, c) (PARTITION p0 VALUES LESS THAN (100, '2012-12-12 11:11:11', 'abc'),
			PARTITION p1 VALUES LESS THAN (200, '2012-12-11 11:11:11', 'abc'), PARTITION p2 VALUES LESS THAN (300, '2012-12-11 11:11:11', 'abc'))`,
			answers{"p0": {{100, early, "A"}}, "p1": {{101, early, "A"}}, "p2": {{200, late, "B"}}}},
		{"a varchar(128) CHARACTER SET utf8", `RANGE COLUMNS (a) (PARTITION p0 VALUES LESS THAN (0xE4B896E7958C),
			PARTITION p1 VALUES LESS THAN ('世界人民'), PARTITION p2 VALUES LESS THAN MAXVALUE)`, answers{"p1": {{"世界"}}, "p2": {{"世界人民"}}}},
	} {
		sql := fmt.Sprintf("CREATE TABLE t (%s) PARTITION BY %s", c.columns, c.clause)
		l := layoutOf(t, auto, sql, keyscope.Options{NeverSplit: true, TimeZone: beijing})
		for want, rows := range c.want {
			for _, values := range rows {
				if got := where(t, l, values...); got != want {
					t.Errorf("%s: %v goes to %s, want %s", sql, values, got, want)
				}
			}
		}
	}
}

// A partition that holds one hash alone pins all 64 bits of a recorded answer.
func TestRecordedHashes(t *testing.T) {
	for _, c := range []struct {
		columns string
		values  []any
		hash    int64
	}{
		{"c", []any{nil, nil, "A"}, -6301204508261176706},
		{"c", []any{nil, nil, "B"}, 5644686251539320610},
		{"a", []any{100}, 8273138365905483981},
		{"a", []any{101}, -6627188659413746981},
		{"a", []any{102}, -77186888605717507},
		{"a", []any{202}, -6627188659413746981},
		{"b", []any{nil, early}, 5519846415197951056},
		{"b", []any{nil, time.Date(2014, 12, 12, 11, 11, 11, 0, beijing)}, 886354672744048346},
		{"a, b, c", []any{100, early, "A"}, -84305945870013729},
		{"a, b, c", []any{101, early, "A"}, 8368428506638561721},
		{"a, b, c", []any{200, late, "B"}, 1024589809683604276},
	} {
		l := layoutOf(t, auto, fmt.Sprintf(`CREATE TABLE t (%s) PARTITION BY HASH (%s) PARTITIONS 3 (PARTITION below VALUES LESS THAN (%d),
			PARTITION exact VALUES LESS THAN (%d), PARTITION above VALUES LESS THAN (9223372036854775807))`,
			threeColumns, c.columns, c.hash, c.hash+1), keyscope.Options{})
		if got := where(t, l, c.values...); got != "exact" {
			t.Errorf("the hash of %v is %s %d", c.values, got, c.hash)
		}
	}
}

func TestRoute(t *testing.T) {
	const twoRanges = "(PARTITION lo VALUES LESS THAN (%s), PARTITION hi VALUES LESS THAN (MAXVALUE))"
	ranges := func(column, expr, bound string) string {
		return fmt.Sprintf("(a %s) PARTITION BY RANGE %s "+twoRanges, column, expr, bound)
	}
	for _, c := range []struct {
		dialect schema.Dialect
		table   string
		values  []any
		want    string
	}{
		{auto, "(a int) SINGLE", []any{1}, ""},
		{auto, "(a int PRIMARY KEY)", []any{1}, "?"},
		{auto, "(a int) PARTITION BY KEY (a)", []any{1}, "?"},
		{auto, "(a decimal(9, 2)) PARTITION BY KEY (a) PARTITIONS 1", []any{1}, "p1"},
		{auto, "(a decimal(9, 2)) PARTITION BY KEY (a) PARTITIONS 4", []any{1}, "?"},
		{auto, "(a datetime(3)) PARTITION BY KEY (a) PARTITIONS 4", []any{early}, "?"},
		{auto, "(a char(9) COLLATE utf8mb4_unicode_ci) PARTITION BY KEY (a) PARTITIONS 4", []any{"A"}, "?"},
		{auto, "(a int, b decimal(9, 2)) PARTITION BY KEY (a, b) PARTITIONS 16", []any{99, 1}, "p3"},
		{auto, "(a int AUTO_INCREMENT PRIMARY KEY) PARTITION BY KEY (a) PARTITIONS 4", nil, "?"},
		{auto, "(a char(9)) PARTITION BY HASH (SUBSTR(a, -4)) PARTITIONS 4", []any{"A"}, "?"},
		{auto, "(a int, b int) PARTITION BY CO_HASH (a, b) PARTITIONS 4", []any{1, 1}, "?"},
		{schema.PolarDBXDRDS, "(a int) DBPARTITION BY HASH (a)", []any{1}, "?"},
		{schema.MySQL, "(a int) PARTITION BY KEY (a) PARTITIONS 4", []any{1}, "?"},
		{auto, ranges("timestamp", "(YEAR(a))", "2013"), []any{early}, "?"},
		{auto, ranges("date", "(TO_DAYS(a))", "TO_DAYS('2012-12-12')"), []any{early}, "hi"},
		{auto, ranges("date", "(TO_DAYS(a))", "735215"), []any{early}, "lo"},
		{auto, ranges("date", "(TO_DAYS(a))", "735215"), []any{"0000-00-00"}, "?"},
		{auto, ranges("int", "(a)", "2 + 2"), []any{1}, "?"},
		{auto, ranges("decimal(9, 2)", "COLUMNS (a)", "1.5"), []any{"1.495"}, "hi"},
		{auto, ranges("char(9) COLLATE utf8mb4_0900_ai_ci", "COLUMNS (a)", "'m'"), []any{"Zoo"}, "hi"},
		{auto, ranges("char(9) COLLATE utf8mb4_0900_ai_ci", "COLUMNS (a)", "'m'"), []any{"_"}, "?"},
		{auto, ranges("char(9) COLLATE utf8mb4_bin", "COLUMNS (a)", "'m'"), []any{"Zoo"}, "lo"},
		{auto, "(a int) PARTITION BY RANGE (a) (PARTITION lo VALUES LESS THAN (5))", []any{5}, "-"},
		{auto, "(a int) PARTITION BY LIST (a) (PARTITION one VALUES IN (1))", []any{nil}, "-"},
		{auto, "(a int) PARTITION BY LIST (a) (PARTITION one VALUES IN (1 + 1), PARTITION rest VALUES IN (DEFAULT))", []any{2}, "?"},
		{auto, "(a int, b int) PARTITION BY LIST (a) SUBPARTITION BY KEY (b) SUBPARTITIONS 16 (PARTITION one VALUES IN (1))", []any{1, 401}, "one/sp10"},
		{auto, `(a int, b int) PARTITION BY KEY (a) PARTITIONS 16 SUBPARTITION BY LIST (b)
			(SUBPARTITION one VALUES IN (1), SUBPARTITION rest VALUES IN (DEFAULT))`, []any{99, 2}, "p3/rest"},
		{auto, `(a int, b int) PARTITION BY LIST (a) SUBPARTITION BY RANGE (b) (PARTITION x VALUES IN (1) (SUBPARTITION x1 VALUES LESS THAN (5)),
			PARTITION y VALUES IN (2) (SUBPARTITION y1 VALUES LESS THAN (9)))`, []any{2, 7}, "y/y1"},
		// The hash of the first column is a bound, so the second decides.
		{auto, `(a bigint, b bigint) PARTITION BY KEY (a, b) PARTITIONS 3 (PARTITION x VALUES LESS THAN (-6627188659413746981, 1),
			PARTITION y VALUES LESS THAN (-6627188659413746981, 9223372036854775807),
			PARTITION z VALUES LESS THAN (9223372036854775807, 9223372036854775807))`, []any{101, 100}, "y"},
	} {
		l := layoutOf(t, c.dialect, "CREATE TABLE t "+c.table, keyscope.Options{NeverSplit: true, TimeZone: beijing})
		if got := where(t, l, c.values...); got != c.want {
			t.Errorf("%s: %v goes to %q, want %q", c.table, c.values, got, c.want)
		}
	}
}

func TestBadRows(t *testing.T) {
	for _, c := range []struct {
		column string
		row    keyscope.Row
		want   string
	}{
		{"int", nil, "column a is missing"},
		{"int", rowOf("seven"), `"seven" is not a number`},
		{"int", rowOf(1.5), "does not fit type int"},
		{"int", rowOf(int64(1) << 31), "does not fit"},
		{"int unsigned", rowOf(-1), "does not fit"},
		{"decimal(9, 2)", rowOf("1e999999999"), "not a number"},
		{"float", rowOf("1e99"), "does not fit"},
		{"int", rowOf(time.Now()), "a time is not"},
		{"int", rowOf(map[int]int{}), "unsupported type"},
		{"date", rowOf("2023-02-30"), "not a date"},
		{"timestamp", rowOf(early), "set Options.TimeZone"},
	} {
		l := layoutOf(t, auto, "CREATE TABLE t (a "+c.column+", UNIQUE (a)) SINGLE", keyscope.Options{})
		_, err := l.Collisions([]keyscope.Row{rowOf(nil), c.row})
		if err == nil || !strings.HasPrefix(err.Error(), "keyscope: t: row 1: column a") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.column, err, c.want)
		}
	}
}

func TestBadLayouts(t *testing.T) {
	s := read(t, auto, "CREATE TABLE t (a int, b int)")
	if _, err := keyscope.NewLayout(s, schema.Name{Name: "u"}, keyscope.Options{}); err == nil {
		t.Error("a table that does not exist has a layout")
	}
	l := layoutOf(t, auto, "CREATE TABLE t (a int, b int)", keyscope.Options{})
	for _, sql := range []string{
		"", "DROP TABLE t", "PARTITION BY KEY (z)", "PARTITION BY KEY (a) PARTITIONS 2000000000",
		"PARTITION BY RANGE COLUMNS (a, b) (PARTITION p VALUES LESS THAN (1, 2, 3))",
	} {
		if _, err := l.Alter(sql); err == nil {
			t.Errorf("%q was accepted", sql)
		}
	}
}
