package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"cloud.google.com/go/spanner"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/keyspan-go/keyspan/migrate/internal/convert"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
	"github.com/keyspan-go/keyspan/spannerdb"
)

// compareTables compares the rows of all tables, several at a time.
func compareTables(ctx context.Context, db *spannerdb.Database, p *plan.Plan, src schema.Source, s *standing, opts Options) ([]TableReport, []plan.Finding, error) {
	tables, err := prepareTables(p)
	if err != nil {
		return nil, nil, err
	}
	snapshot, err := src.Snapshot(ctx, opts.workers())
	if err != nil {
		return nil, nil, fmt.Errorf("migrate: %w", err)
	}
	defer snapshot.Close()

	start := Progress{Phase: PhaseVerify}
	comparisons, reads := make([]comparison, len(tables)), semaphore.NewWeighted(int64(opts.workers()))
	for i, t := range tables {
		rows, err := snapshot.Count(ctx, t.Source)
		if err != nil {
			return nil, nil, fmt.Errorf("migrate: %w", err)
		}
		comparisons[i] = comparison{table: t, stored: s.tables[strings.ToLower(t.Name)], db: db, snapshot: snapshot, workers: opts.workers(), reads: reads, rows: rows}
		start.Total += rows
	}
	meter := newMeter(opts, start)
	reports, findings := make([]TableReport, len(tables)), make([][]plan.Finding, len(tables))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(opts.workers())
	for i, c := range comparisons {
		group.Go(func() (err error) {
			reports[i], findings[i], err = c.run(ctx, meter, s.verified(c.Name))
			return err
		})
	}
	err = group.Wait()
	return reports, slices.Concat(findings...), err
}

// A comparison reads one table on both sides.
type comparison struct {
	*table
	stored   *spannerdb.Table // as Spanner has it
	db       *spannerdb.Database
	snapshot schema.Snapshot
	workers  int
	reads    *semaphore.Weighted // of Spanner, by all comparisons
	rows     int64               // as the source counts them
	spans    []spanner.KeySet    // that divide the table in Spanner
}

// run takes a difference for the application's doing if verified is the source's digest.
func (c comparison) run(ctx context.Context, meter *meter, verified string) (TableReport, []plan.Finding, error) {
	want, got := newDigest(c.rows), newDigest(c.rows)
	var size atomic.Int64
	err := c.readSource(ctx, func(r *hashedRow) {
		want.add(r)
		size.Add(int64(len(r.normal) + valueOverhead*len(r.values)))
	})
	if err == nil {
		c.spans, err = c.divideSpanner(ctx, size.Load())
	}
	if err == nil {
		err = c.readSpanner(ctx, meter, got.add)
	}
	if err != nil {
		return TableReport{}, nil, err
	}
	differing := want.differences(got)
	report := TableReport{Name: c.Name, SourceRows: want.rows(), Rows: got.rows(), Equal: len(differing) == 0, digest: want.String()}
	finding := plan.Finding{Kind: RowsDiffer, Severity: plan.Error, Object: c.Name}
	switch {
	case report.SourceRows != c.rows:
		finding.Problem = fmt.Sprintf("the source counted %d rows and gave %d", c.rows, report.SourceRows)
		finding.Fix = "stop all writes to the source and run again"
	case report.Equal:
		return report, nil, nil
	case verified == report.digest:
		finding.Severity, finding.Problem = plan.Note, "has been written to in Spanner since the migration was verified"
		finding.Fix = "nothing to do if that was the application"
	default:
		examples, err := c.nameDifferences(ctx, want, differing)
		if err != nil {
			return report, nil, err
		}
		finding.Problem = fmt.Sprintf("differs from the source, with %d rows against its %d: %s", report.Rows, report.SourceRows, strings.Join(examples, ", "))
		finding.Fix = "if either side was written to, stop that, then correct the rows or migrate to a new database"
	}
	return report, []plan.Finding{finding}, nil
}

// readSource calls visit, concurrently, for each row as it should be in Spanner.
func (c comparison) readSource(ctx context.Context, visit func(*hashedRow)) error {
	ranges, err := c.split(ctx, c.snapshot, c.rows)
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.workers)
	for _, r := range ranges {
		group.Go(func() error {
			scan, batch, hashed := c.scan, convert.NewBatch(c.columns), &hashedRow{table: c.table}
			scan.Range = r
			return c.snapshot.Rows(ctx, scan, func(row []schema.Cell) error {
				batch.Reset()
				if err := c.add(batch, row); err != nil {
					return err
				}
				visit(hashed.set(batch.Rows()[0].Values))
				return nil
			})
		})
	}
	return group.Wait()
}
