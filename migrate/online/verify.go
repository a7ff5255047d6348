package online

import (
	"cmp"
	"context"
	"database/sql"
	"sync"

	"golang.org/x/sync/errgroup"
)

// verify compares each table with its ghost, without locks and while both
// change. Rows that were in the backlog meanwhile are left to replay, which
// compares every row that it writes.
func (j *job) verify(ctx context.Context) error {
	j.meter.startVerifying()
	if err := retry(ctx, func() error { _, err := j.beat.mark(ctx); return err }); err != nil { // makes earlier commits visible
		return err
	}
	for _, t := range j.tables {
		j.meter.enter(PhaseVerify, t.Name)
		if err := j.verifyTable(ctx, t); err != nil {
			return inTable(t.Name, err)
		}
	}
	return nil
}

func (j *job) verifyTable(ctx context.Context, t *change) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(j.opts.Workers, gentlePace.workers))
	chunks := j.newChunker(t)
	dispatch := func() error {
		for next := key(""); ; {
			if err := j.throttle(ctx); err != nil {
				return err
			}
			// A ghost in another order has no matching spans, and is compared whole.
			chunk, rows := span{after: next}, chunks.size()
			if t.ordered {
				if err := retry(ctx, func() (err error) { chunk, err = chunks.cut(ctx, span{after: next}, rows); return err }); err != nil {
					return err
				}
			}
			group.Go(func() error {
				return retry(ctx, func() error { return chunks.time(rows, func() error { return j.verifyChunk(ctx, t, chunk) }) })
			})
			if next = chunk.through; next == "" {
				return nil
			}
		}
	}
	return waitFor(group, dispatch())
}

// waitFor returns the error of a group, or else that of the loop which fed it.
func waitFor(group *errgroup.Group, dispatchErr error) error {
	if err := group.Wait(); err != nil {
		return err
	}
	return dispatchErr
}

func (j *job) verifyChunk(ctx context.Context, t *change, chunk span) error {
	// A key that differs in the snapshot is either in the backlog by now, or
	// enters it before a marker written after the snapshot.
	w := j.backlog.watch(t.place)
	defer j.backlog.unwatch(w)
	unsettled := sync.OnceValues(func() ([]key, error) {
		reached, err := j.sync(ctx)
		keys, ok := j.backlog.unwatch(w)
		if err == nil && (!reached || !ok) {
			err = errAgain
		}
		return keys, err
	})
	snapshot, err := j.data.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = snapshot.Rollback() }() // it wrote nothing
	if !t.ordered {                            // the scan is long, so close the watch first
		if _, err := query(ctx, snapshot, "SELECT 1 FROM "+j.beat.ref()); err != nil {
			return err
		}
		if _, err := unsettled(); err != nil {
			return err
		}
	}
	sums := func(inOriginal, inGhost string) (original, ghost checksum, err error) {
		if original, err = t.original.sum(ctx, snapshot, t.original.keys.within(chunk)+inOriginal); err == nil {
			ghost, err = t.ghost.sum(ctx, snapshot, t.ghost.keys.within(chunk)+inGhost)
		}
		return original, ghost, err
	}
	original, ghost, err := sums("", "")
	if err != nil {
		return err
	}
	rows := original.rows
	if original != ghost {
		keys, err := unsettled()
		if err != nil {
			return err
		}
		for _, batch := range inBatches(keys) {
			o, g, err := sums(" AND "+t.original.keys.among(batch), " AND "+t.ghost.keys.among(batch))
			if err != nil {
				return err
			}
			original, ghost = original.minus(o), ghost.minus(g)
		}
	}
	if original != ghost {
		return j.mismatch(t, original, ghost)
	}
	j.meter.verified.Add(int64(rows))
	return nil
}
