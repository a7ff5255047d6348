package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"cloud.google.com/go/spanner"

	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
	"github.com/keyspan-go/keyspan/spannerdb"
)

var (
	// ErrNotEmpty reports a table that holds rows which [Copy] did not write.
	ErrNotEmpty = errors.New("already holds rows; delete them, use another database, or name it in Options.LoadedElsewhere")

	// ErrOtherPlan reports a database whose migration was begun with a plan for other tables.
	ErrOtherPlan = errors.New("it was begun with a plan for other tables or types; go on with that plan, or use a new database")

	errNoSource = errors.New("migrate: the source is nil")
)

// NewPlan reads and measures a live source, and gives both to [plan.New].
//
// It also finds, by their values, the columns that hold another's UUIDs in a
// different spelling with no foreign key, and respells them so that joins hold.
func NewPlan(ctx context.Context, src schema.Source, opts plan.Options) (*plan.Plan, error) {
	if isNil(src) {
		return nil, errNoSource
	}
	s, err := src.Schema(ctx)
	if err != nil {
		return nil, err
	}
	surveys, err := plan.Surveys(s)
	if err != nil {
		return nil, err
	}
	stats, err := src.Measure(ctx, withoutTables(surveys, opts.LeaveBehind))
	if err != nil {
		return nil, err
	}
	var respelled []plan.Finding
	for { // respelling one column may break its join with another
		p, err := plan.New(s, stats, opts)
		if err != nil {
			return nil, err
		}
		columns, err := findUnlinked(ctx, p, src)
		if err != nil {
			return nil, err
		}
		if len(columns) == 0 {
			p.Findings = append(respelled, p.Findings...)
			return p, nil
		}
		var findings []plan.Finding
		if opts, findings, err = linkUUIDs(opts, columns); err != nil {
			return nil, err
		}
		respelled = append(respelled, findings...)
	}
}

// withoutTables spares the source a scan of the named tables, which may be huge or unreadable.
func withoutTables(surveys []schema.Survey, names []string) []schema.Survey {
	named := func(table schema.Name) bool { return slices.Contains(names, table.String()) }
	for i, s := range surveys {
		surveys[i].References = slices.DeleteFunc(s.References, func(k schema.ForeignKey) bool { return named(k.RefTable) })
	}
	return slices.DeleteFunc(surveys, func(s schema.Survey) bool { return named(s.Table) })
}

// Run is the whole move: [Create], [Copy], [Constrain], [Seal] and [Verify], whose
// results it returns. Stopped at any point, it goes on when called again with
// the same plan, or with a new plan of the same source.
//
// Once a Run has ended well the rows are the application's. A later Run creates
// and copies nothing, and only notes the tables that have changed in Spanner. It
// still fails if rows have changed in the source, or a generator is unsafe.
func Run(ctx context.Context, db *spannerdb.Database, p *plan.Plan, src schema.Source, opts Options) (*Report, error) {
	if isNil(src) {
		return nil, errNoSource
	}
	s, err := readStanding(ctx, db, p)
	if err != nil {
		return nil, err
	}
	finished := slices.ContainsFunc(p.Tables, func(t plan.Table) bool { return s.verified(t.Name) != "" })
	if !finished {
		if err := load(ctx, db, p, src, opts); err != nil {
			return nil, err
		}
	}
	applied, scan, err := seal(ctx, db, p, src, opts)
	if err != nil {
		return nil, err
	}
	if len(applied) > 0 {
		scan = nil // it describes the generators as they were
	}
	if s, err = readStanding(ctx, db, p); err != nil {
		return nil, err
	}
	report, err := verify(ctx, db, p, src, s, scan, opts)
	if err != nil || finished {
		return report, err
	}
	return report, recordVerified(ctx, db, p, s, report)
}

func load(ctx context.Context, db *spannerdb.Database, p *plan.Plan, src schema.Source, opts Options) error {
	// Verify would say the same, but only after the whole copy.
	uncovered, err := checkCoverage(ctx, p, src)
	if err := cmp.Or(err, shortfall(uncovered)); err != nil {
		return err
	}
	if err := Create(ctx, db, p, opts); err != nil {
		return err
	}
	if err := Copy(ctx, db, p, src, opts); err != nil {
		return err
	}
	return Constrain(ctx, db, p, opts)
}

// recordVerified takes one commit, which holds the 5,000 tables that a database can have.
func recordVerified(ctx context.Context, db *spannerdb.Database, p *plan.Plan, s *standing, report *Report) error {
	var firsts []checkpoint
	for _, t := range report.Tables {
		first := newCheckpoint(p, t.Name, 0) // for a table loaded elsewhere
		if parts := s.checkpoints[t.Name]; len(parts) > 0 {
			first = parts[0]
		}
		first.Done, first.Verified = true, t.digest
		firsts = append(firsts, first)
	}
	err := newCommitter(db).transact(ctx, func(_ context.Context, tx *spanner.ReadWriteTransaction) error {
		return tx.BufferWrite(writeAll(firsts, spanner.InsertOrUpdate))
	})
	if err != nil {
		return fmt.Errorf("migrate: %s: %w", ProgressTable, err)
	}
	return nil
}

// isNil is true of a nil pointer too.
func isNil(src schema.Source) bool {
	v := reflect.ValueOf(src)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// checkTarget reports why p cannot be carried out in db, without asking Spanner.
func checkTarget(db *spannerdb.Database, p *plan.Plan) error {
	switch {
	case db == nil || db.Client == nil || db.Admin == nil:
		return errors.New("migrate: the database or one of its clients is nil; get one from spannerdb.Open")
	case db.Dialect == 0:
		return fmt.Errorf("migrate: %s: its dialect is not set; get it from spannerdb.Open or DetectDialect", db.ID())
	case p == nil:
		return errors.New("migrate: the plan is nil")
	}
	if err := p.Validate(); err != nil {
		return err
	}
	if p.Dialect != db.Dialect {
		return fmt.Errorf("migrate: %s: its dialect is %v and the plan's is %v; plan for %[2]v, or use another database", db.ID(), db.Dialect, p.Dialect)
	}
	if slices.ContainsFunc(p.Tables, func(t plan.Table) bool { return strings.EqualFold(t.Name, ProgressTable) }) {
		return fmt.Errorf("migrate: %s: the name is kept for the migration's progress; rename the table", ProgressTable)
	}
	return nil
}
