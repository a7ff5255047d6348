package follow

import (
	"context"
	"slices"

	"cloud.google.com/go/spanner"

	"github.com/keyspan-go/keyspan/migrate/internal/convert"
	"github.com/keyspan-go/keyspan/migrate/internal/sqlsource"
	"github.com/keyspan-go/keyspan/migrate/live/internal/apply"
	"github.com/keyspan-go/keyspan/migrate/live/internal/rows"
	"github.com/keyspan-go/keyspan/migrate/live/internal/source"
	"github.com/keyspan-go/keyspan/migrate/live/internal/spill"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// batchKeys is how many keys one query of the source names.
const batchKeys = 500

// A rereader turns the backlog of a round into the rows to write.
type rereader struct {
	Config
	snapshot *sqlsource.Snapshot
	work     *backlog
	changes  *apply.Changes

	writesAhead bool // see [Config.mayWriteAhead]

	next     int64 // the first change of work that has not been read again
	isAhead  bool  // rows have been written before the log was read to its end
	aheadErr error
}

type group struct {
	kind  source.ChangeKind
	index int
}

// keepUp writes a long backlog's rows while the log is still being read. An error waits
// for [rereader.run], since the rest of the log may have its cause, such as DDL.
func (r *rereader) keepUp(ctx context.Context) {
	if r.work.changes.Len()-r.next < batchKeys || r.aheadErr != nil || !r.writesAhead {
		return
	}
	r.isAhead = true
	r.aheadErr = r.readBacklog(ctx)
}

// mayWriteAhead is false if one cascade can change, in place, the values through
// which another is traced. Spanner must keep those until the trace is complete.
func (cfg Config) mayWriteAhead() bool {
	return !slices.ContainsFunc(cfg.Cascades, func(c source.Cascade) bool {
		toKey := slices.Equal(slices.Sorted(slices.Values(c.ParentColumns)), cfg.Tables[c.Parent].KeyFields)
		return !toKey && slices.ContainsFunc(cfg.Cascades, func(above source.Cascade) bool { return above.Child == c.Parent })
	})
}

// readBacklog reads the rows of the changes that have come since it was last called.
func (r *rereader) readBacklog(ctx context.Context) error {
	batches := spill.Batcher[group, []string]{Size: batchKeys, Flush: func(g group, keys [][]string) error {
		if g.kind == source.Children {
			return r.findChildren(ctx, r.Cascades[g.index], keys)
		}
		return r.reread(ctx, r.Tables[g.index], keys)
	}}
	for r.next < r.work.changes.Len() { // cascades add to it
		for ; r.next < r.work.changes.Len(); r.next++ {
			c, bytes, err := r.work.at(r.next)
			if err == nil {
				err = batches.Add(group{c.Kind, c.Index}, c.Key, bytes)
			}
			if err != nil {
				return err
			}
		}
		if err := batches.Drain(); err != nil {
			return err
		}
	}
	if err := r.work.space.Err(); err != nil || !r.isAhead {
		return err
	}
	return r.changes.WriteAhead(func(mutations []*spanner.Mutation) error { return r.Store.Write(ctx, mutations) })
}

// run finds all that is left to write, once the log has been read.
func (r *rereader) run(ctx context.Context, exact bool) error {
	if r.aheadErr != nil {
		return r.aheadErr
	}
	if err := r.readBacklog(ctx); err != nil {
		return err
	}
	if err := r.changes.Await(); err != nil {
		return err
	}

	// What one table turns out to need may call for another.
	compared := map[int]bool{}
	for again := true; again; {
		again = false
		for _, t := range r.Tables {
			wanted := r.work.whole[t.Place] || r.Unkeyed[t.Place] != "" && (exact || r.changes.Constrains(t))
			if wanted && !compared[t.Place] {
				compared[t.Place], again = true, true
				if err := r.compare(ctx, t); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// byKey reports whether t's rows are read one by one in this round.
func (r *rereader) byKey(t *rows.Table) bool {
	return !r.work.whole[t.Place] && r.Unkeyed[t.Place] == ""
}

// converting returns a function that converts each row of t's scan for use, which must not keep it.
func converting(t *rows.Table, use func(rows.Row) error) func([]schema.Cell) error {
	batch := convert.NewBatch(t.Read)
	return func(cells []schema.Cell) error {
		batch.Reset()
		if err := t.Add(batch, cells); err != nil {
			return &RowError{err}
		}
		return use(slices.Clip(batch.Rows()[0].Values))
	}
}

func (r *rereader) put(t *rows.Table, row rows.Row) error {
	r.Observe(t, row)
	return r.changes.Put(t, row)
}

// reread writes the rows that the snapshot has for keys, and deletes the others.
// It compares converted keys, since the source may answer for 'a' with 'A'.
func (r *rereader) reread(ctx context.Context, t *rows.Table, keys [][]string) error {
	if !r.byKey(t) {
		return nil
	}
	among := source.Among(r.SQL, rows.Pick(t.Scan.Columns, t.KeyFields), keys)
	if err := r.snapshot.RowsWhere(ctx, t.Scan, among, converting(t, func(row rows.Row) error { return r.put(t, row) })); err != nil {
		return err
	}
	for _, texts := range keys {
		key, err := t.FromTexts(texts, t.KeyFields)
		if err != nil {
			continue // a key that cannot be converted was never in Spanner
		}
		if err := r.changes.Delete(t, key); err != nil {
			return err
		}
	}
	return nil
}
