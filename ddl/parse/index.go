package parse

import (
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
)

func (p *parser) createIndex() {
	x := ddl.CreateIndex{Unique: p.Accept("UNIQUE"), NullFiltered: p.Accept("NULL_FILTERED")}
	opaque := p.Which("SEARCH", "VECTOR") != "" // its entries are not in the order of its columns
	p.expect("INDEX")
	x.IfNotExists = p.Accept("IF NOT EXISTS")
	if p.Is("ON") {
		p.expected("the index's name")
	}
	x.Name = withoutSchema(p.path()) // an index is in its table's schema
	p.expect("ON")
	x.Table = p.path()
	if p.Accept("USING") {
		opaque = p.name() != "btree"
	}
	key := make([]ddl.KeyPart, 0, ddl.MaxKeyColumns)
	p.bracketed(func() {
		if next := p.Look(1).Raw; p.Peek().Raw == "(" || next == "(" || next == "." {
			opaque = true
			p.SkipTo(",", ")")
		} else {
			key = append(key, p.keyPart(p.name()))
		}
	})
	x.Key = p.keySlab.Clone(key)
	for !p.Done() {
		p.indexClause(&x, opaque)
	}
	if p.pg && slices.EqualFunc(x.NotNull, x.Key, func(column string, part ddl.KeyPart) bool { return column == part.Column }) {
		x.NullFiltered, x.NotNull = true, nil
	}
	fullName := x.Table[:strings.IndexByte(x.Table, '.')+1] + x.Name
	if opaque { // it is passed over, but its name is taken and its table cannot be dropped
		p.state.Apply(ddl.CreateIndex{Name: x.Name, Table: x.Table, InterleaveIn: x.InterleaveIn})
	} else {
		p.do(x)
	}
	p.indexes = append(p.indexes, creation[ddl.CreateIndex]{object: p.knownIndex(fullName), by: p.current})
}

func (p *parser) indexClause(x *ddl.CreateIndex, opaque bool) {
	p.AcceptMark(',')
	switch {
	case p.Accept("STORING"), p.Accept("INCLUDE"):
		x.Storing = p.names()
	case p.Accept("INTERLEAVE IN"):
		x.InterleaveIn = p.path()
	case !opaque && p.Accept("WHERE"):
		x.NotNull = p.notNullColumns()
	case p.placement():
	case p.lenient, opaque && !p.Is("CREATE"):
		p.Skip()
	default:
		p.expected(`STORING, INTERLEAVE, another clause of an index or ";"`)
	}
}

// notNullColumns reads the only condition that an index can have, in any brackets.
func (p *parser) notNullColumns() (columns []string) {
	for more := true; more; more = p.Accept("AND") {
		for p.AcceptMark('(') {
		}
		columns = append(columns, p.name())
		if !p.Accept("IS NOT NULL") {
			p.unknown("IS NOT NULL, the only condition that an index can have")
		}
		for p.AcceptMark(')') {
		}
	}
	return columns
}

func (p *parser) alterIndex() {
	name := p.path()
	if verb := p.Which("ADD", "DROP"); verb != "" && p.Which("STORED COLUMN", "INCLUDE COLUMN") != "" {
		p.do(ddl.AlterIndex{Name: name, Column: p.name(), Drop: verb == "DROP"})
	} else {
		p.passOver()
	}
}
