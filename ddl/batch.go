package ddl

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/keyspan-go/keyspan/internal/nilness"
)

// A Statement is one DDL statement.
type Statement interface {
	// SQL spells the statement in the dialect, with no closing semicolon, or
	// says why it cannot.
	SQL(Dialect) (string, error)

	// applyTo checks the statement against those before it, and records it. It
	// cannot count on the statement being valid.
	applyTo(*batch)
}

// MaxBackfills is production's limit on the statements of one batch that validate or backfill rows.
const MaxBackfills = 10

// Render spells statements as a batch for UpdateDatabaseDdl. Beyond what each
// one's SQL method checks, it refuses names that collide, references that do not
// fit what the batch creates, and drops of what it still needs. Other
// references are taken on trust.
func (d Dialect) Render(statements ...Statement) ([]string, error) {
	b := newBatch(d)
	b.writing = true
	sql := make([]string, len(statements))
	for i, s := range statements {
		if nilness.IsNil(s) {
			return nil, fmt.Errorf("ddl: statement %d is nil", i+1)
		}
		var err error
		if sql[i], err = s.SQL(d); err != nil {
			return nil, err
		}
		if s.applyTo(&b); b.err != nil {
			break
		}
	}
	if b.err != nil {
		return nil, b.err
	}
	return sql, nil
}

// A Schema replays statements, and holds what they leave behind. Use it to follow a
// series of migrations, or to learn every fault of a statement and not only the first.
// To read a schema from text, see package parse.
//
// It gives each object as the statement that would create it now: a *[CreateSchema],
// *[CreateSequence], *[CreateTable] or *[CreateIndex]. The pointer follows later
// changes, a new name included.
type Schema struct{ batch batch }

// NewSchema returns an empty schema.
func NewSchema(d Dialect) *Schema { return &Schema{newBatch(d)} }

// Apply replays a statement as far as it can, and returns all that
// [Dialect.Render] would have against it.
func (s *Schema) Apply(statement Statement) []*Error {
	if nilness.IsNil(statement) {
		return []*Error{{Err: errors.New("the statement is nil")}}
	}
	err := s.check(statement)
	s.batch.err, s.batch.last = nil, nil
	if statement.applyTo(&s.batch); err == nil && s.batch.err == nil {
		return nil
	}
	faults := faultsOf(err)
	for _, f := range faultsOf(s.batch.err) {
		if !slices.ContainsFunc(faults, func(other *Error) bool { return other.Err.Error() == f.Err.Error() }) {
			faults = append(faults, f)
		}
	}
	return faults
}

// check returns the error of a statement's SQL method. The statements that make
// up most of a schema are checked without being written.
func (s *Schema) check(statement Statement) error {
	w := s.batch.dialect.checker()
	w.dry = true
	switch statement := statement.(type) {
	case CreateTable:
		w.kind, w.object = "table", statement.Name
		w.createTable(&statement)
	case CreateIndex:
		w.kind, w.object = "index", statement.Name
		w.createIndex(&statement)
	case AddColumn:
		w.kind, w.object = "table", statement.Table
		w.qualified(statement.Table)
		w.addColumn(&statement)
	default:
		_, w.err = statement.SQL(w.dialect)
	}
	return w.err
}

// Objects returns the schemas, sequences, tables and indexes, in the order of their creation.
func (s *Schema) Objects() iter.Seq[Statement] {
	return func(yield func(Statement) bool) {
		for _, o := range s.batch.created {
			if definition := o.definition(); definition != nil && !yield(definition) {
				return
			}
		}
	}
}

// Lookup finds the object that has a name, in any letter case. An index has its
// table's schema in its name. A constraint or a change stream is found, but its definition is nil.
func (s *Schema) Lookup(name string) (definition Statement, found bool) {
	o := s.batch.named(name)
	return o.definition(), o.state == created
}
