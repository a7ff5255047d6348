package schema

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/keyspan-go/keyspan/internal/migrations"
	"github.com/keyspan-go/keyspan/migrate/schema/internal/script"
)

// A SyntaxError reports text that cannot be read, or a statement that cannot be
// applied to the statements before it.
type SyntaxError struct {
	Line, Column int // from 1; columns count characters
	Problem      string
	File         string // its path, in a folder
}

func (e *SyntaxError) Error() string {
	file := e.File
	if file != "" {
		file += ", "
	}
	return fmt.Sprintf("schema: %sline %d, column %d: %s", file, e.Line, e.Column, e.Problem)
}

// Read returns the schema that a dump or script leaves behind. The text is
// UTF-8, or UTF-16 with a byte order mark. Of a migration, only the Up sections count.
//
// Memory does not grow with rows, which are counted in [Schema.Skipped] with
// everything else that the model has no place for. A clause that Read does not
// understand, a change that it cannot follow and a dump that was cut short are
// each a [*SyntaxError].
func Read(r io.Reader, d Dialect) (*Schema, error) {
	if r == nil {
		return nil, errors.New("schema: the reader is nil")
	}
	return parse(d, func(p *parser) *Schema {
		if !p.file("", r) {
			p.FailAt(p.Token(), "the text holds no SQL statement")
		}
		return p.export()
	})
}

// ReadFS returns the schema that the numbered migrations in and below dir leave
// behind. It reads them in order as [Read] does, and leaves out those that undo
// a migration. It knows the folders of goose, golang-migrate, dbmate, sql-migrate,
// Flyway, Liquibase, Prisma, Drizzle and Diesel. A Liquibase changelog that names SQL
// files gives their order. Files that it does not read, because they have no number
// or are not SQL, are listed in [Schema.Skipped].
func ReadFS(fsys fs.FS, dir string, d Dialect) (*Schema, error) {
	if fsys == nil {
		return nil, errors.New("schema: the file system is nil")
	}
	folder, err := migrations.List(fsys, dir)
	switch {
	case err != nil:
		return nil, fmt.Errorf("schema: %w", err)
	case len(folder.Unlisted) > 0:
		return nil, fmt.Errorf("schema: the folder's changelog does not name %s, so whether and when that runs is not known; name it there, or remove it",
			folder.Unlisted[0])
	case folder.SQL == nil && len(folder.Unnumbered) == 1:
		folder.SQL, folder.Unnumbered = folder.Unnumbered, nil
	case folder.SQL == nil && folder.Unnumbered != nil:
		return nil, fmt.Errorf("schema: the order of %s and the other files is not known, as their names have no numbers; join them into one",
			folder.Unnumbered[0])
	case folder.SQL == nil:
		return nil, errors.New("schema: the folder holds no SQL migration")
	}
	return parse(d, func(p *parser) *Schema {
		for _, name := range folder.SQL {
			withFile(fsys, name, func(text io.Reader) { p.file(name, text) })
		}
		for _, name := range folder.Code {
			withFile(fsys, name, func(text io.Reader) { p.passOverFile("migration that is not SQL", name, text) })
		}
		for _, name := range folder.Unnumbered {
			p.passOverFile("file without a number", name, strings.NewReader(""))
		}
		return p.export()
	})
}

// Repartition returns a copy of t with a new layout, sharing its columns and
// indexes. The SQL is a clause (PARTITION BY, DBPARTITION BY, SINGLE, BROADCAST
// or REMOVE PARTITIONING), alone or after ALTER TABLE and t's name.
func Repartition(t *Table, sql string, d Dialect) (*Table, error) {
	if t == nil {
		return nil, errors.New("schema: the table is nil")
	}
	return parse(d, func(p *parser) *Table {
		p.Open("", strings.NewReader(sql))
		if p.Accept("ALTER TABLE") {
			if name := p.objectName(); !strings.EqualFold(name.Name.Name, t.Name.Name) {
				p.FailAt(name.at, "the statement is about %s, not %s", name, t.Name)
			}
		}
		draft := draftOf(t)
		if !p.layoutClause(draft) {
			p.Unexpected("PARTITION BY, SINGLE or BROADCAST")
		}
		for p.AcceptAny(p.StorageOptions...) || p.localPartitioning() {
		}
		p.runDeferred()
		p.ExpectEOF()
		changed := *t
		changed.Layout, changed.Partitioning = draft.layout, draft.partitioning
		return &changed
	})
}

// ParseType reads a type as a column would declare it, such as "varchar(30)" or
// "bigint unsigned", for tables that are built by hand.
func ParseType(sql string, d Dialect) (Type, error) {
	return parse(d, func(p *parser) Type {
		p.Open("", strings.NewReader(sql))
		declared := p.dataType()
		p.ExpectEOF()
		return declared.Type
	})
}

func withFile(fsys fs.FS, name string, read func(io.Reader)) {
	file, err := fsys.Open(name)
	if err != nil {
		script.Fail(err)
	}
	defer file.Close()
	read(file)
}

// parse runs read with a new parser, and returns the error with which it fails.
func parse[T any](d Dialect, read func(*parser) T) (result T, err error) {
	if err := d.check(); err != nil {
		return result, err
	}
	err = script.Catch(func() { result = read(newParser(d)) })
	if e, ok := errors.AsType[*script.Error](err); ok {
		return result, &SyntaxError{File: e.File, Line: e.Line, Column: e.Column, Problem: e.Problem}
	} else if err != nil {
		return result, fmt.Errorf("schema: %w", err)
	}
	return result, nil
}
