package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/keyspan-go/keyspan/migrate/schema"
)

// A Snapshot is a [schema.Snapshot] over sessions that all see the same rows.
type Snapshot struct {
	name     string // of the package, for errors
	server   Server
	sessions []*Session
	idle     chan *Session
	closing  sync.Once
}

// NewSnapshot takes over sessions, which Close closes.
func NewSnapshot(name string, server Server, sessions []*Session) *Snapshot {
	s := &Snapshot{name: name, server: server, sessions: sessions, idle: make(chan *Session, len(sessions))}
	for _, session := range sessions {
		s.idle <- session
	}
	return s
}

// Close implements [schema.Snapshot].
func (s *Snapshot) Close() error {
	s.closing.Do(func() { CloseAll(s.sessions) })
	return nil
}

// CloseAll closes sessions.
func CloseAll(sessions []*Session) {
	for _, session := range sessions {
		session.Close()
	}
}

// with lends use a session, and names the table in its error.
func (s *Snapshot) with(ctx context.Context, table schema.Name, use func(*Session) error) (err error) {
	select {
	case session := <-s.idle:
		if err = orCancelled(ctx, use(session)); err == nil {
			err = s.checkNotRebuilt(ctx, session, table)
		}
		s.idle <- session
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%s: %v: %w", s.name, table, s.server.Explain(err))
	}
	return nil
}

// checkNotRebuilt comes after a read, whose lock keeps the answer true.
func (s *Snapshot) checkNotRebuilt(ctx context.Context, session *Session, table schema.Name) error {
	query := s.server.Rebuilt(table)
	if query == "" {
		return nil
	}
	rows, err := session.Texts(ctx, query)
	if len(rows) > 0 {
		return errors.New("it was truncated, rebuilt or divided anew after the snapshot began, so rows may be missing; try again")
	}
	return err
}

// from calls the table t. Columns are always written t.name, since ORDER BY
// would take a bare name for the selected text.
func (s *Snapshot) from(table schema.Name) string { return s.server.From(table) + " t" }

func (s *Snapshot) column(name string) string { return "t." + s.server.Quote(name) }

// Count implements [schema.Snapshot].
func (s *Snapshot) Count(ctx context.Context, table schema.Name) (n int64, err error) {
	err = s.with(ctx, table, func(session *Session) error {
		n, err = session.count(ctx, s.from(table))
		return err
	})
	return n, err
}

// divisible lists the kinds whose text, read back, compares as the value does.
var divisible = []schema.TypeKind{
	schema.TypeInt, schema.TypeDecimal, schema.TypeChar, schema.TypeString, schema.TypeBytes,
	schema.TypeUUID, schema.TypeDate, schema.TypeDateTime, schema.TypeTimestamp,
}

// leader returns the column that ranges divide, if the scan has one.
func leader(scan schema.Scan) (schema.Column, bool) {
	for _, c := range scan.Columns {
		if len(scan.Key) > 0 && c.Name == scan.Key[0] {
			return c, c.NotNull && c.Type.Dims == 0 && slices.Contains(divisible, c.Type.Kind)
		}
	}
	return schema.Column{}, false
}

// Split implements [schema.Snapshot]. The server picks each bound above the one
// before, by the comparison that Rows will use, so no collation is assumed.
func (s *Snapshot) Split(ctx context.Context, scan schema.Scan, size int64) ([]schema.KeyRange, error) {
	ranges := []schema.KeyRange{{}}
	c, ok := leader(scan)
	if !ok {
		return ranges, nil
	}
	key := s.column(c.Name)
	err := s.with(ctx, scan.Table, func(session *Session) error {
		for where, skip := "", max(size, 1); ; skip = max(size, 1) - 1 {
			next, err := session.Texts(ctx, fmt.Sprintf("SELECT %s FROM %s%s ORDER BY %s LIMIT 1 OFFSET %d",
				s.server.Cell(key, c.Type), s.from(scan.Table), where, key, skip))
			if err != nil || len(next) == 0 {
				return err
			}
			bound, last := append([]byte{}, next[0][0]...), &ranges[len(ranges)-1]
			if last.From != nil && string(last.From) == string(bound) {
				return nil // its text does not read back as itself
			}
			last.To = bound
			ranges = append(ranges, schema.KeyRange{From: bound})
			where = " WHERE " + key + " > " + s.server.Literal(next[0][0], c.Type)
		}
	})
	return ranges, err
}

// Rows implements [schema.Snapshot].
func (s *Snapshot) Rows(ctx context.Context, scan schema.Scan, each func([]schema.Cell) error) error {
	return s.RowsWhere(ctx, scan, "", each)
}

// Query returns the rows of a small query, as the snapshot sees them, with NULL as the empty string.
func (s *Snapshot) Query(ctx context.Context, query string) (rows [][]string, err error) {
	select {
	case session := <-s.idle:
		defer func() { s.idle <- session }()
		return session.Texts(ctx, query)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// RowsWhere is Rows for those rows that meet a condition in the server's SQL, if one is given.
func (s *Snapshot) RowsWhere(ctx context.Context, scan schema.Scan, condition string, each func([]schema.Cell) error) error {
	return s.rows(ctx, scan, condition, nil, each)
}

// RowsTested is Rows with one more cell for each test, which is a condition in the
// server's SQL. That cell is valid if the row meets the condition.
func (s *Snapshot) RowsTested(ctx context.Context, scan schema.Scan, tests []string, each func([]schema.Cell) error) error {
	return s.rows(ctx, scan, "", tests, each)
}

func (s *Snapshot) rows(ctx context.Context, scan schema.Scan, condition string, tests []string, each func([]schema.Cell) error) error {
	if each == nil {
		return fmt.Errorf("%s: %v: the function to call for each row is nil", s.name, scan.Table)
	}
	if len(scan.After) > 0 && (!scan.ByKey || len(scan.After) != len(scan.Key)) {
		return fmt.Errorf("%s: %v: After needs ByKey, and a value for each column of Key", s.name, scan.Table)
	}
	var eachErr error
	var results []string
	for _, test := range tests {
		results = append(results, when(test, "1"))
	}
	width := len(scan.Columns) + len(results)
	checks, checked := s.checks(scan)
	err := s.with(ctx, scan.Table, func(session *Session) error {
		return session.Stream(ctx, s.query(scan, append(results, checks...), condition), func(row []schema.Cell) error {
			for i, column := range checked {
				if !row[width+i].Valid {
					continue
				}
				err := fmt.Errorf("%.64q has bytes that the column's character set does not define, or is too long to tell", row[column].Text)
				if scan.Garbled == nil {
					return fmt.Errorf("column %s: %w; correct them in the source, give the column its true character set, or raise max_allowed_packet",
						scan.Columns[column].Name, err)
				}
				scan.Garbled(row[:len(scan.Columns)], column, err)
			}
			eachErr = each(row[:width])
			return eachErr
		})
	})
	if eachErr != nil {
		return eachErr
	}
	return err
}

// checks returns an expression for each column that can be garbled, which is NULL
// unless it is, and those columns' positions.
func (s *Snapshot) checks(scan schema.Scan) (checks []string, columns []int) {
	for i, c := range scan.Columns {
		if garbled := s.server.Garbled(schema.ColumnRef{Table: scan.Table, Column: c.Name}, s.column(c.Name)); garbled != "" {
			checks, columns = append(checks, when(garbled, "1")), append(columns, i)
		}
	}
	return checks, columns
}

// Checksum implements [schema.Snapshot].
func (s *Snapshot) Checksum(ctx context.Context, scan schema.Scan) (checksum string, err error) {
	err = s.with(ctx, scan.Table, func(session *Session) error {
		sum := s.server.Text("SUM("+s.server.Hash(append(s.cells(scan), "1"))+")", schema.Type{})
		row, err := session.Row(ctx, "SELECT COUNT(*), "+sum+" FROM "+s.from(scan.Table)+s.where(scan))
		checksum = strings.Join(row, ":")
		return err
	})
	return checksum, err
}

func (s *Snapshot) cells(scan schema.Scan) []string {
	return each(scan.Columns, func(c schema.Column) string { return s.server.Cell(s.column(c.Name), c.Type) })
}

// query selects the scan's cells, and then checks.
func (s *Snapshot) query(scan schema.Scan, checks []string, condition string) string {
	cells := s.cells(scan)
	if len(cells) == 0 {
		return "SELECT " + strings.Join(append(checks, "1"), ", ") + " FROM " + s.from(scan.Table) // PostgreSQL allows a table of no columns
	}
	query := "SELECT " + strings.Join(slices.Concat(cells, checks), ", ") + " FROM " + s.from(scan.Table) + s.where(scan)
	if condition != "" {
		query += " AND " + condition
	}
	switch {
	case !scan.Ordered:
		return query
	case len(scan.Key) == 0:
		return query + " ORDER BY " + s.server.Digest(cells)
	case scan.ByKey:
		return query + " ORDER BY " + strings.Join(s.sortableKey(scan), ", ")
	}
	return query + " ORDER BY " + strings.Join(each(scan.Key, s.column), ", ")
}

func (s *Snapshot) where(scan schema.Scan) string {
	where := " WHERE 1 = 1"
	if c, ok := leader(scan); ok {
		if from := scan.Range.From; from != nil {
			where += " AND " + s.column(c.Name) + " >= " + s.server.Literal(string(from), c.Type)
		}
		if to := scan.Range.To; to != nil {
			where += " AND " + s.column(c.Name) + " < " + s.server.Literal(string(to), c.Type)
		}
	}
	if len(scan.After) > 0 && len(scan.After) == len(scan.Key) {
		where += " AND " + s.after(scan)
	}
	return where
}

// keyType returns the type of the ith column of the scan's key.
func keyType(scan schema.Scan, i int) schema.Type {
	for _, c := range scan.Columns {
		if c.Name == scan.Key[i] {
			return c.Type
		}
	}
	return schema.Type{}
}

func (s *Snapshot) sortableKey(scan schema.Scan) []string {
	key := make([]string, len(scan.Key))
	for i, name := range scan.Key {
		key[i] = s.server.Sortable(s.column(name), keyType(scan, i))
	}
	return key
}

// after is true of the rows whose key follows scan.After.
func (s *Snapshot) after(scan schema.Scan) string {
	key, last := s.sortableKey(scan), make([]string, len(scan.After))
	for i, text := range scan.After {
		last[i] = s.server.Literal(text, keyType(scan, i))
	}
	if s.server.RowsCompare() {
		return "(" + strings.Join(key, ", ") + ") > (" + strings.Join(last, ", ") + ")"
	}
	condition := ""
	for i := range slices.Backward(key) {
		if condition != "" {
			condition = " OR " + key[i] + " = " + last[i] + " AND " + condition
		}
		condition = "(" + key[i] + " > " + last[i] + condition + ")"
	}
	return condition
}

func each[T any](items []T, spell func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return texts
}
