package spannerdb_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/spanner"
	"golang.org/x/sync/errgroup"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/internal/testserver/spannertest"
	"github.com/keyspan-go/keyspan/sequence"
	"github.com/keyspan-go/keyspan/spannerdb"
)

type nextFunc func(context.Context) (int64, error)

// drain has callers take keys as fast as they can for a while, and returns keys a second.
func drain(b *testing.B, callers int, next nextFunc) float64 {
	b.Helper()
	const span = 2 * time.Second
	var group errgroup.Group
	var over atomic.Bool
	var total atomic.Int64
	began := time.Now()
	time.AfterFunc(span, func() { over.Store(true) })
	for range callers {
		group.Go(func() (err error) {
			var n int64
			for ctx := b.Context(); err == nil && !over.Load(); n++ {
				_, err = next(ctx)
			}
			total.Add(n)
			return err
		})
	}
	testserver.Require(b, group.Wait())
	return float64(total.Load()) / time.Since(began).Seconds()
}

// compare measures a warm pool and another way to get keys, one after the other.
func compare(b *testing.B, callers int, source sequence.Source, other nextFunc) {
	b.Helper()
	var ours, theirs, waits, issued float64
	for b.Loop() {
		theirs += drain(b, callers, other)
		pool, err := sequence.NewPool(source, sequence.PoolOptions{})
		testserver.Require(b, err)
		drain(b, callers, pool.Next)
		warm := pool.Stats()
		ours += drain(b, callers, pool.Next)
		waits += float64(pool.Stats().Waits - warm.Waits)
		issued += float64(pool.Stats().Issued - warm.Issued)
		pool.Close()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours/float64(b.N), "keys/s")
	b.ReportMetric(theirs/float64(b.N), "other-keys/s")
	b.ReportMetric(ours/theirs, "times")
	b.ReportMetric(100*waits/issued, "%waited")
}

func benchSequence(b *testing.B, d ddl.Dialect) (*spannertest.Database, *spannerdb.Source) {
	b.Helper()
	db := spannertest.New(b, d)
	createOrders(b, db, sequence.Options{})
	source, err := spannerdb.NewSource(db.Database, "ids")
	testserver.Require(b, err)
	return db, source
}

func BenchmarkPoolAgainstATransactionPerKey(b *testing.B) {
	for _, d := range []ddl.Dialect{ddl.GoogleSQL, ddl.PostgreSQL} {
		b.Run(d.String(), func(b *testing.B) {
			db, source := benchSequence(b, d)
			next, err := ddl.NextValue{Sequence: "ids"}.SQL(d)
			testserver.Require(b, err)
			compare(b, 1, source, func(ctx context.Context) (key int64, err error) {
				_, err = db.Client.ReadWriteTransaction(ctx, func(ctx context.Context, tx *spanner.ReadWriteTransaction) error {
					return tx.Query(ctx, spanner.NewStatement("SELECT "+next)).Do(func(row *spanner.Row) error { return row.Columns(&key) })
				})
				return key, err
			})
		})
	}
}

func BenchmarkPoolAgainstABlockingPool(b *testing.B) {
	b.Run("memory", func(b *testing.B) {
		source := distant{new(sequence.Sequence)}
		compare(b, 50, source, blockingPool(source))
	})
	b.Run("emulator", func(b *testing.B) {
		_, source := benchSequence(b, ddl.GoogleSQL)
		compare(b, 50, distant{source}, blockingPool(distant{source}))
	})
}

// distant adds 10 ms to each fetch.
type distant struct{ sequence.Source }

func (d distant) Draw(ctx context.Context, dst []int64) (int, error) {
	time.Sleep(10 * time.Millisecond)
	return d.Source.Draw(ctx, dst)
}

// blockingPool fetches 50 keys when it is empty, and holds its lock meanwhile.
func blockingPool(source sequence.Source) nextFunc {
	var mu sync.Mutex
	var batch [50]int64
	left := 0
	return func(ctx context.Context) (key int64, err error) {
		mu.Lock()
		defer mu.Unlock()
		if left == 0 {
			if left, err = source.Draw(ctx, batch[:]); err != nil {
				return 0, err
			}
		}
		left--
		return batch[left], nil
	}
}
