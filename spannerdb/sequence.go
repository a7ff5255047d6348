package spannerdb

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"cloud.google.com/go/spanner"
	"google.golang.org/grpc/codes"

	"github.com/keyspan-go/keyspan/bitreverse"
	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/nilness"
	"github.com/keyspan-go/keyspan/internal/spanretry"
	"github.com/keyspan-go/keyspan/sequence"
)

// maxKeysPerQuery is the longest array that GENERATE_ARRAY makes.
const maxKeysPerQuery = 16_000

// A source draws from a sequence in Spanner, thousands of keys a round trip.
// It is a [sequence.TxSource], and safe for concurrent use.
type source struct {
	db          *Database
	name        string
	sql         string
	lastCounter atomic.Int64 // the latest counter drawn, or zero
}

// NewPool returns a pool of keys from the named sequence. Whether that exists
// shows at the first draw. Close the pool before db.
//
// The pool's NextIn takes a *spanner.ReadWriteTransaction or a
// *spanner.ReadWriteStmtBasedTransaction on the same database.
func NewPool(db *Database, name string, opts sequence.PoolOptions) (*sequence.Pool, error) {
	s, err := newSource(db, name)
	if err != nil {
		return nil, err
	}
	return sequence.NewPool(s, opts)
}

func newSource(db *Database, name string) (*source, error) {
	if err := db.check(); err != nil {
		return nil, err
	}
	return sourceFor(db, name)
}

// sourceFor needs only db's dialect.
func sourceFor(db *Database, name string) (*source, error) {
	next, err := ddl.NextValue{Sequence: name}.SQL(db.Dialect)
	if err != nil {
		return nil, err
	}
	rows := "UNNEST(GENERATE_ARRAY(1, @p1))"
	if db.Dialect == ddl.PostgreSQL {
		rows = "unnest($1::boolean[])" // the emulator has no generate_series
	}
	return &source{db: db, name: name, sql: "SELECT " + next + " FROM " + rows}, nil
}

// Draw implements [sequence.Source], in a transaction of its own. It may be
// called while the caller has one open.
func (s *source) Draw(ctx context.Context, dst []int64) (n int, err error) {
	err = s.db.withClient(ctx, func(client *spanner.Client) error {
		return retryAborts(ctx, func() error {
			n, err = s.attempt(ctx, client, dst)
			return err
		})
	})
	return n, s.describe(err)
}

// retryAborts repeats a transaction that aborts. The client has retried other
// errors already, and callers are waiting to hear of them.
func retryAborts(ctx context.Context, attempt func() error) error {
	began := time.Now()
	return spanretry.Backoff.Do(ctx, func() (bool, error) {
		err := attempt()
		return spanner.ErrCode(err) == codes.Aborted && spanretry.Worthwhile(err, time.Since(began)), err
	})
}

// OnDemand implements [sequence.OnDemandSource]. It is true only for the
// PostgreSQL dialect on the emulator, which cannot safely draw beside another query.
func (s *source) OnDemand() bool { return s.db.nextvalIsUnsafe() }

// attempt draws in one transaction, and returns no keys unless they are safe to
// use. The client's own retry loop will not do: on the emulator it would go on
// for as long as the caller's transaction, which may be waiting for these keys.
func (s *source) attempt(ctx context.Context, client *spanner.Client, dst []int64) (int, error) {
	var tx *spanner.ReadWriteStmtBasedTransaction
	err := withTimeout(ctx, func(ctx context.Context) (err error) {
		tx, err = spanner.NewReadWriteStmtBasedTransaction(ctx, client)
		return err
	})
	if err != nil {
		return 0, err
	}
	n, drawErr := s.fill(ctx, s.through(tx), dst)
	if n == 0 {
		// The transaction holds no locks, so nothing is lost if this fails.
		_ = withTimeout(ctx, func(ctx context.Context) error { tx.Rollback(ctx); return nil })
		return 0, drawErr
	}
	err = withTimeout(ctx, func(ctx context.Context) error {
		_, err := tx.Commit(ctx)
		return err
	})
	// The emulator commits nothing beside an open transaction. But its counters
	// are outside transactions, so it has given these keys away for good.
	if err != nil && !spanretry.EmulatorBusy(err) {
		return 0, err
	}
	return n, drawErr
}

// A querier is either of the client's read-write transactions.
type querier interface {
	Query(context.Context, spanner.Statement) *spanner.RowIterator
	BufferWrite([]*spanner.Mutation) error
}

// CheckTx reports why DrawIn would refuse tx. A pool asks it on every call.
func (s *source) CheckTx(tx sequence.Tx) error {
	q, ok := tx.(querier)
	if !ok || nilness.IsNil(tx) {
		return s.describe(fmt.Errorf("this %T is not an open read-write transaction; outside one, call Next", tx))
	}
	if q.BufferWrite(nil) == nil {
		return nil
	}
	// The transaction has ended, or its first statement failed. A query fails at
	// once in both cases, and in the second with the error that the client retries.
	return s.describe(q.Query(context.Background(), spanner.NewStatement("SELECT 1")).Do(func(*spanner.Row) error { return nil }))
}

// DrawIn implements [sequence.TxSource].
func (s *source) DrawIn(ctx context.Context, tx sequence.Tx, dst []int64) (n int, err error) {
	if err := s.CheckTx(tx); err != nil {
		return 0, err
	}
	n, err = s.fill(ctx, s.through(tx.(querier)), dst)
	return n, s.describe(err)
}

// A keyQuery runs a source's SQL in some transaction, with count as its parameter.
type keyQuery func(ctx context.Context, count any, each func(key int64)) error

func (s *source) through(tx querier) keyQuery {
	return func(ctx context.Context, count any, each func(key int64)) error {
		var key int64
		return tx.Query(ctx, spanner.Statement{SQL: s.sql, Params: map[string]any{"p1": count}}).Do(func(row *spanner.Row) error {
			err := row.Column(0, &key)
			each(key)
			return err
		})
	}
}

// fill draws into dst. After an error other than exhaustion it returns no keys.
func (s *source) fill(ctx context.Context, run keyQuery, dst []int64) (n int, err error) {
	most, progressed := maxKeysPerQuery, time.Now()
	for n < len(dst) {
		part := dst[n : n+min(len(dst)-n, most, s.safeCount())]
		err := s.db.serializeNextval(ctx, func() error {
			return withTimeout(ctx, func(ctx context.Context) error { return s.query(ctx, run, part) })
		})
		switch {
		case err == nil:
			n += len(part)
			most, progressed = min(2*most, maxKeysPerQuery), time.Now()
		case spanretry.Matches(err, codes.FailedPrecondition, "is exhausted"):
			return n, fmt.Errorf("%w: %w", sequence.ErrExhausted, err)
		case nextvalInterrupted(err) && time.Since(progressed) < spanretry.Patience():
			most = max(len(part)/4, 1) // a shorter query is less likely to overlap another
		default:
			return 0, err
		}
	}
	return n, nil
}

// safeCount is how many keys one query may ask for. A query that runs past the
// sequence's end loses all its keys, so the first asks for one, to learn the counter.
func (s *source) safeCount() int {
	last := s.lastCounter.Load()
	if last == 0 {
		return 1
	}
	return int(min(max(sequence.LastCounter-last, 1), maxKeysPerQuery))
}

// query fills dst in one round trip, in the order of the counters.
func (s *source) query(ctx context.Context, run keyQuery, dst []int64) error {
	var count any = int64(len(dst))
	if s.db.Dialect == ddl.PostgreSQL {
		count = make([]bool, len(dst))
	}
	counters := dst[:0:len(dst)]
	if err := run(ctx, count, func(key int64) { counters = append(counters, bitreverse.Positive(key)) }); err != nil {
		return err
	}
	slices.Sort(counters)
	if distinct := len(slices.Compact(counters)); distinct != len(dst) || len(counters) != len(dst) {
		return fmt.Errorf("asked for %d keys and got %d, of which %d are distinct", len(dst), len(counters), distinct)
	}
	s.lastCounter.Store(counters[len(counters)-1])
	bitreverse.PositiveSlice(dst, counters)
	return nil
}

// describe keeps err in the chain, where the client looks for an abort to retry.
func (s *source) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("spannerdb: sequence %q: %w", s.name, err)
}
