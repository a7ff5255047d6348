package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/reserved"
	"github.com/keyspan-go/keyspan/migrate/internal/rules"
	"github.com/keyspan-go/keyspan/migrate/internal/translate"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// database returns the settings under which expressions are translated to a dialect.
func (p *planner) database(d ddl.Dialect) *translate.Database {
	return &translate.Database{
		Source: p.src.Dialect, Dialect: d, Zone: p.zone, ZoneUnknown: p.opts.TimeZone == "" && !translate.IsUTC(p.serverZone),
		Locale: p.locale, Collations: p.src.Collations,
	}
}

// describeRules hands t's columns to package rules, as they now stand.
func (t *table) describeRules(db *translate.Database) {
	var columns []*rules.Column
	for _, c := range t.columns {
		if c.src == nil {
			continue
		}
		c.rule = &rules.Column{
			Column: translate.Column{
				Source: c.src, SourceType: c.SourceType, Name: c.Name, Type: c.Type, Array: c.Array, NotNull: c.NotNull, UUID: c.isUUID(),
			},
			Object: c.String(), Stats: c.stats, Length: c.Length, Keys: c.keyUse,
			InPrimaryKey: c.inKey || c.hashed, InUniqueKey: c.unique, Indexed: c.inIndex || c.keyed(), Retyped: c.Chosen,
			AutoIncrement: db.Source.IsMySQL() && c.autoIncrement,
		}
		columns = append(columns, c.rule)
	}
	t.rules = rules.NewTable(db, columns, t.nameColumn)
}

// inferTypes gives a type to each computed column that declares none: that of
// its expression or, failing that, of a column to which a foreign key joins it.
func (p *planner) inferTypes() {
	db := p.database(ddl.GoogleSQL) // which has the more functions
	untyped := func(c *column) bool { return c.src != nil && c.SourceType.Kind == schema.TypeUnknown }
	for _, t := range p.tables {
		if !slices.ContainsFunc(t.columns, untyped) {
			continue
		}
		p.mapTypes(t)
		t.describeRules(db)
		for _, c := range t.columns {
			if !untyped(c) {
				continue
			}
			if typ, ok := t.rules.TypeOf(c.rule); ok {
				c.SourceType = typ
			} else if i := slices.IndexFunc(c.joined, func(other *column) bool { return !untyped(other) }); i >= 0 {
				c.SourceType = c.joined[i].SourceType
			}
			p.mapType(c)
			c.rule.SourceType, c.rule.Type = c.SourceType, c.Type
		}
	}
}

// markKeyUses finds the columns that will or may hold the keys that Spanner makes.
func (p *planner) markKeyUses() {
	var holders []*column
	narrowest, unowned := 0, false // the digits of the source's narrowest generated key
	for _, g := range p.generators {
		if g.Source != nil && g.Strategy != Ordered {
			narrowest, unowned = int32Digits, unowned || len(g.Columns) == 0
		}
	}
	for _, t := range p.tables {
		for _, c := range t.columns {
			if c.keyUse == rules.DrawsKeys {
				holders, narrowest = append(holders, c), min(narrowest, cmp.Or(digits(c.SourceType), narrowest))
			}
		}
	}
	for i := 0; i < len(holders); i++ {
		for _, c := range holders[i].joined {
			if c.keyUse == rules.NoKeys {
				c.keyUse, holders = rules.Holds, append(holders, c)
			}
		}
	}
	// Many applications refer to rows with no foreign key.
	for _, t := range p.tables {
		for _, c := range t.columns {
			likely := digits(c.SourceType) >= narrowest || strings.HasSuffix(strings.ToLower(c.Source), "id") || unowned && c.keyed()
			if c.keyUse == rules.NoKeys && (narrowest > 0 && likely || c.refersOutside) {
				c.keyUse = rules.MayHold
			}
		}
	}
}

// computeColumns comes before all other rules of t, which may read its computed columns.
func (p *planner) computeColumns(t *table) {
	t.describeRules(p.db)
	t.rules.Compute()
	for _, c := range t.columns {
		if c.rule != nil {
			c.Generated, c.Length = c.rule.Generated, c.rule.Length
		}
	}
}

// carryChecks keeps the checks of t and the limits of its columns' types.
func (p *planner) carryChecks(t *table) {
	inherited := map[string]bool{}
	for _, src := range append([]*schema.Table{t.src}, t.partitions...) {
		for i, check := range src.Checks {
			if inherited[check.Expr] && src != t.src {
				continue
			}
			inherited[check.Expr] = true
			switch object, text := checkName(src, i), "CHECK ("+check.Expr+")"; {
			case p.excluded[object]:
				p.reportExcludedRule(object)
			case check.Unenforced && !check.NotValidated:
				p.report(Note, NotCarried, object, "the source does not enforce "+text+", so neither does Spanner", "enable it in the source and plan again, to keep it")
			case src != t.src && !t.onEveryPartition(check):
				p.reportLoss(object, text+" binds the rows of only some partitions", "check it in the application")
			default:
				if t.rules.Check(object, check); check.NotValidated {
					p.report(Warning, DoesNotFit, object, "the source has not checked its older rows, and the copy will stop at one that breaks it",
						"validate it in the source, or list it under Exclude in the options")
				}
			}
		}
	}
	t.rules.Types()
}

// checkName names the ith check of t in findings and options. One that has no name is known by its place.
func checkName(t *schema.Table, i int) string {
	if t.Checks[i].Name == "" {
		return "check " + t.Name.String() + " #" + strconv.Itoa(i+1)
	}
	return "check " + t.Name.String() + "." + t.Checks[i].Name
}

func (t *table) onEveryPartition(check schema.Check) bool {
	return !slices.ContainsFunc(t.partitions, func(leaf *schema.Table) bool {
		return leaf.Partitioning == nil && !slices.ContainsFunc(leaf.Checks, func(other schema.Check) bool { return other.Expr == check.Expr })
	})
}

// collectRules takes over the helpers and the findings of t's rules.
func (p *planner) collectRules(t *table) {
	for _, h := range t.rules.Helpers {
		t.columns = append(t.columns, &column{table: t, Column: Column{Name: h.Name, Type: h.Type, Conversion: Computed, Generated: h.SQL}})
	}
	for _, f := range t.rules.Findings {
		p.add(f)
	}
}

// nameChecks comes last, so that no check that the plan adds takes a name of the source's.
func (p *planner) nameChecks(t *table) {
	for _, check := range t.rules.Checks {
		name := p.nameWithin(t, reserved.Constraint, check.Object, check.Name, append(check.Columns[:min(len(check.Columns), 2)], check.Suffix))
		t.checks = append(t.checks, Check{Name: name, Expr: check.SQL})
	}
}

func (p *planner) reportLoss(object any, problem, fix string) {
	p.report(Error, RuleLost, object, problem, fix)
}

// reportExcludedRule reports a loss that the options ask for, and so accept.
func (p *planner) reportExcludedRule(object any) {
	p.report(Warning, RuleLost, object, "it is left out, as the options ask", "check it in the application")
}
