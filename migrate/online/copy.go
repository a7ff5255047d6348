package online

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// copy brings the ghost every row that it lacks.
func (j *job) copy(ctx context.Context, t *change) error {
	chunks := j.newChunker(t)
	for !t.complete() {
		j.meter.enter(PhaseCopy, t.Name)
		if err := j.throttle(ctx); err != nil {
			return err
		}
		if err := retry(ctx, func() error { return j.copyRound(ctx, t, chunks) }); err != nil {
			return inTable(t.Name, err)
		}
		if _, err := j.catchUp(ctx); err != nil {
			return err
		}
	}
	return nil
}

// copyRound copies chunks for a while, or until the pace changes, and
// moves the table's mark only if all of them succeed.
func (j *job) copyRound(ctx context.Context, t *change, chunks *chunker) error {
	if err := j.trim(ctx, t); err != nil {
		return err
	}
	t.ragged = true
	var (
		group  errgroup.Group
		stop   atomic.Bool
		copied atomic.Int64
		next   = t.Next
	)
	p := j.pace()
	deadline := time.Now().Add(p.round)
	dispatch := func() error {
		for next != t.End && time.Now().Before(deadline) && j.pace() == p && !stop.Load() && j.governor.obstacle() == "" {
			rows, err := j.governor.admit(ctx, chunks.copySize(p, next, time.Until(deadline)))
			if err != nil {
				return err
			}
			chunk, err := chunks.cut(ctx, span{next, t.End}, rows)
			if err != nil {
				return err
			}
			next = chunk.through
			group.Go(func() error {
				return chunks.time(rows, func() error {
					n, err := j.copyChunk(ctx, t, chunk)
					if err != nil {
						stop.Store(true)
					}
					if hasCode(err, codeDuplicateEntry) {
						n, err = j.leaveToReplay(ctx, t, chunk)
					}
					copied.Add(n)
					j.meter.copied.Add(n)
					return err
				})
			})
		}
		return nil
	}
	group.SetLimit(p.workers)
	if err := waitFor(&group, dispatch()); err != nil {
		j.meter.copied.Add(-copied.Load())
		return err
	}
	t.Next, t.Copied, t.ragged = next, t.Copied+copied.Load(), false
	j.meter.count(j.rec.Tables)
	return nil
}

// trim removes what an interrupted round left beyond the table's mark.
func (j *job) trim(ctx context.Context, t *change) error {
	for t.ragged {
		err := j.transact(ctx, func(conn *sql.Conn) error {
			n, err := affect(ctx, conn, fmt.Sprintf("DELETE FROM %s WHERE %s LIMIT %d", t.target.ref, t.ghostOrder.within(t.uncopied()), maxChunkRows))
			t.ragged = n == maxChunkRows
			return err
		})
		if err != nil {
			t.ragged = true
			return err
		}
	}
	return nil
}

// copyChunk reads without locks. What it misses commits later, and so is replayed later.
func (j *job) copyChunk(ctx context.Context, t *change, chunk span) (n int64, err error) {
	for {
		err = j.transact(ctx, func(conn *sql.Conn) (err error) {
			if err := exec(ctx, conn, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"); err != nil {
				return err
			}
			n, err = write(ctx, conn, "INSERT"+t.insert+t.original.keys.within(chunk))
			return err
		})
		if !contended(err) { // with another chunk
			return n, err
		}
	}
}

// write runs a statement that converts rows, for which a warning is a failure.
func write(ctx context.Context, db session, statement string) (int64, error) {
	n, err := affect(ctx, db, statement)
	if err == nil {
		err = warning(ctx, db)
	}
	if err != nil && !transient(err) && ctx.Err() == nil {
		err = fmt.Errorf("a row does not fit the new definition: %w; correct the row or the change", err)
	}
	return n, err
}

// warning returns the last statement's first warning as an error.
func warning(ctx context.Context, db session) error {
	if count, err := queryValue(ctx, db, "SHOW COUNT(*) WARNINGS"); err != nil || count == "0" {
		return err
	}
	warnings, err := query(ctx, db, "SHOW WARNINGS LIMIT 1")
	if err != nil || len(warnings) == 0 {
		return cmp.Or(err, errors.New("there was a warning, which max_error_count hides"))
	}
	return fmt.Errorf("%s %s: %s", warnings[0][0], warnings[0][1], warnings[0][2])
}

// leaveToReplay puts a chunk's keys in the backlog. Its rows clash with some in
// the ghost, and replay can tell whether those are merely out of date.
func (j *job) leaveToReplay(ctx context.Context, t *change, chunk span) (int64, error) {
	keys, err := j.selectKeys(ctx, t, t.original.keys.within(chunk))
	j.backlog.add(t.place, keys)
	return int64(len(keys)), err
}
