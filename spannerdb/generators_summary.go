package spannerdb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/ddl/parse"
	"github.com/keyspan-go/keyspan/internal/spannerexpr"
	"github.com/keyspan-go/keyspan/internal/sqlexpr"
)

// summarize returns what a schema says about its keys.
func summarize(parsed *parse.Schema) (*Schema, error) {
	s := &Schema{Schemas: parsed.Schemas}
	noteSchema := func(name string) { // the emulator prints no CREATE SCHEMA in GoogleSQL
		if schema, _, ok := strings.Cut(name, "."); ok && !slices.Contains(s.Schemas, schema) {
			s.Schemas = append(s.Schemas, schema)
		}
	}
	sequences := map[string]int{} // by lower-case name, as a default may spell it otherwise
	for i, q := range parsed.Sequences {
		noteSchema(q.Name)
		sequences[strings.ToLower(q.Name)] = i
		s.Generators = append(s.Generators, Generator{Name: q.Name, Form: q.Form, Options: q.Options})
	}
	parents := map[string]bool{}
	for _, t := range parsed.Tables {
		noteSchema(t.Name)
		s.Tables = append(s.Tables, summarizeTable(t, parsed.Dialect))
		parents[t.Interleave.Parent] = true
		for _, x := range t.Indexes {
			parents[x.InterleaveIn] = true
		}
		for _, c := range t.Columns {
			if err := s.addDraws(ddl.ColumnRef{Table: t.Name, Column: c.Name}, c, parsed.Dialect, sequences); err != nil {
				return nil, err
			}
		}
	}
	for i := range s.Tables {
		s.Tables[i].HasChildren = parents[s.Tables[i].Name]
	}
	return s, nil
}

func summarizeTable(t *parse.Table, d ddl.Dialect) Table {
	table := Table{Name: t.Name, Parent: t.Interleave.Parent}
	schema := t.Name[:strings.IndexByte(t.Name, '.')+1]
	addName := func(names *[]string, name string) {
		if name != "" {
			*names = append(*names, schema+name)
		}
	}
	for _, c := range t.Columns {
		table.Columns = append(table.Columns, Column{
			Name: c.Name, Type: c.Type, Array: c.Array, NotNull: spannerexpr.RefusesNull(&c, t.Checks, d),
			HasDefault: c.Default != nil || c.Identity != nil, Generated: c.Generated != nil,
			NewUUID: !c.Array && spannerexpr.IsNewUUID(withoutExactCasts(spannerexpr.Tree(c.Default, d))),
		})
	}
	for _, part := range t.PrimaryKey {
		table.PrimaryKey = append(table.PrimaryKey, part.Column)
		if c := table.Column(part.Column); c != nil {
			c.Descending = part.Desc
		}
	}
	for _, k := range t.ForeignKeys {
		addName(&table.Constraints, k.Name)
		for _, name := range k.Columns {
			if c := table.Column(name); c != nil {
				c.Refers = true
			}
		}
	}
	for _, c := range t.Checks {
		addName(&table.Constraints, c.Name)
	}
	for _, x := range t.Indexes {
		addName(&table.Indexes, x.Name)
	}
	return table
}

// addDraws notes the generators that column c takes its values from.
func (s *Schema) addDraws(ref ddl.ColumnRef, c ddl.Column, d ddl.Dialect, sequences map[string]int) (err error) {
	if c.Identity != nil {
		s.Generators = append(s.Generators, Generator{
			Name: ref.String(), Identity: true, Form: ddl.ClauseForm, Options: c.Identity.Options, Columns: []ddl.ColumnRef{ref},
		})
	}
	tree := spannerexpr.Tree(c.Default, d)
	if raw, ok := c.Default.(ddl.Raw); ok && tree == nil {
		text := strings.ToLower(raw.GoogleSQL + raw.PostgreSQL)
		for name, i := range sequences { // it is beyond the parser, and may draw from any sequence that it names
			if strings.Contains(text, "next") && strings.Contains(text, name[strings.IndexByte(name, '.')+1:]) {
				s.Generators[i].Derived = append(s.Generators[i].Derived, ref)
			}
		}
	}
	holdsKeys := !c.Array && (c.Type == ddl.Int64 || c.Type == ddl.Numeric || c.Type == ddl.String)
	sqlexpr.Walk(tree, func(e sqlexpr.Expr) bool {
		name, draws := spannerexpr.Sequence(e)
		switch i, known := sequences[strings.ToLower(name)]; {
		case !draws:
		case !known:
			err = fmt.Errorf("column %q draws from sequence %q, which is not in the schema", ref, name)
		case holdsKeys && e == withoutExactCasts(tree):
			s.Generators[i].Columns = append(s.Generators[i].Columns, ref)
		default:
			s.Generators[i].Derived = append(s.Generators[i].Derived, ref)
		}
		return !draws
	})
	return err
}

// exactTypes hold any key unchanged.
var exactTypes = []string{"int64", "numeric", "string", "bigint", "int8", "text", "varchar", "character varying"}

func withoutExactCasts(e sqlexpr.Expr) sqlexpr.Expr {
	for {
		cast, ok := e.(*sqlexpr.Cast)
		if !ok || !slices.Contains(exactTypes, cast.Type.Name) || len(cast.Type.Args)+cast.Type.Dims > 0 {
			return e
		}
		e = cast.X
	}
}
