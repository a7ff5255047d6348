package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/keys"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// An unlinked column holds another column's UUIDs with no foreign key to say so.
// The plan respells those and would copy it as it is, so joins would lose rows.
type unlinked struct {
	column schema.Column
	table  schema.Name
	stats  schema.ColumnStats

	sample uuidSample
	of     schema.ColumnRef // where a sampled value was found
	layout keys.UUIDLayout  // of its bytes, if it is binary
}

func (u *unlinked) String() string {
	return schema.ColumnRef{Table: u.table, Column: u.column.Name}.String()
}

func (u *unlinked) finding(severity plan.Severity, kind plan.Kind, consequence, fix string) plan.Finding {
	return plan.Finding{
		Kind: kind, Severity: severity, Object: u.String(), Fix: fix,
		Problem: fmt.Sprintf("it holds UUIDs of %v with no foreign key, %s", u.of, consequence),
	}
}

// findUnlinked returns the unlinked columns of p. It reads no row unless p has
// UUIDs, and the server finds some spelled otherwise in a column that p leaves alone.
func findUnlinked(ctx context.Context, p *plan.Plan, src schema.Source) ([]*unlinked, error) {
	suspects, err := measureSuspects(ctx, p, src)
	if err != nil || len(suspects) == 0 {
		return nil, err
	}
	snapshot, err := src.Snapshot(ctx, 1)
	if err != nil {
		return nil, fmt.Errorf("migrate: %w", err)
	}
	defer snapshot.Close()
	values := func(table schema.Name, c schema.Column, each func(string)) error {
		return snapshot.Rows(ctx, schema.Scan{Table: table, Columns: []schema.Column{c}}, func(row []schema.Cell) error {
			if row[0].Valid {
				each(row[0].Text)
			}
			return nil
		})
	}

	holders := map[string][]*unlinked{} // by sampled value
	for _, u := range suspects {
		if err := values(u.table, u.column, u.note); err != nil {
			return nil, fmt.Errorf("migrate: %w", err)
		}
		for value := range u.sample.values {
			holders[value] = append(holders[value], u)
		}
	}
	for _, t := range p.Tables {
		for _, c := range t.Columns {
			if !ownsUUIDs(c) {
				continue
			}
			err := values(t.Source, sourceColumn(c), func(value string) {
				canonical, _ := keys.CanonicalUUID(value) // empty if it is none
				if c.Conversion == plan.UUIDBytes {
					canonical, _ = keys.CanonicalUUIDBytes([]byte(value), c.UUIDLayout)
				}
				for _, u := range slices.Concat(holders[value], holders[canonical]) {
					u.of = schema.ColumnRef{Table: t.Source, Column: c.Source}
					if u.column.Type.Kind == schema.TypeBytes {
						u.layout = c.UUIDLayout
					}
				}
			})
			if err != nil {
				return nil, fmt.Errorf("migrate: %w", err)
			}
		}
	}
	return slices.DeleteFunc(suspects, func(u *unlinked) bool { return u.of.Column == "" }), nil
}

// ownsUUIDs reports whether c becomes UUID text, and takes its values from no other column.
func ownsUUIDs(c plan.Column) bool {
	return (c.Conversion == plan.UUIDText || c.Conversion == plan.UUIDBytes) && !c.Array && len(c.SourceRefs) == 0
}

// measureSuspects returns the columns that p copies as they are, and that hold
// UUIDs as bytes or in another spelling than Spanner's.
func measureSuspects(ctx context.Context, p *plan.Plan, src schema.Source) ([]*unlinked, error) {
	owned := map[plan.Conversion]bool{}
	for _, t := range p.Tables {
		for _, c := range t.Columns {
			owned[c.Conversion] = owned[c.Conversion] || ownsUUIDs(c)
		}
	}
	if !owned[plan.UUIDText] && !owned[plan.UUIDBytes] {
		return nil, nil
	}
	const uuidBytes, uuidDigits = 16, 32
	var surveys []schema.Survey
	asked := map[schema.ColumnRef]schema.Column{}
	for _, t := range p.Tables {
		survey := schema.Survey{Table: t.Source}
		for _, c := range t.Columns {
			kind, length := c.SourceType.Kind, c.SourceType.Length
			text := (kind == schema.TypeChar || kind == schema.TypeString) && c.Conversion != plan.UUIDText && (length == 0 || length >= uuidDigits)
			binary := kind == schema.TypeBytes && c.Conversion == plan.Bytes && length == uuidBytes && owned[plan.UUIDBytes]
			if (text || binary) && c.SourceType.Dims == 0 && !c.Chosen {
				survey.Columns = append(survey.Columns, schema.ColumnSurvey{Column: c.Source, Type: c.SourceType, UUIDs: true})
				asked[schema.ColumnRef{Table: t.Source, Column: c.Source}] = sourceColumn(c)
			}
		}
		if len(survey.Columns) > 0 {
			surveys = append(surveys, survey)
		}
	}
	stats, err := src.Measure(ctx, surveys)
	if err != nil {
		return nil, fmt.Errorf("migrate: %w", err)
	}
	var suspects []*unlinked
	for _, t := range stats.Tables {
		for _, s := range t.Columns {
			if c := asked[schema.ColumnRef{Table: t.Table, Column: s.Column}]; s.Respelled > 0 || c.Type.Kind == schema.TypeBytes {
				suspects = append(suspects, &unlinked{column: c, table: t.Table, stats: s})
			}
		}
	}
	return suspects, nil
}

// note samples a value that would no longer match: bytes as they are, and text in its canonical form.
func (u *unlinked) note(value string) {
	if u.column.Type.Kind == schema.TypeBytes {
		if !isPlaceholder(value, "\x00", "\xff") {
			u.sample.add(value)
		}
	} else if canonical, err := keys.CanonicalUUID(value); err == nil && canonical != value && !isPlaceholder(canonical, "0-", "f-") {
		u.sample.add(canonical)
	}
}

// isPlaceholder reports whether a value is all zeros or all ones, which digests
// and addresses hold too, and which so shows no join.
func isPlaceholder(value, zeros, ones string) bool {
	return strings.Trim(value, zeros) == "" || strings.Trim(value, ones) == ""
}

// maxSample is how many of a column's distinct values are looked for.
const maxSample = 10_000

// A uuidSample keeps the values whose fingerprints have no bit of mask, which
// grows as they come. So it does not depend on their order, or on how often each comes.
type uuidSample struct {
	values map[string]int64
	mask   int64
}

func (s *uuidSample) add(value string) {
	if s.values == nil {
		s.values = map[string]int64{}
	}
	if fingerprint := keys.Fingerprint(value); fingerprint&s.mask == 0 {
		s.values[value] = fingerprint
	}
	for len(s.values) > maxSample {
		s.mask = s.mask<<1 | 1
		maps.DeleteFunc(s.values, func(_ string, fingerprint int64) bool { return fingerprint&s.mask != 0 })
	}
}

// linkUUIDs returns opts with the unlinked columns listed as UUIDs, and a finding for each.
func linkUUIDs(opts plan.Options, columns []*unlinked) (plan.Options, []plan.Finding, error) {
	listed := map[string]keys.UUIDLayout{}
	maps.Copy(listed, opts.UUIDs)
	var linked, blocked []plan.Finding
	for _, u := range columns {
		if _, tried := listed[u.String()]; tried { // dots in names can give two columns one spelling
			blocked = append(blocked, u.finding(plan.Error, plan.NeedsChoice, "and its name is ambiguous", "rename it in the source"))
			continue
		}
		if u.stats.NotUUIDs > 0 {
			blocked = append(blocked, u.finding(plan.Error, plan.NeedsChoice,
				fmt.Sprintf("and cannot be respelled to match them, as it also holds %q", u.stats.NotUUID),
				"in the source, write its UUIDs in lower case with dashes or make the other values NULL; or, if nothing joins on it, set its type in the options"))
			continue
		}
		listed[u.String()] = u.layout
		linked = append(linked, u.finding(plan.Warning, plan.Changed, "so it becomes lower-case text with dashes as they do",
			"to keep it as it is, set its type in the options"))
	}
	opts.UUIDs = listed
	return opts, linked, shortfall(blocked)
}

// checkUnlinked reports the joins that p breaks, as a plan from a dump may.
func checkUnlinked(ctx context.Context, p *plan.Plan, src schema.Source) ([]plan.Finding, error) {
	columns, err := findUnlinked(ctx, p, src)
	findings := make([]plan.Finding, len(columns))
	for i, u := range columns {
		findings[i] = u.finding(plan.Error, plan.NeedsChoice, "and is not respelled as they are, so joins lose rows",
			"plan with NewPlan, or list it under UUIDs in the options, and migrate to a new database; or, if nothing joins on it, set its type in the options")
	}
	return findings, err
}
