// Package follow keeps Spanner equal to a source that is being written.
//
// It works in rounds. Each takes a snapshot, learns from the log which rows have
// changed since the last, reads those again from the snapshot, and commits them.
// After a round Spanner has exactly that snapshot's rows.
package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cloud.google.com/go/spanner"

	"github.com/keyspan-go/keyspan/migrate/internal/sqlsource"
	"github.com/keyspan-go/keyspan/migrate/internal/target"
	"github.com/keyspan-go/keyspan/migrate/live/internal/apply"
	"github.com/keyspan-go/keyspan/migrate/live/internal/rows"
	"github.com/keyspan-go/keyspan/migrate/live/internal/source"
	"github.com/keyspan-go/keyspan/migrate/live/internal/spill"
	"github.com/keyspan-go/keyspan/migrate/live/internal/state"
	"github.com/keyspan-go/keyspan/migrate/schema"
	"github.com/keyspan-go/keyspan/spannerdb"
)

// Memory is how many bytes of keys, and how many of rows, a round holds before it uses the disk.
var Memory = 8 << 20

// MaxUnkeyedRows is the size of the largest table that can be moved without a
// usable key. Such a table is compared in full while writes are stopped.
const MaxUnkeyedRows = 10_000

// A Config is what a Follower works with.
type Config struct {
	DB     *spannerdb.Database
	Store  *state.Store
	Tables []*rows.Table
	Schema *apply.Schema

	SQL      source.SQL
	Feed     source.Feed
	Cascades []source.Cascade
	Unkeyed  map[int]string

	// Observe is called with each row that is about to be written.
	Observe func(*rows.Table, rows.Row)
}

// A Follower runs rounds. It is not safe for concurrent use.
type Follower struct {
	cfg     Config
	log     source.Log // nil before the first round, and after a failure
	carried *backlog   // what the last snapshot may not have seen

	writesAhead bool // see [Config.mayWriteAhead]
}

// New returns a Follower that goes on from the store's position.
func New(cfg Config) *Follower { return &Follower{cfg: cfg, writesAhead: cfg.mayWriteAhead()} }

// Changed has a value when a round may find something to do. It is nil if that is not known.
func (f *Follower) Changed() <-chan struct{} {
	if f.log == nil {
		return nil
	}
	return f.log.Changed()
}

// Close lets go of the log. Another round would open it again.
func (f *Follower) Close() {
	if f.log != nil {
		f.log.Close()
		f.carried.close()
		f.log, f.carried = nil, nil
	}
}

// A Result is a round that has been committed.
type Result struct {
	Snapshot schema.Snapshot // whose rows Spanner now has; the caller closes it
	Rows     int             // written or deleted

	// More is set if another round should follow at once.
	More bool
}

// Round runs one round, with a snapshot for that many readers. Tables with no
// usable key are sure to be up to date only if exact is set.
func (f *Follower) Round(ctx context.Context, exact bool, readers int) (Result, error) {
	if f.log == nil {
		if err := f.open(ctx); err != nil {
			return Result{}, err
		}
	}
	hadStale := len(f.cfg.Store.Stale) > 0
	result, err := f.round(ctx, exact, readers)
	if err != nil || hadStale {
		f.Close()
	}
	result.More = result.More || hadStale
	return result, err
}

func (f *Follower) open(ctx context.Context) (err error) {
	if err := f.cfg.Store.Settle(ctx, nil); err != nil {
		return err
	}
	log, err := f.cfg.Feed.Open(ctx, source.Position(f.cfg.Store.Position), f.cfg.Store.Stale)
	if err == nil {
		f.log, f.carried = log, newBacklog(Memory)
	}
	return err
}

func (f *Follower) round(ctx context.Context, exact bool, readers int) (Result, error) {
	select {
	case <-f.log.Changed():
	default:
	}
	began, work, spare := time.Now(), f.carried, newBacklog(Memory)
	defer func() { spare.close() }()
	for _, table := range f.cfg.Store.Stale {
		work.whole[table] = true
	}
	space := spill.NewSpace(Memory)
	defer space.Close()
	r := &rereader{Config: f.cfg, work: work, changes: f.cfg.Schema.NewChanges(space), writesAhead: f.writesAhead}
	defer func() { _ = r.changes.Await() }() // only a round that has failed leaves any under way
	cut, err := f.log.Cut(ctx, readers, func(snapshot *sqlsource.Snapshot, c source.Change) {
		if work.add(c); c.Unseen {
			spare.add(c)
		}
		r.snapshot = snapshot
		r.keepUp(ctx)
	})
	if err != nil {
		return Result{}, err
	}
	work.spreadWhole(f.cfg.Cascades)
	r.snapshot = cut.Snapshot
	if err = r.run(ctx, exact); err == nil {
		err = f.commit(ctx, r.changes, func(record *state.Record) {
			record.Position, record.Seen = []byte(cut.Position), began
			if !cut.Repeat {
				record.Stale = nil
			}
		})
	}
	if err != nil {
		return Result{}, errors.Join(err, cut.Snapshot.Close())
	}
	f.log.Confirm(cut.Position)
	if !cut.Repeat {
		f.carried, spare = spare, work
	}
	return Result{cut.Snapshot, r.changes.Len(), f.carried.changes.Len() > 0 || len(f.carried.whole) > 0}, nil
}

// commit moves the position with the last of the rows. If it stops before that,
// the next round starts from the same position, and so covers these rows too.
func (f *Follower) commit(ctx context.Context, changes *apply.Changes, advance func(*state.Record)) error {
	err := changes.Commit(ctx, rows.Reader{DB: f.cfg.DB}, func(mutations []*spanner.Mutation, last bool) error {
		if last {
			return f.cfg.Store.Commit(ctx, mutations, advance)
		}
		return f.cfg.Store.Write(ctx, mutations)
	})
	switch {
	case target.Refused(err):
		return &RowError{fmt.Errorf("the source has a row that Spanner refuses: %w; correct it in the source", err)}
	case errors.As(err, new(*apply.CycleError)):
		return &RowError{err}
	}
	return err
}

// A RowError reports rows of the source that cannot be written to Spanner as they are.
type RowError struct{ Err error }

func (e *RowError) Error() string { return e.Err.Error() }

func (e *RowError) Unwrap() error { return e.Err }
