package scale

import (
	"bytes"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/migrate/keyscope"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// An input is one dump, with all that is made from it.
type input struct {
	dump   string
	schema *schema.Schema
	plan   *plan.Plan
	json   bytes.Buffer
}

func (s shape) input(tb testing.TB, n int) *input {
	in := &input{dump: s.dump(n)}
	var err error
	in.schema, err = schema.Read(strings.NewReader(in.dump), s.dialect)
	testserver.Require(tb, err)
	in.plan, err = plan.New(in.schema, nil, plan.Options{})
	testserver.Require(tb, err)
	testserver.Require(tb, in.plan.WriteJSON(&in.json))
	return in
}

func errorOf[T any](_ T, err error) error { return err }

var calls = []struct {
	name string
	run  func(*input) error
}{
	{"schema.Read", func(in *input) error { return errorOf(schema.Read(strings.NewReader(in.dump), in.schema.Dialect)) }},
	{"keyscope.Classify", func(in *input) error { return errorOf(keyscope.Classify(in.schema)) }},
	{"keyscope.NewLayout", func(in *input) error {
		if len(in.plan.Tables) == 0 {
			return nil
		}
		return errorOf(keyscope.NewLayout(in.schema, in.plan.Tables[len(in.plan.Tables)-1].Source, keyscope.Options{}))
	}},
	{"plan.Surveys", func(in *input) error { return errorOf(plan.Surveys(in.schema)) }},
	{"plan.New", func(in *input) error { return errorOf(plan.New(in.schema, nil, plan.Options{})) }},
	{"KeepOrder", func(in *input) error {
		opts := plan.Options{Dialect: ddl.PostgreSQL, KeepOrder: map[string]int{}}
		for _, t := range in.plan.Tables {
			if t.SourceKey != nil && t.ForeignKeys == nil {
				opts.KeepOrder[t.Source.String()] = 16
			}
		}
		p, err := plan.New(in.schema, nil, opts)
		if err != nil {
			return err
		}
		return p.WriteJSON(io.Discard)
	}},
	{"Fallback", func(in *input) error { return errorOf(in.plan.Fallback(in.schema, plan.FallbackOptions{})) }},
	{"WriteSQL", func(in *input) error { return in.plan.WriteSQL(io.Discard) }},
	{"WriteReport", func(in *input) error { return in.plan.WriteReport(io.Discard) }},
	{"WriteJSON", func(in *input) error { return in.plan.WriteJSON(io.Discard) }},
	{"plan.Read", func(in *input) error { return errorOf(plan.Read(bytes.NewReader(in.json.Bytes()))) }},
}

// cost returns the time that run takes and the bytes that it allocates.
func cost(tb testing.TB, run func(*input) error, in *input) (time.Duration, float64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	testserver.Require(tb, run(in))
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	return elapsed, float64(after.TotalAlloc - before.TotalAlloc)
}

// Unlike time, allocation is the same on any machine. Maps and slices grow in
// steps, so the bound is well above 10; the square would be 100.
func TestMemoryGrowsWithTheInput(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under the race detector, and nothing in it is concurrent")
	}
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			n := max(s.usual/10, 4)
			small, large := s.input(t, n), s.input(t, 10*n)
			for _, call := range calls {
				_, few := cost(t, call.run, small)
				if _, many := cost(t, call.run, large); many > 25*few+1<<20 {
					t.Errorf("%s allocates %.0f bytes, and %.0f for ten times the input", call.name, few, many)
				}
			}
		})
	}
}

func BenchmarkCalls(b *testing.B) {
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			usual, large := s.input(b, s.usual), s.input(b, 10*s.usual)
			for _, call := range calls {
				b.Run(call.name, func(b *testing.B) {
					sideBySide(b, "allocated-MiB", usual, large, func(in *input) (time.Duration, float64) {
						runtime.GC()
						return cost(b, call.run, in)
					})
				})
			}
		})
	}
}

// sideBySide reports the best time for each input, and the memory for the larger.
func sideBySide[T any](b *testing.B, memoryUnit string, usual, large T, run func(T) (elapsed time.Duration, bytes float64)) {
	short, long, memory := time.Hour, time.Hour, 0.0
	for b.Loop() {
		elapsed, _ := run(usual)
		short = min(short, elapsed)
		elapsed, bytes := run(large)
		long, memory = min(long, elapsed), max(memory, bytes)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(short.Seconds()*1000, "ms")
	b.ReportMetric(long.Seconds()*1000, "ms-tenfold")
	b.ReportMetric(float64(long)/float64(short), "growth")
	b.ReportMetric(memory/(1<<20), memoryUnit)
}
