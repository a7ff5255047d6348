package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/keyspan-go/keyspan/internal/progress"
	"github.com/keyspan-go/keyspan/migrate/internal/convert"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// CheckValues converts every row of the snapshot as a copy would, and calls
// found, never concurrently, for each value that would stop it. In the same scan the
// server tests the rows against those checks of source that it may not have enforced.
func CheckValues(ctx context.Context, p *plan.Plan, source *schema.Schema, snapshot schema.Snapshot, opts Options, found func(plan.Finding)) error {
	tables, err := convert.NewTables(p)
	if err != nil {
		return err
	}
	tables = slices.DeleteFunc(tables, func(t *convert.Table) bool { return slices.Contains(opts.Skip, t.Name) })
	start, rows := progress.State{Phase: progress.Prepare}, make([]int64, len(tables))
	for i, t := range tables {
		if rows[i], err = snapshot.Count(ctx, t.Source); err != nil {
			return fmt.Errorf("migrate: %w", err)
		}
		start.Total += rows[i]
	}
	opts.Meter.Set(start)

	var mu sync.Mutex
	report := func(f plan.Finding) {
		mu.Lock()
		defer mu.Unlock()
		found(f)
	}
	doubtful := doubtfulChecks(p, source)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(opts.Workers, DefaultReaders))
	for i, t := range tables {
		ranges, err := t.Split(ctx, snapshot, rows[i])
		if err != nil {
			return cmp.Or(group.Wait(), fmt.Errorf("migrate: %w", err))
		}
		var checks []doubtfulCheck
		if len(t.Checks) > 0 {
			checks = doubtful[t.Source]
		}
		for _, r := range ranges {
			group.Go(func() error { return checkRange(ctx, t, checks, snapshot, r, opts.Meter, report) })
		}
	}
	return group.Wait()
}

func checkRange(ctx context.Context, t *convert.Table, checks []doubtfulCheck, snapshot schema.Snapshot, r schema.KeyRange,
	meter *progress.Meter, found func(plan.Finding),
) error {
	report := func(object string, row []schema.Cell, err error, fix string) {
		found(plan.Finding{
			Kind: plan.DoesNotFit, Severity: plan.Error, Object: object,
			Problem: fmt.Sprintf("row %s: %v", t.LabelCells(row), err), Fix: fix,
		})
	}
	column := func(i int) string { return schema.ColumnRef{Table: t.Source, Column: t.Read[i].Source}.String() }
	scan := t.Scan
	scan.Range = r
	scan.Garbled = func(row []schema.Cell, i int, err error) {
		report(column(i), row, err, "correct it in the source, or give the column its true character set")
	}
	var n int64
	err := rowsChecked(ctx, snapshot, scan, checks, func(cells []schema.Cell) error {
		row := cells[:len(scan.Columns)]
		for i, broken := range cells[len(row):] {
			if broken.Valid {
				report(checks[i].object, row, fmt.Errorf("it breaks CHECK (%s)", checks[i].expr),
					"correct it in the source, or list the check under Exclude in the options")
			}
		}
		for i, c := range t.Read {
			if _, err := c.Value(row[i]); err != nil {
				report(column(i), row, err, convert.Advice)
			}
		}
		if err := t.CheckKeys(row); err != nil {
			report(t.Source.String(), row, err, "shorten it in the source")
		}
		if n++; n == commitRows {
			meter.Add(t.Name, n)
			n = 0
		}
		return nil
	})
	meter.Add(t.Name, n)
	return err
}
