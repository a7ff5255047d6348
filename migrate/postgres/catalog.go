package postgres

import (
	"context"
	_ "embed" // for catalog.sql
	"fmt"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/migrate/internal/sqlsource"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// catalog is the query that spells the database as pg_dump would.
//
//go:embed catalog.sql
var catalog string

// Schema implements [schema.Source]. The result is what [schema.Read] gives for
// the database's dump, but for rows, privileges and comments, which it does not see.
func (s *Source) Schema(ctx context.Context) (*schema.Schema, error) {
	session, err := s.begin(ctx, "")
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	statements, err := script(ctx, session)
	session.Close()
	if err != nil {
		return nil, fmt.Errorf("postgres: reading the catalog: %w", server{}.Explain(err))
	}
	read, err := sqlsource.Read(statements, schema.Postgres)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	return read, nil
}

// maxUnion keeps the UNION of the catalog's queries, one for each sequence, quick to plan.
const maxUnion = 100

func script(ctx context.Context, session *sqlsource.Session) ([]string, error) {
	rows, err := session.Texts(ctx, catalog)
	if err != nil {
		return nil, err
	}
	var statements, queries []string
	for _, row := range rows {
		if isQuery := row[0] == "true"; isQuery {
			queries = append(queries, row[1])
		} else {
			statements = append(statements, row[1])
		}
	}
	for chunk := range slices.Chunk(queries, maxUnion) {
		rows, err := session.Texts(ctx, strings.Join(chunk, " UNION ALL "))
		if err != nil {
			return nil, err
		}
		statements = append(statements, slices.Concat(rows...)...)
	}
	return statements, nil
}
