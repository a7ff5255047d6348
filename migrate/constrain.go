package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/spanner"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/spannerdb"
)

// Constrain adds those of the plan's indexes and foreign keys that do
// not exist yet. They come after the rows, which then load faster and in any order.
//
// If rows block a foreign key, the error is a [*plan.FindingsError] that names them.
func Constrain(ctx context.Context, db *spannerdb.Database, p *plan.Plan, opts Options) error {
	if err := awaitEarlierDDL(ctx, db, p); err != nil {
		return err
	}
	s, err := readObjects(ctx, db, p)
	if err != nil {
		return err
	}
	missing := s.missing(p.After)
	err = createMissing(ctx, db, missing, PhaseConstrain, opts)
	failed, ok := errors.AsType[*spannerdb.DDLError](err)
	if !ok || failed.Operation != "" {
		return err
	}
	findings, findErr := findOrphans(ctx, db, p, missing[failed.Applied:])
	if findErr != nil || len(findings) == 0 {
		return err
	}
	return shortfall(findings)
}

// findOrphans reports the rows that block the foreign keys among statements.
func findOrphans(ctx context.Context, db *spannerdb.Database, p *plan.Plan, statements []plan.Statement) ([]plan.Finding, error) {
	wanted := map[ddl.ColumnRef]bool{} // table and constraint
	for _, s := range statements {
		wanted[ddl.ColumnRef{Table: s.Table, Column: s.Name[strings.LastIndexByte(s.Name, '.')+1:]}] = true
	}
	var findings []plan.Finding
	for _, t := range p.Tables {
		for _, fk := range t.ForeignKeys {
			if !wanted[ddl.ColumnRef{Table: t.Name, Column: fk.Name}] {
				continue
			}
			orphans, err := listOrphans(ctx, db, t, fk)
			if err != nil {
				return nil, fmt.Errorf("migrate: %s: looking for orphans: %w", t.Name, err)
			}
			if len(orphans) > 0 {
				findings = append(findings, plan.Finding{
					Kind: plan.Orphans, Severity: plan.Error, Object: t.Name,
					Problem: fmt.Sprintf("foreign key %s is blocked by rows that match none in %s, such as %s", fk.Name, fk.References, strings.Join(orphans, ", ")),
					Fix:     "delete them or add their parents, in the source and in Spanner alike, and run again",
				})
			}
		}
	}
	return findings, nil
}

// maxExamples is how many rows a finding names.
const maxExamples = 5

// listOrphans names the first rows that break fk, by their key and their reference.
func listOrphans(ctx context.Context, db *spannerdb.Database, t plan.Table, fk plan.ForeignKey) ([]string, error) {
	q, names := quoter{dialect: db.Dialect}, slices.Concat(t.PrimaryKey, fk.Columns)
	var present, matched []string
	for i, name := range fk.Columns {
		present = append(present, "c."+q.name(name)+" IS NOT NULL")
		matched = append(matched, "p."+q.name(fk.ReferencedColumns[i])+" = c."+q.name(name))
	}
	query := fmt.Sprintf("SELECT %s FROM %s AS c WHERE %s AND NOT EXISTS (SELECT 1 FROM %s AS p WHERE %s) LIMIT %d",
		q.columns("c", names), q.name(t.Name), strings.Join(present, " AND "), q.name(fk.References), strings.Join(matched, " AND "), maxExamples)
	if q.err != nil {
		return nil, q.err
	}
	var orphans []string
	err := queryRows(ctx, db, query, func(row *spanner.Row) error {
		parts := make([]string, len(names))
		for i, name := range names {
			parts[i] = name + "=" + valueText(row.ColumnValue(i))
		}
		key := len(t.PrimaryKey)
		orphans = append(orphans, "("+strings.Join(parts[:key], ", ")+") with "+strings.Join(parts[key:], " and "))
		return nil
	})
	return orphans, err
}
