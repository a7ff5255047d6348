package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/testserver/spannertest"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// BenchmarkChinook reads and plans the whole script, rows included, and then has
// the emulator apply the result to an empty database as one batch.
func BenchmarkChinook(b *testing.B) {
	for d, file := range map[schema.Dialect]string{
		schema.Postgres: "chinook/Chinook_PostgreSql_SerialPKs.sql",
		schema.MySQL:    "chinook/Chinook_MySql_AutoIncrementPKs.sql",
	} {
		script := sample(b, file)
		for _, to := range []ddl.Dialect{ddl.GoogleSQL, ddl.PostgreSQL} {
			b.Run(fmt.Sprintf("%v-%v", d, to), func(b *testing.B) {
				var planning, applying time.Duration
				for b.Loop() {
					db := spannertest.New(b, to)
					start := time.Now()
					p := mustPlan(b, read(b, d, script), nil, plan.Options{Dialect: to})
					planned := time.Now()
					db.MustDDL(b, statements(p)...)
					planning, applying = planning+planned.Sub(start), applying+time.Since(planned)
				}
				b.ReportMetric(float64(planning)/float64(b.N), "ns/op")
				b.ReportMetric(float64(applying)/float64(b.N), "apply-ns/op")
				b.ReportMetric(float64(planning)/float64(applying), "plan/apply")
			})
		}
	}
}
