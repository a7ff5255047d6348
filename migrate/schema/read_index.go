package schema

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// An indexDraft is an index whose columns have not been looked up yet.
type indexDraft struct {
	*index
	at       token
	optional bool      // IF NOT EXISTS
	replaces bool      // DROP_EXISTING
	temporal bool      // WITHOUT OVERLAPS
	columns  []mention // one for each part; zero for an expression
	include  []mention
}

func (p *parser) newIndex(name string) *indexDraft {
	return &indexDraft{index: &index{Index: Index{Name: name}}, at: p.peek(), optional: p.guard == catalogGuard}
}

var indexWords = phrases(`PRIMARY KEY, UNIQUE, FULLTEXT, SPATIAL, VECTOR, BITMAP, COLUMNSTORE, GLOBAL, LOCAL, CLUSTERED,
	NONCLUSTERED, COLUMNAR`)

// applyWord records one of indexWords.
func (p *parser) applyWord(x *indexDraft, word string) {
	switch word {
	case "PRIMARY KEY":
		x.Kind = IndexPrimary
	case "UNIQUE":
		x.Kind = IndexUnique
	case "FULLTEXT":
		x.Kind = IndexFullText
	case "SPATIAL":
		x.Kind = IndexSpatial
	case "VECTOR", "BITMAP", "COLUMNSTORE":
		x.Method = strings.ToLower(word)
	case "GLOBAL", "LOCAL", "CLUSTERED", "COLUMNAR":
		if p.dialect.isPolarDBX() {
			x.Placement = Placement(strings.ToLower(word))
		} else if p.dialect != SQLServer {
			p.failAt(x.at, "%s indexes are PolarDB-X's; %s", word, namePolarDBX)
		}
	}
}

// indexDefinition reads a key or index among a table's elements.
func (p *parser) indexDefinition(t *table, name mention) {
	x := p.newIndex(name.name)
	if !p.isAny(indexWords) && !p.is("INDEX") && !p.is("KEY") {
		p.unexpected("a constraint")
	}
	// In MySQL, a word right before the columns is the index's name.
	for p.isAny(indexWords) && (x.Kind == IndexPlain || !p.dialect.IsMySQL() || !p.is("_ (") || p.is("PRIMARY KEY")) {
		p.applyWord(x, p.which(indexWords...))
	}
	x.constraint = x.IsKey()
	if p.dialect == SQLServer && p.accept("INDEX") {
		p.inlineIndexHead(x)
	} else if p.dialect.IsMySQL() {
		p.which("INDEX", "KEY")
		x.optional = p.accept("IF NOT EXISTS")
		if !p.is("(") && !p.is("USING") {
			x.Name = p.name().name
		}
	}
	p.indexClauses(t, x)
	if p.dialect == Postgres && p.accept("USING INDEX") {
		p.promoteIndex(t, x)
		return
	}
	p.indexBody(t, x)
}

// inlineIndexHead reads what follows INDEX in a SQL Server table.
func (p *parser) inlineIndexHead(x *indexDraft) {
	x.Name = p.name().name
	for p.isAny(indexWords) {
		p.applyWord(x, p.which(indexWords...))
	}
}

// promoteIndex makes a constraint of an index that exists.
func (p *parser) promoteIndex(t *table, draft *indexDraft) {
	name := p.name()
	x := p.findIndex(t, name.name)
	if x == nil {
		p.failNoConstraint(t, name)
	}
	p.constraintState()
	p.dropIndex(x)
	promoted := &index{Index: x.Index, constraint: true}
	if promoted.Kind = draft.Kind; draft.Name != "" {
		promoted.Name = draft.Name
	}
	p.later(func() { p.addIndex(t, promoted, name.at, false) })
}

// columnIndex reads a key written on a column.
func (p *parser) columnIndex(t *table, c *column, name mention) {
	x := p.newIndex(name.name)
	x.constraint = true
	switch {
	case p.which("PRIMARY KEY", "KEY") != "":
		x.Kind = IndexPrimary
	case p.accept("INDEX"):
		p.inlineIndexHead(x)
	case p.which("UNIQUE KEY", "UNIQUE") != "":
		x.Kind, x.OnColumn = IndexUnique, p.dialect.isPolarDBX()
	default:
		p.expect("PRIMARY KEY")
	}
	if p.dialect == SQLServer {
		if p.which("CLUSTERED", "NONCLUSTERED"); p.is("(") || p.is("HASH (") { // a table's key with no comma before it
			p.indexClauses(t, x)
			p.indexBody(t, x)
			return
		}
	}
	x.Parts, x.columns = []IndexPart{{}}, []mention{{c.Name, x.at}}
	if !p.dialect.IsMySQL() { // whose index options would take the column's COMMENT and INVISIBLE
		p.indexClauses(t, x)
	}
	p.finishIndex(t, x)
}

func (p *parser) createIndex(h head) {
	x := p.newIndex("")
	for _, word := range h.modifiers {
		p.applyWord(x, word)
	}
	p.accept("CONCURRENTLY")
	if x.optional = p.ifNotExists(); !p.is("ON") {
		x.Name = p.objectName().Name.Name
	}
	p.indexMethod(x)
	p.expect("ON")
	if p.dialect == Oracle && p.is("CLUSTER _") {
		p.passOver("CREATE INDEX", Name{Name: x.Name})
		return
	}
	if p.dialect == Postgres {
		p.accept("ONLY")
	}
	t := p.mustTable(p.objectName())
	if t.isDerived() && !t.view.temporary && x.IsKey() {
		p.failColumnsUnknown(t, x.at)
	}
	if t.view != nil {
		p.passOver("CREATE INDEX", t.name)
		return
	}
	if old := p.findIndex(t, x.Name); old != nil && h.has("OR REPLACE") {
		p.dropIndex(old)
	}
	p.indexMethod(x)
	p.indexBody(t, x)
}

func (p *parser) indexMethod(x *indexDraft) bool {
	if p.dialect == SQLServer || p.dialect == Oracle || p.is("USING INDEX") || !p.accept("USING") {
		return false
	}
	if x.Method = strings.ToLower(p.name().name); x.Method == "btree" {
		x.Method = ""
	}
	return true
}

// indexBody reads an index from its list of columns on.
func (p *parser) indexBody(t *table, x *indexDraft) {
	if x.Method == "columnstore" && !p.is("(") { // the table's own storage
		p.indexClauses(t, x)
		t.unmodelled = append(t.unmodelled, x.Name)
		p.note("COLUMNSTORE INDEX", t.name)
		return
	}
	p.list(func() { p.indexPart(x) })
	p.indexClauses(t, x)
	p.finishIndex(t, x)
}

func (p *parser) indexPart(x *indexDraft) {
	var part IndexPart
	var column mention
	tokens := unwrap(p.expression())
	switch _, args, _ := asCall(tokens); {
	case len(tokens) == 1 && isName(tokens[0]):
		column = mention{p.spelling(tokens[0]), tokens[0]}
	case p.dialect.IsMySQL() && len(tokens) == 4 && len(args) == 1 && args[0][0].Kind == sqllex.Number:
		column = mention{tokens[0].Text, tokens[0]}
		length, err := strconv.ParseUint(args[0][0].Text, 10, 31)
		if err != nil {
			p.failAt(args[0][0], "the prefix length is not a whole number below 2^31")
		}
		part.Prefix = int(length)
	default:
		part.Expr = p.sql(tokens)
	}
	if p.accept("COLLATE") {
		part.Collation = p.collationName()
	}
	if p.dialect == Postgres && !x.constraint && p.look(0).IsName() && !p.is("ASC") && !p.is("DESC") && !p.is("NULLS") {
		p.objectName() // an operator class
		p.accept("()")
	}
	x.temporal = p.accept("WITHOUT OVERLAPS")
	part.Desc = p.which("ASC", "DESC") == "DESC"
	p.which("NULLS FIRST", "NULLS LAST")
	p.checkRoom(len(x.Parts), "columns in an index")
	x.Parts, x.columns = append(x.Parts, part), append(x.columns, column)
}

// afterOracleIndex are the clauses that may follow an index's physical attributes.
var afterOracleIndex = phrases(`GLOBAL, LOCAL, INDEXTYPE, ENABLE, DISABLE, VALIDATE, NOVALIDATE, RELY, NORELY, DEFERRABLE, INITIALLY,
	NOT, NULL, CONSTRAINT, CHECK, REFERENCES, UNIQUE, PRIMARY, ADD, MODIFY, DROP`)

var dropExisting = regexp.MustCompile(`(?i)DROP_EXISTING ?= ?ON`)

// indexClauses reads the clauses that stand before or after an index's columns.
func (p *parser) indexClauses(t *table, x *indexDraft) {
	physical := p.dialect == Oracle && !x.constraint
	for !p.is(",") && !p.is(")") {
		switch {
		case p.is("USING INDEX") && !p.is("USING INDEX TABLESPACE") && p.dialect == Postgres:
			return
		case p.dialect == SQLServer && p.is("WITH ()"):
			p.pop()
			x.replaces = dropExisting.MatchString(sqllex.Join(p.bracketed()))
		case p.acceptAny(p.indexOptions), p.indexMethod(x):
		case p.dialect == SQLServer && p.accept("HASH"):
			x.Method = "hash"
		case p.which("INCLUDE", "COVERING") != "":
			x.include = p.nameList()
		case p.accept("NULLS NOT DISTINCT"):
			x.Nulls = NullsNotDistinct
		case p.accept("NULLS DISTINCT"):
		case p.accept("WHERE"):
			x.Where = p.sql(unwrap(p.condition()))
		case p.dialect.isPolarDBX() && (p.is("PARTITION BY") || p.is("DBPARTITION BY")):
			x.Partitioning = p.partitioning(t)
		case (p.dialect == MySQL || p.dialect == Oracle) && (p.is("GLOBAL") || p.is("LOCAL")):
			x.Placement = Placement(strings.ToLower(p.pop().Text))
		case p.dialect.IsMySQL() && len(x.Parts) > 0 && p.engineOption():
		case p.dialect == Oracle && p.accept("INDEXTYPE IS"):
			x.Method = strings.ToLower(p.objectName().Name.Name)
		case p.dialect == Oracle && p.accept("USING INDEX"):
			physical = true
		case p.isAny(constraintStates), p.dialect == Oracle && (p.is("ENABLE") || p.is("DISABLE") || p.is("VALIDATE")):
			x.Unenforced = p.constraintState().unenforced || x.Unenforced
		case physical && !p.atEnd() && !p.isAny(afterOracleIndex):
			p.skipGroup()
		default:
			return
		}
	}
}

// condition reads the expression after an index's WHERE.
func (p *parser) condition() []token {
	tokens := p.record(func() { p.skipClause("WITH ()", "ON", "FILESTREAM_ON") })
	if len(tokens) == 0 {
		p.unexpected("a condition")
	}
	return tokens
}

func (p *parser) finishIndex(t *table, x *indexDraft) {
	p.later(func() {
		if x.temporal {
			p.keyWithoutOverlaps(t, x)
		}
		for i, column := range x.columns {
			if column.name != "" {
				x.Parts[i].Column = p.mustColumn(t, column).Name
			} else if x.Kind == IndexPrimary {
				p.failAt(x.at, "a primary key cannot hold an expression")
			}
		}
		x.Include = p.columnNames(t, x.include)
		if old := p.findIndex(t, x.Name); old != nil && x.replaces {
			p.dropIndex(old)
		}
		p.addIndex(t, x.index, x.at, x.optional)
	})
}
