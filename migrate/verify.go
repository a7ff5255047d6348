package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
	"github.com/keyspan-go/keyspan/spannerdb"
)

// The kinds of finding that [Verify] adds to those of package plan.
const (
	RowsDiffer    plan.Kind = "rows_differ"    // Spanner's rows are not the source's
	MissingObject plan.Kind = "missing_object" // something in the plan is not in Spanner
)

// A Report is what [Verify] saw.
type Report struct {
	Tables   []TableReport  `json:"tables"`
	Findings []plan.Finding `json:"findings,omitempty"`
}

// A TableReport is the comparison of one table.
type TableReport struct {
	Name       string `json:"name"`
	SourceRows int64  `json:"source_rows,string"`
	Rows       int64  `json:"rows,string"` // in Spanner
	Equal      bool   `json:"equal"`       // in every value of every row

	digest string // of the source's rows
}

// shortfall returns the findings that are errors as one, or nil if none is.
func shortfall(findings []plan.Finding) error {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f plan.Finding) bool { return f.Severity < plan.Error })
	if len(findings) == 0 {
		return nil
	}
	return fmt.Errorf("migrate: %w", &plan.FindingsError{Findings: findings})
}

// Verify proves a migration, however its rows were loaded, and writes nothing.
// It checks that every object of the plan exists, that every table has exactly
// the source's rows, that no rows were left behind unasked, and that no
// generator can issue a stored key.
//
// It reads both sides in full and compares digests, in memory that does not grow
// with the tables. Any shortfall is a [*plan.FindingsError], which names rows and
// columns that differ, and comes with the report.
func Verify(ctx context.Context, db *spannerdb.Database, p *plan.Plan, src schema.Source, opts Options) (*Report, error) {
	if isNil(src) {
		return nil, errNoSource
	}
	s, err := readObjects(ctx, db, p)
	if err != nil {
		return nil, err
	}
	return verify(ctx, db, p, src, s, nil, opts)
}

// verify excuses a table that s has as verified against the source as it is now.
// It scans the keys unless it is given a scan.
func verify(ctx context.Context, db *spannerdb.Database, p *plan.Plan, src schema.Source, s *standing, scan *plannedScan, opts Options) (*Report, error) {
	report := &Report{Findings: checkTables(p, s)}
	if len(report.Findings) > 0 {
		return report, shortfall(report.Findings) // the rest cannot be read
	}
	for _, check := range []func() ([]plan.Finding, error){
		func() ([]plan.Finding, error) { return checkCoverage(ctx, p, src) },
		func() ([]plan.Finding, error) { return checkUnlinked(ctx, p, src) },
		func() (findings []plan.Finding, err error) {
			report.Tables, findings, err = compareTables(ctx, db, p, src, s, opts)
			return findings, err
		},
		func() ([]plan.Finding, error) { return checkConstraints(ctx, db, p, s) },
		func() ([]plan.Finding, error) {
			if scan != nil {
				return scan.findings(p), nil
			}
			return checkGenerators(ctx, db, p)
		},
	} {
		findings, err := check()
		if err != nil {
			return nil, err
		}
		report.Findings = append(report.Findings, findings...)
	}
	return report, shortfall(report.Findings)
}

func checkTables(p *plan.Plan, s *standing) []plan.Finding {
	var findings []plan.Finding
	for i := range p.Tables {
		if problem := s.mismatch(&p.Tables[i]); problem != "" {
			findings = append(findings, plan.Finding{
				Kind: MissingObject, Severity: plan.Error, Object: p.Tables[i].Name, Problem: problem, Fix: "create the table as the plan has it",
			})
		}
	}
	return findings
}

func checkConstraints(ctx context.Context, db *spannerdb.Database, p *plan.Plan, s *standing) ([]plan.Finding, error) {
	missing := s.missing(p.After)
	findings, err := findOrphans(ctx, db, p, missing)
	for _, m := range missing {
		findings = append(findings, plan.Finding{
			Kind: MissingObject, Severity: plan.Error, Object: m.Name, DDL: []string{m.SQL},
			Problem: fmt.Sprintf("this %s of %s does not exist", strings.ReplaceAll(m.Creates.String(), "_", " "), m.Table), Fix: "call Constrain",
		})
	}
	return findings, err
}
