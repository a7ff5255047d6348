package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/keyspan-go/keyspan/internal/nilness"
	"github.com/keyspan-go/keyspan/migrate/internal/load"
	"github.com/keyspan-go/keyspan/migrate/internal/uuidjoin"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// DryRun plans the move of a live source and converts every row, without Spanner.
// It calls found, never concurrently, for each value that would stop the copy.
// It returns the plan, or an error if the move would not go through.
//
// Where values stop [NewPlan], which names one for each column, DryRun lists them all.
func DryRun(ctx context.Context, src schema.Source, choices plan.Options, opts Options, found func(plan.Finding)) (*plan.Plan, error) {
	if nilness.IsNil(src) {
		return nil, errNoSource
	}
	if err := opts.check(); err != nil {
		return nil, err
	}
	src = forDryRun(ctx, src, opts)
	p, planErr := NewPlan(ctx, src, choices)
	blocked, ok := errors.AsType[*plan.FindingsError](planErr)
	if planErr != nil && !ok {
		return nil, planErr
	}
	if planErr != nil {
		if p = planDespite(ctx, src, choices, blocked.Findings); p == nil {
			return nil, planErr
		}
	}
	if err := errors.Join(cmp.Or(planErr, p.Validate()), checkValues(ctx, p, src, opts, found)); err != nil {
		return nil, err
	}
	return p, nil
}

// planDespite plans without the statistics that gave the findings. It returns nil if that fails too.
func planDespite(ctx context.Context, src schema.Source, choices plan.Options, findings []plan.Finding) *plan.Plan {
	s, stats, err := measure(ctx, src, choices)
	if err != nil {
		return nil
	}
	blocked := map[string]bool{}
	for _, f := range findings {
		blocked[f.Object] = true
	}
	for i, t := range stats.Tables {
		columns := slices.DeleteFunc(t.Columns, func(c schema.ColumnStats) bool {
			return blocked[schema.ColumnRef{Table: t.Table, Column: c.Column}.String()]
		})
		stats.Tables[i] = schema.TableStats{Table: t.Table, Rows: t.Rows, Columns: columns}
	}
	p, err := plan.New(s, stats, choices)
	if err != nil {
		p, _ = plan.New(s, nil, choices)
	}
	return p
}

// CheckValues is [DryRun] for a plan that exists already.
func CheckValues(ctx context.Context, p *plan.Plan, src schema.Source, opts Options, found func(plan.Finding)) error {
	if nilness.IsNil(src) {
		return errNoSource
	}
	if err := cmp.Or(opts.check(), p.Validate()); err != nil {
		return err
	}
	src = forDryRun(ctx, src, opts)
	if err := checkCoverage(ctx, p, src); err != nil {
		return err
	}
	return errors.Join(uuidjoin.Refuse(ctx, p, src), checkValues(ctx, p, src, opts, found))
}

func checkValues(ctx context.Context, p *plan.Plan, src schema.Source, opts Options, found func(plan.Finding)) error {
	source, err := src.Schema(ctx)
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	values := 0
	count := func(f plan.Finding) {
		if values++; found != nil {
			found(f)
		}
	}
	err = withSnapshot(ctx, src, opts.readers(), func(snapshot schema.Snapshot) error {
		return load.CheckValues(ctx, p, source, snapshot, opts.load(), count)
	})
	if err == nil && values > 0 {
		err = fmt.Errorf("migrate: values that would stop the copy: %d", values)
	}
	return err
}

// forDryRun returns src under the rate limit, with its catalog read only once.
func forDryRun(ctx context.Context, src schema.Source, opts Options) schema.Source {
	read := sync.OnceValues(func() (*schema.Schema, error) { return src.Schema(ctx) })
	return fixedSchema{load.LimitRate(src, opts.RowsPerSecond), read}
}

type fixedSchema struct {
	schema.Source
	read func() (*schema.Schema, error)
}

func (s fixedSchema) Schema(context.Context) (*schema.Schema, error) { return s.read() }
