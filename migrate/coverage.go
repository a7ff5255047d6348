package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// checkCoverage finds what the source has that the plan neither carries nor was
// asked to leave behind. All of it is an error, but for a table with no rows.
func checkCoverage(ctx context.Context, p *plan.Plan, src schema.Source) ([]plan.Finding, error) {
	now, err := src.Schema(ctx)
	if err != nil {
		return nil, fmt.Errorf("migrate: %w", err)
	}
	planned := map[schema.ColumnRef]bool{}
	for _, t := range p.Tables {
		planned[schema.ColumnRef{Table: t.Source}] = true
		for _, c := range t.Columns {
			planned[schema.ColumnRef{Table: t.Source, Column: c.Source}] = true
		}
	}
	var findings []plan.Finding
	var unplanned []schema.Name
	for _, t := range now.Tables {
		switch {
		case planned[schema.ColumnRef{Table: t.Name}]:
			for _, c := range t.Columns {
				if ref := (schema.ColumnRef{Table: t.Name, Column: c.Name}); !planned[ref] {
					findings = append(findings, notPlanned(ref.String(), plan.Error, "its values are left behind", ""))
				}
			}
		case t.PartitionOf == schema.Name{} && !slices.Contains(p.LeftBehind, t.Name.String()):
			unplanned = append(unplanned, t.Name)
		}
	}
	for _, x := range now.Skipped {
		// A table's history is named with a suffix.
		asked := slices.ContainsFunc(p.LeftBehind, func(name string) bool { return strings.HasPrefix(name+":", x.Object+":") })
		if x.Rows && !asked {
			findings = append(findings, notPlanned(x.Object+" ("+x.What+")", plan.Error, "its rows are left behind", orLeaveBehind))
		}
	}
	more, err := countUnplanned(ctx, src, unplanned)
	if err != nil {
		return nil, fmt.Errorf("migrate: counting the rows that the plan leaves out: %w", err)
	}
	return append(findings, more...), nil
}

func countUnplanned(ctx context.Context, src schema.Source, tables []schema.Name) ([]plan.Finding, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	snapshot, err := src.Snapshot(ctx, 1)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	findings := make([]plan.Finding, len(tables))
	for i, name := range tables {
		switch rows, err := snapshot.Count(ctx, name); {
		case err != nil:
			return nil, err
		case rows == 0:
			findings[i] = notPlanned(name.String(), plan.Warning, "Spanner lacks this empty table", orLeaveBehind)
		default:
			findings[i] = notPlanned(name.String(), plan.Error, fmt.Sprintf("its rows (%d) are left behind", rows), orLeaveBehind)
		}
	}
	return findings, nil
}

const orLeaveBehind = "; or list it under LeaveBehind in the plan's options"

func notPlanned(object string, severity plan.Severity, consequence, otherFix string) plan.Finding {
	return plan.Finding{
		Kind: plan.NotCarried, Severity: severity, Object: object,
		Problem: "is in the source but not in the plan, so " + consequence,
		Fix:     "plan again from the source as it is now, and migrate to a new database if the copy has begun" + otherFix,
	}
}
