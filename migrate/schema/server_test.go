package schema_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

func sortedBy[T any](key func(T) any) cmp.Option {
	return cmpopts.SortSlices(func(a, b T) bool { return fmt.Sprint(key(a)) < fmt.Sprint(key(b)) })
}

// asServersPrint allows for what a dump changes: the order of objects, the spelling
// of expressions, quotes around numbers, and counters that a script never states.
var asServersPrint = cmp.Options{
	ignoreSkipped,
	sortedBy(func(t *schema.Table) any { return t.Name }),
	sortedBy(func(g *schema.Generator) any { return g.Name }),
	sortedBy(func(x schema.Index) any { return x.Name }),
	sortedBy(func(fk schema.ForeignKey) any { return fk.Name }),
	sortedBy(func(c schema.Check) any { return c.Name }),
	sortedBy(func(c schema.ColumnRef) any { return c }),
	sortedBy(func(r schema.Routine) any { return r }),
	cmpopts.IgnoreFields(schema.Generator{}, "Known"),
	cmp.Comparer(func(a, b schema.Value) bool { return a.Text == b.Text }),
	cmp.FilterPath(func(p cmp.Path) bool {
		return slices.Contains([]string{".Expr", ".Where", ".Generated", ".OnUpdate"}, p.Last().String())
	}, cmp.Comparer(func(a, b string) bool { return (a == "") == (b == "") })),
}

// The server is the oracle: a script must read as the dump of what it built.
func TestScriptReadsAsItsDump(t *testing.T) {
	mysqlFlags := [][]string{{"--routines"}, {"--routines", "--hex-blob", "--skip-extended-insert", "--complete-insert"}, {"--routines", "--compatible=ansi"}}
	for _, c := range []struct {
		name    string
		open    func(testing.TB) *testserver.Database
		dialect schema.Dialect
		flags   [][]string
	}{
		{"postgres", testserver.Postgres, pg, [][]string{nil, {"--inserts", "--clean"}, {"--clean", "--if-exists", "--quote-all-identifiers", "--disable-dollar-quoting"}, {"--create", "--column-inserts"}}},
		{"mysql", testserver.MySQL, my, mysqlFlags},
		{"mariadb", testserver.MariaDB, my, mysqlFlags},
	} {
		t.Run(c.name, func(t *testing.T) {
			db, text := c.open(t), script(t, c.dialect)
			if _, err := db.Exec("SELECT indnullsnotdistinct FROM pg_index"); err != nil && c.dialect == pg { // version 14, the oldest that takes the script
				text = strings.ReplaceAll(text, "NULLS NOT DISTINCT", "")
			}
			testserver.Require(t, db.Load(t.Context(), strings.NewReader(text)))
			want := read(t, c.dialect, text)
			for _, flags := range c.flags {
				dump, err := db.Dump(t.Context(), flags...)
				testserver.Require(t, err)
				got := read(t, c.dialect, string(dump))
				if slices.Contains(flags, "--compatible=ansi") && !bytes.Contains(dump, []byte("AUTO_INCREMENT")) {
					continue // MariaDB 11.8 leaves it off the columns too
				}
				for _, table := range got.Tables { // the server copies a key to each partition
					table.Indexes = slices.DeleteFunc(table.Indexes, func(x schema.Index) bool { return x.Parent != "" })
				}
				opts := cmp.Options{asServersPrint, cmpopts.EquateEmpty()}
				if slices.Contains(flags, "--compatible=ansi") { // which leaves out table options
					opts = append(opts, cmpopts.IgnoreFields(schema.Column{}, "Charset", "Collation"), cmpopts.IgnoreFields(schema.Generator{}, "Next"))
				}
				if equal(t, got, want, opts); t.Failed() {
					t.Fatal("with flags", flags)
				}
				checkCutsAreErrors(t, c.dialect, dump)
			}
		})
	}
}

func checkCutsAreErrors(t *testing.T, d schema.Dialect, dump []byte) {
	closing := max(bytes.LastIndex(dump, []byte("-- Dump completed")), bytes.LastIndex(dump, []byte("database dump complete")))
	for end := bytes.Index(dump, []byte("SET ")); end < closing; end += 211 {
		if _, err := schema.Read(bytes.NewReader(dump[:end]), d); err == nil {
			t.Fatalf("no error for a dump that ends in %q", dump[max(end-80, 0):end])
		}
	}
}

func TestMariaDBSequence(t *testing.T) {
	db := testserver.MariaDB(t)
	testserver.Require(t, db.Load(t.Context(), strings.NewReader(`CREATE SEQUENCE s START WITH 10 INCREMENT BY 5 NOCACHE;
		CREATE TABLE t (id bigint PRIMARY KEY DEFAULT NEXT VALUE FOR s, u uuid) WITH SYSTEM VERSIONING; INSERT INTO t () VALUES (), ();`)))
	dump, err := db.Dump(t.Context())
	testserver.Require(t, err)
	generators := read(t, my, string(dump)).Generators
	if len(generators) != 1 || generators[0].Next != 20 || len(generators[0].Columns) != 1 {
		t.Errorf("got %s from\n%s", asJSON(t, generators), dump)
	}
}
