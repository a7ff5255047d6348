package plan

import (
	"fmt"
	"slices"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/reserved"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// carryForeignKeys plans those of t. They are all added after the copy, so
// neither cycles nor the order of the tables matter.
func (p *planner) carryForeignKeys(t *table) {
	for _, r := range t.references {
		if !p.canCarry(r) || !p.rowsSatisfy(r) {
			continue
		}
		if p.reviewActions(r); r == t.parent {
			continue // interleaving enforces it
		}
		from, to := r.from, r.to
		if r.prefix != nil {
			// In the order of the parent's key, Spanner needs no index to check it.
			to = r.parent.primaryKey()
			from = append([]*column{r.prefix}, collect(r.parent.key, func(c *column) *column { return r.from[slices.Index(r.to, c)] })...)
		}
		name := r.Name
		if !slices.ContainsFunc(t.src.ForeignKeys, func(k schema.ForeignKey) bool { return k.Name == name }) {
			name = "" // it would name one partition
		}
		t.newForeignKeys = append(t.newForeignKeys, ddl.ForeignKey{
			Name: p.nameWithin(t, reserved.Constraint, r, name, append(names(r.from), "fkey")), Columns: names(from),
			References: r.parent.name, ReferencedColumns: names(to), OnDeleteCascade: r.cascades(),
		})
	}
}

// canCarry reports whether r is a rule that Spanner can have. If not, it says why.
func (p *planner) canCarry(r *reference) bool {
	const fix = "check the reference in the application, or mend that and plan again"
	problem := p.whyUnsupported(r)
	if problem == "" && !covers(r.to, r.parent.key) && !slices.ContainsFunc(r.parent.unique, func(key []*column) bool { return covers(r.to, key) }) {
		problem = fmt.Sprintf("%v %s is not unique in Spanner", r.parent, list(r.RefColumns))
	}
	switch {
	case r == r.table.parent:
		return true
	case r.excluded:
		p.reportExcludedRule(r)
	case r.Unenforced && !r.NotValidated:
		p.report(Note, NotCarried, r, "the source does not enforce it, so neither does Spanner", "enable it in the source and plan again, to keep it")
	case r.parent == nil && slices.Contains(p.opts.LeaveBehind, r.RefTable.String()):
		p.report(Warning, RuleLost, r, fmt.Sprintf("it is not carried over, as %v is left behind", r.RefTable), fix)
	case problem != "":
		p.reportLoss(r, "it is not carried over, as "+problem, fix)
	default:
		return true
	}
	return false
}

// whyUnsupported says why Spanner cannot have r, whatever the rows and the indexes, or returns "".
func (p *planner) whyUnsupported(r *reference) string {
	switch {
	case r.parent == nil:
		return fmt.Sprintf("the schema does not hold %v", r.RefTable)
	case r.partial && len(r.from[0].SourceRefs) > 1:
		return "only some partitions have it, and others refer elsewhere"
	case r.RefTable != r.parent.src.Name:
		return fmt.Sprintf("it refers to one partition of %v", r.parent)
	case len(r.from) > ddl.MaxKeyColumns:
		return fmt.Sprintf("it has over %d columns", ddl.MaxKeyColumns)
	}
	for i, from := range r.from {
		switch to := r.to[i]; {
		case slices.Contains(r.from[:i], from) || slices.Contains(r.to[:i], to):
			return "it names a column twice"
		case r.table.bySource[from.Source] == nil || r.parent.bySource[to.Source] == nil:
			return "a column that it names is left out"
		case from.Type != to.Type:
			return fmt.Sprintf("%v is %v and %v is %v", from, from.Type, to, to.Type)
		}
	}
	return ""
}

// rowsSatisfy reports whether the stored rows allow r to be added.
func (p *planner) rowsSatisfy(r *reference) bool {
	var orphans string
	stats := r.table.stats
	if stats != nil {
		for _, o := range stats.Orphans {
			if o.Rows > 0 && o.RefTable == r.parent.src.Name && slices.Equal(o.Columns, r.Columns) {
				orphans = fmt.Sprintf("%s no row of %v exactly, such as %s", count(o.Rows, "row matches", "rows match"), r.parent, list(o.Example))
			}
		}
	}
	loose := slices.ContainsFunc(r.to, func(c *column) bool { return !c.isUUID() && p.comparesLoosely(c) })
	respelled := slices.ContainsFunc(slices.Concat(r.from, r.to), func(c *column) bool { return c.isUUID() && c.stats != nil && c.stats.Respelled > 0 })

	const mend = "delete those rows or add their parents, in the source, or list the foreign key under Exclude in the options"
	switch {
	case r.partial && orphans != "":
		p.reportLoss(r, "it is not carried over, as only some partitions have it and "+orphans, "add it once no row breaks it")
		return false
	case r.NotValidated && orphans != "":
		p.report(Error, Orphans, r, "the source holds new rows to it, and Spanner would hold all, but "+orphans, mend)
	case r.NotValidated && stats == nil:
		p.report(Warning, Orphans, r, "the source has not checked its older rows, and the move will stop at an orphan", "plan from the live source to find them")
	case r.partial:
		p.report(Warning, Changed, r, "only some partitions have it, and Spanner enforces it for all rows", "list it under Exclude in the options if rows may break it")
	case orphans != "" && (loose || !respelled):
		p.report(Error, Orphans, r, orphans+", and Spanner compares text byte by byte", "spell those values as their parents do, in the source")
	}
	if loose && slices.ContainsFunc(r.to, p.ignoresCase) {
		p.report(Warning, Orphans, r, "the source matches its text in any letter case, and Spanner will not", "write a reference just as its parent is spelled")
	}
	return true
}

// maxMutations is production's limit for a transaction, in which each deleted row and index entry counts.
const maxMutations = 80_000

func (p *planner) reviewActions(r *reference) {
	if r.OnDelete == schema.SetNull || r.OnDelete == schema.SetDefault {
		p.report(Warning, Changed, r, fmt.Sprintf("Spanner has no ON DELETE %s, so it refuses to delete a row that is referred to", upper(r.OnDelete)),
			"update the referring rows first, in the same transaction")
	}
	if r.OnUpdate != schema.NoAction && r.OnUpdate != schema.Restrict {
		p.report(Warning, Changed, r, fmt.Sprintf("Spanner has no ON UPDATE %s", upper(r.OnUpdate)),
			"to change a key, insert the new row, move the references and delete the old one")
	}
	if r.Deferrable {
		p.report(Warning, Deferred, r, "Spanner checks it after each statement, and cannot defer it", "write rows that refer to each other as mutations, which are checked at commit")
	}
	if r.MatchFull && len(r.from) > 1 {
		r.table.rules.MatchFull(r.Columns)
	}
	if t := r.table; r.cascades() && (r != t.parent || len(t.newIndexes) > 0) { // interleaved rows go for nothing, but not their index entries
		severity := Note
		if t.stats != nil && t.stats.Rows*int64(len(t.newIndexes)+len(t.references)+1) > maxMutations {
			severity = Warning
		}
		p.report(severity, OverLimit, r, "a delete that cascades to over 80,000 rows and index entries fails in production",
			"delete the children of a large parent first, in batches")
	}
}
