package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/spanner"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	"github.com/keyspan-go/keyspan/bitreverse"
	"github.com/keyspan-go/keyspan/migrate/internal/convert"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
	"github.com/keyspan-go/keyspan/spannerdb"
)

// Copy moves the rows, from one snapshot of the source, in parallel key ranges
// and in memory that does not grow with the tables.
//
// Each commit holds a batch of rows and the checkpoint that counts them, so on
// an unchanged source a later call goes on where any earlier one stopped. A table
// that is done is never written again. If one that Copy has not begun holds
// rows, it writes nothing and the error wraps [ErrNotEmpty].
func Copy(ctx context.Context, db *spannerdb.Database, p *plan.Plan, src schema.Source, opts Options) error {
	if isNil(src) {
		return errNoSource
	}
	s, err := readStanding(ctx, db, p)
	if err != nil {
		return err
	}
	tables, err := tablesToCopy(ctx, db, p, s, opts)
	if err != nil {
		return err
	}
	snapshot, err := src.Snapshot(ctx, opts.workers())
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	defer snapshot.Close()

	c := &copier{committer: newCommitter(db), snapshot: snapshot}
	start, err := c.begin(ctx, p, tables, s.checkpoints)
	if err != nil {
		return err
	}
	c.meter = newMeter(opts, start)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(opts.workers())
	for _, t := range tables {
		for _, part := range s.checkpoints[t.Name] {
			if !part.Done {
				group.Go(func() error { return c.copyRange(ctx, t, part) })
			}
		}
	}
	return group.Wait()
}

// tablesToCopy checks that Copy can start, before it writes anything.
func tablesToCopy(ctx context.Context, db *spannerdb.Database, p *plan.Plan, s *standing, opts Options) ([]*table, error) {
	if !s.has(ProgressTable) {
		return nil, fmt.Errorf("migrate: %s: there is no such table; call Create first", ProgressTable)
	}
	tables, err := prepareTables(p)
	if err != nil {
		return nil, err
	}
	for _, name := range opts.LoadedElsewhere {
		if !slices.ContainsFunc(tables, func(t *table) bool { return t.Name == name }) {
			return nil, fmt.Errorf("migrate: LoadedElsewhere: the plan has no table %q", name)
		}
	}
	tables = slices.DeleteFunc(tables, func(t *table) bool { return slices.Contains(opts.LoadedElsewhere, t.Name) })
	for _, t := range tables {
		if len(s.checkpoints[t.Name]) > 0 {
			continue
		}
		if problem := s.mismatch(t.Table); problem != "" {
			return nil, fmt.Errorf("migrate: %s: %s; call Create first", t.Name, problem)
		}
		err := spannerdb.Watch(ctx, db, func(ctx context.Context) error {
			first := db.Client.Single().ReadWithOptions(ctx, t.Name, spanner.AllKeys(), t.PrimaryKey, &spanner.ReadOptions{Limit: 1})
			return first.Do(func(*spanner.Row) error { return ErrNotEmpty })
		})
		if err != nil {
			return nil, fmt.Errorf("migrate: %s: %w", t.Name, err)
		}
	}
	return tables, nil
}

type copier struct {
	*committer
	snapshot schema.Snapshot
	meter    *meter
}

// begin divides the tables that have no checkpoints, stores the new ones in
// Spanner and in checkpoints, and counts the rows.
func (c *copier) begin(ctx context.Context, p *plan.Plan, tables []*table, checkpoints map[string][]checkpoint) (Progress, error) {
	start := Progress{Phase: PhaseCopy}
	var fresh []checkpoint
	for _, t := range tables {
		parts := checkpoints[t.Name]
		var rows int64
		for _, part := range parts {
			rows += part.Copied
		}
		start.Done += rows
		var err error
		if len(parts) == 0 || slices.ContainsFunc(parts, func(part checkpoint) bool { return !part.Done }) {
			rows, err = c.snapshot.Count(ctx, t.Source)
		}
		start.Total += rows
		if err == nil && len(parts) == 0 {
			checkpoints[t.Name], err = c.divide(ctx, p, t, rows)
			fresh = append(fresh, checkpoints[t.Name]...)
		}
		if err != nil {
			return start, fmt.Errorf("migrate: %w", err)
		}
	}
	return start, c.insertCheckpoints(ctx, fresh)
}

func (c *copier) divide(ctx context.Context, p *plan.Plan, t *table, rows int64) ([]checkpoint, error) {
	ranges, err := t.split(ctx, c.snapshot, rows)
	parts := make([]checkpoint, len(ranges))
	for i, r := range ranges {
		parts[i] = newCheckpoint(p, t.Name, i)
		parts[i].From, parts[i].To, parts[i].Done = r.From, r.To, rows == 0
	}
	return parts, err
}

// copyRange copies the rows of one range that come after those its checkpoint counts.
func (c *copier) copyRange(ctx context.Context, t *table, at checkpoint) error {
	columns := t.columns
	if t.rowNumber != nil {
		columns = append(slices.Clip(columns), t.rowNumber)
	}
	names, batch, maxRows := columnNames(columns), convert.NewBatch(columns), t.rowsPerCommit()
	flush := func(done bool) error {
		next := at
		next.Copied, next.Done = at.Copied+int64(len(batch.Rows())), done
		if err := c.advance(ctx, at, next, names, batch.Rows()); err != nil {
			return explainCommit(t, err)
		}
		c.meter.add(t.Name, next.Copied-at.Copied)
		batch.Reset()
		at = next
		return nil
	}

	scan := t.scan
	scan.Range, scan.Ordered = schema.KeyRange{From: at.From, To: at.To}, true
	var seen int64
	var numbered []schema.Cell
	err := c.snapshot.Rows(ctx, scan, func(row []schema.Cell) error {
		if seen++; seen <= at.Copied {
			return nil
		}
		if len(batch.Rows()) >= maxRows || batch.Size() >= commitBytes {
			if err := flush(false); err != nil {
				return err
			}
		}
		if t.rowNumber != nil {
			number := schema.Cell{Text: strconv.FormatInt(bitreverse.Positive(seen), 10), Valid: true}
			numbered = append(append(numbered[:0], row...), number)
			row = numbered
		}
		return t.add(batch, row)
	})
	if err != nil {
		return err
	}
	return flush(true)
}

func explainCommit(t *table, err error) error {
	switch {
	case errors.Is(err, errKeyTaken):
		return fmt.Errorf("migrate: %s: %w; either two rows of the source get one key, or the source or the table has changed since the copy began", t.Name, err)
	case spanner.ErrCode(err) == codes.FailedPrecondition && strings.Contains(strings.ToLower(spanner.ErrDesc(err)), "foreign key"):
		return fmt.Errorf("migrate: %s: %w; rows come in any order, so drop the foreign key and run again, and Constrain will put it back", t.Name, err)
	}
	return fmt.Errorf("migrate: %s: %w", t.Name, err)
}
