package migrate

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/keyspan-go/keyspan/migrate/internal/convert"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// A table is a table of the plan, made ready for reading and converting its rows.
type table struct {
	*plan.Table
	scan      schema.Scan       // of all rows
	columns   []*convert.Column // one for each of the scan's
	key       []int             // the positions of the source's key among them
	rowNumber *convert.Column   // the added key, if the source has none
}

func prepareTables(p *plan.Plan) ([]*table, error) {
	tables := make([]*table, len(p.Tables))
	for i := range p.Tables {
		t := &table{Table: &p.Tables[i]}
		t.scan = schema.Scan{Table: t.Source, Key: t.SourceKey}
		for _, c := range t.Columns {
			column, err := convert.NewColumn(c, p.Dialect)
			switch {
			case err != nil:
				return nil, fmt.Errorf("migrate: %s.%s: %w", t.Name, c.Name, err)
			case c.Conversion == plan.RowNumber:
				t.rowNumber = column
			case c.Conversion != plan.Computed:
				if slices.Contains(t.SourceKey, c.Source) {
					t.key = append(t.key, len(t.columns))
				}
				t.columns = append(t.columns, column)
				t.scan.Columns = append(t.scan.Columns, sourceColumn(c))
			}
		}
		tables[i] = t
	}
	return tables, nil
}

func sourceColumn(c plan.Column) schema.Column {
	return schema.Column{Name: c.Source, Type: c.SourceType, NotNull: c.NotNull}
}

func columnNames(columns []*convert.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// A table is cut into ranges of minRangeRows, or into maxRanges if they would be more.
const (
	minRangeRows = 20_000
	maxRanges    = 256
)

// split divides a table of that many rows.
func (t *table) split(ctx context.Context, snapshot schema.Snapshot, rows int64) ([]schema.KeyRange, error) {
	if rows <= minRangeRows {
		return []schema.KeyRange{{}}, nil
	}
	return snapshot.Split(ctx, t.scan, max(minRangeRows, rows/maxRanges+1))
}

// add converts a row into batch, or says which row it could not.
func (t *table) add(batch *convert.Batch, row []schema.Cell) error {
	if err := batch.Add(row); err != nil {
		return fmt.Errorf("migrate: %s: row %s: %w; correct it in the source, or plan another type for the column",
			t.Name, t.label(func(i int) string { return cellText(row[i]) }), err)
	}
	return nil
}

func cellText(c schema.Cell) string {
	if !c.Valid {
		return "NULL"
	}
	return showText(c.Text)
}

// showText leaves an integer as it is, and quotes the start of anything else.
func showText(text string) string {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return text
	}
	return fmt.Sprintf("%.48q", text)
}

// labelColumns is how many columns stand for a row that has no key.
const labelColumns = 4

// label names a row by its key, given the text of each column.
func (t *table) label(text func(column int) string) string {
	var parts []string
	for i, c := range t.columns {
		if slices.Contains(t.key, i) || len(t.key) == 0 && i < labelColumns {
			parts = append(parts, c.Name+"="+text(i))
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}
