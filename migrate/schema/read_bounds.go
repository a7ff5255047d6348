package schema

import (
	"slices"
	"strings"
)

// partitionList reads the bracketed partitions, or subpartitions, of one level.
func (p *parser) partitionList(level *Partitioning, keyword string) (all []Partition) {
	p.list(func() { all = append(all, p.partition(level, keyword)) })
	return all
}

func (p *parser) partition(level *Partitioning, keyword string) (part Partition) {
	p.expect(keyword)
	if p.dialect != Oracle || p.look(0).IsName() && !p.is("VALUES") {
		part.Name = p.name().name
	}
	at := p.peek()
	switch {
	case level.Method != ByList && p.accept("VALUES LESS THAN"):
		if p.accept("MAXVALUE") {
			part.LessThan = []Value{{Kind: ValueMax}}
		} else {
			part.LessThan = p.tuple()
		}
	case level.Method == ByList && p.which("VALUES IN ( DEFAULT )", "VALUES ( DEFAULT )", "DEFAULT") != "":
		part.Default = true
	case level.Method == ByList && p.which("VALUES IN", "VALUES") != "":
		part.In = p.tuples(level)
	case level.Method == ByList:
		p.unexpected("VALUES IN")
	case level.Method == ByRange:
		p.unexpected("VALUES LESS THAN")
	case level.Method == BySystemTime:
		p.which("HISTORY", "CURRENT")
	}
	if level.Method == ByRange {
		for len(part.LessThan) < len(level.Exprs) && (p.dialect.isPolarDBX() || part.LessThan[0].Kind == ValueMax) {
			part.LessThan = append(part.LessThan, Value{Kind: ValueMax})
		}
		p.checkWidth(level, part.LessThan, at)
	}
	for {
		switch {
		case level.Sub != nil && p.accept("SUBPARTITIONS"):
			part.SubCount = p.count()
		case level.Sub != nil && p.is("( SUBPARTITION"):
			part.Subpartitions = p.partitionList(level.Sub, "SUBPARTITION")
		case p.acceptAny(p.storageOptions), p.dialect.IsMySQL() && p.engineOption():
		case p.dialect == Oracle && !p.is(",") && !p.is(")") && !p.is("VALUES") && !p.atEnd():
			p.skipGroup()
		default:
			return part
		}
	}
}

func (p *parser) checkWidth(level *Partitioning, tuple []Value, at token) {
	if len(tuple) != len(level.Exprs) {
		p.failAt(at, "the bound has %d values for %d partition columns", len(tuple), len(level.Exprs))
	}
}

func (p *parser) tuple() (values []Value) {
	p.list(func() { values = append(values, p.boundValue()) })
	return values
}

// tuples reads the entries of a LIST partition.
func (p *parser) tuples(level *Partitioning) (all [][]Value) {
	at := p.peek()
	switch {
	case len(level.Exprs) == 1:
		p.list(func() { all = append(all, []Value{p.boundValue()}) })
	case p.is("( ("):
		p.list(func() { all = append(all, p.tuple()) })
	default:
		all = append(all, p.tuple())
	}
	for _, tuple := range all {
		p.checkWidth(level, tuple, at)
	}
	return all
}

func (p *parser) boundValue() Value {
	switch {
	case p.accept("MAXVALUE"):
		return Value{Kind: ValueMax}
	case p.accept("MINVALUE"):
		return Value{Kind: ValueMin}
	case p.is("DEFAULT"):
		p.unexpected("a value")
	}
	tokens := p.expression()
	if value, ok := p.constant(tokens); ok {
		return value
	}
	return Value{Kind: ValueExpression, Text: p.sql(tokens)}
}

// postgresBound reads FOR VALUES or DEFAULT for a partition of parent.
func (p *parser) postgresBound(parent *table) *Partition {
	level, at := parent.partitioning, p.peek()
	if level == nil {
		p.failAt(at, "table %s is not partitioned", parent.name)
	}
	part := &Partition{}
	switch {
	case level.Method != ByHash && p.accept("DEFAULT"):
		part.Default = true
	case level.Method == ByList && p.accept("FOR VALUES IN"):
		part.In = p.tuples(level)
	case level.Method == ByRange && p.accept("FOR VALUES FROM"):
		part.From = p.tuple()
		p.expect("TO")
		part.LessThan = p.tuple()
		p.checkWidth(level, part.From, at)
		p.checkWidth(level, part.LessThan, at)
	case level.Method == ByHash && p.accept("FOR VALUES WITH"):
		p.list(func() {
			if p.accept("MODULUS") {
				part.Modulus = p.count()
			} else {
				p.expect("REMAINDER")
				part.Remainder = p.count()
			}
		})
		if part.Remainder >= part.Modulus {
			p.failAt(at, "the remainder is not below the modulus")
		}
	default:
		p.unexpected("the bounds of a " + strings.ToUpper(string(level.Method)) + " partition")
	}
	return part
}

// partitionUpkeep are the actions that work on rows and leave the partitions as they are.
var partitionUpkeep = phrases(`TRUNCATE PARTITION, TRUNCATE SUBPARTITION, ANALYZE PARTITION, CHECK PARTITION, OPTIMIZE PARTITION,
	REBUILD PARTITION, REPAIR PARTITION, EXCHANGE PARTITION, MOVE PARTITIONS, ORDER BY`)

// alterPartitions reads an action that changes the list of partitions, if one comes next.
func (p *parser) alterPartitions(t *table) bool {
	switch {
	case p.dialect == Postgres && p.accept("ATTACH PARTITION"):
		ref := p.objectName()
		child := p.mustTable(ref)
		if len(child.parents) > 0 {
			p.failAt(ref.at, "%s already has a parent", ref)
		}
		p.link(child, t, ref.at)
		child.bound = p.postgresBound(t)
	case p.dialect == Postgres && p.accept("DETACH PARTITION"):
		ref := p.objectName()
		p.unlink(p.mustTable(ref), t, ref.at)
		p.which("CONCURRENTLY", "FINALIZE")
	case p.dialect == Postgres || p.dialect == SQLServer:
		return false
	case p.isAny(partitionUpkeep):
		p.passOver("ALTER TABLE "+strings.ToUpper(p.look(0).Text), t.name)
	case p.is("ADD PARTITION"), p.is("DROP PARTITION"), p.is("REORGANIZE PARTITION"), p.is("COALESCE PARTITION"):
		if t.partitioning == nil {
			p.failAt(p.peek(), "table %s lists no partitions", t.name)
		}
		p.editPartitions(t.partitioning)
	default:
		return false
	}
	return true
}

func (p *parser) editPartitions(level *Partitioning) {
	at := p.peek()
	listed := level.Method == ByRange || level.Method == ByList
	switch {
	case !listed && p.dialect == MySQL && level.Partitions == nil && p.accept("ADD PARTITION PARTITIONS"):
		level.Count = max(level.Count, 1) + p.count()
	case !listed && p.dialect == MySQL && level.Partitions == nil && p.accept("COALESCE PARTITION"):
		if level.Count -= p.count(); level.Count < 1 {
			p.failAt(at, "no partition would be left")
		}
	case !listed || p.is("COALESCE"):
		p.failAt(at, "this change to %s partitions cannot be followed; %s", strings.ToUpper(string(level.Method)), dumpInstead)
	case p.dialect == Oracle && p.accept("ADD"):
		level.Partitions = append(level.Partitions, p.partition(level, "PARTITION"))
	case p.accept("ADD PARTITION"):
		level.Partitions = append(level.Partitions, p.partitionList(level, "PARTITION")...)
	case p.accept("DROP PARTITION"):
		p.removePartitions(level)
		p.which("UPDATE GLOBAL INDEXES", "UPDATE INDEXES")
	case p.accept("REORGANIZE PARTITION"):
		i := p.removePartitions(level)
		p.expect("INTO")
		level.Partitions = slices.Insert(level.Partitions, i, p.partitionList(level, "PARTITION")...)
	}
	if listed && level.Count > 0 {
		level.Count = len(level.Partitions)
	}
}

// removePartitions reads a list of names, and returns where the first of them stood.
func (p *parser) removePartitions(level *Partitioning) int {
	lowest := len(level.Partitions)
	p.each(func() {
		name := p.name()
		i := slices.IndexFunc(level.Partitions, func(part Partition) bool { return p.same(part.Name, name.name) })
		if i < 0 {
			p.failAt(name.at, "there is no partition %q", name.name)
		}
		level.Partitions, lowest = slices.Delete(level.Partitions, i, i+1), min(lowest, i)
	})
	return lowest
}
