package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// A tester is a snapshot whose server can test rows, as those of PostgreSQL and MySQL can.
type tester interface {
	RowsTested(ctx context.Context, scan schema.Scan, tests []string, each func([]schema.Cell) error) error
}

// A doubtfulCheck is one that the plan carries over, and that the source's rows may
// break: PostgreSQL's check is NOT VALID, or MariaDB's checks were turned off for a write.
type doubtfulCheck struct {
	object string // as findings name it
	expr   string // in the source's SQL
}

// doubtfulChecks returns those of each table that has any.
func doubtfulChecks(p *plan.Plan, source *schema.Schema) map[schema.Name][]doubtfulCheck {
	checks := map[schema.Name][]doubtfulCheck{}
	for _, t := range source.Tables {
		for _, check := range t.Checks {
			object := "check " + t.Name.String() + "." + check.Name
			if (check.NotValidated || p.Source == schema.MySQL) && !leavesOut(p, object) {
				checks[t.Name] = append(checks[t.Name], doubtfulCheck{object, check.Expr})
			}
		}
	}
	return checks
}

// rowsChecked reads the rows of a scan. If the snapshot's server can test them, each
// has one more cell for each check, which is valid if the row breaks it.
func rowsChecked(ctx context.Context, snapshot schema.Snapshot, scan schema.Scan, checks []doubtfulCheck, each func([]schema.Cell) error) error {
	if limited, ok := snapshot.(limitedSnapshot); ok {
		snapshot, each = limited.Snapshot, limited.paced(ctx, each)
	}
	server, ok := snapshot.(tester)
	if !ok || len(checks) == 0 {
		return snapshot.Rows(ctx, scan, each)
	}
	var objects, tests []string
	for _, check := range checks {
		objects, tests = append(objects, check.object), append(tests, "NOT ("+check.expr+")")
	}
	if err := server.RowsTested(ctx, scan, tests, each); err != nil {
		return fmt.Errorf("migrate: testing rows against %s: %w", strings.Join(objects, ", "), err)
	}
	return nil
}

// leavesOut reports whether the plan says that Spanner will not have a check, or not all of it.
func leavesOut(p *plan.Plan, object string) bool {
	return slices.ContainsFunc(p.Findings, func(f plan.Finding) bool {
		return f.Object == object && (f.Kind == plan.RuleLost || f.Kind == plan.NotCarried || f.Kind == plan.LimitsKey)
	})
}
