package migrate

import (
	"context"
	"fmt"
	"strings"

	"cloud.google.com/go/spanner"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/spannerdb"
)

// ProgressTable is the table in which a migration keeps its progress. It is
// what lets a rerun recognize its own work, so drop it only when none will follow.
const ProgressTable = "keyspan_progress"

// checkpointVersion is the format of the rows of ProgressTable. Every format has the column version.
const checkpointVersion = 1

var checkpointTable = ddl.CreateTable{
	Name: ProgressTable,
	Columns: []ddl.Column{
		{Name: "table_name", Type: ddl.String},
		{Name: "part", Type: ddl.Int64},
		{Name: "version", Type: ddl.Int64, NotNull: true},
		{Name: "fingerprint", Type: ddl.String, NotNull: true},
		{Name: "key_from", Type: ddl.Bytes},
		{Name: "key_to", Type: ddl.Bytes},
		{Name: "copied", Type: ddl.Int64, NotNull: true},
		{Name: "done", Type: ddl.Bool, NotNull: true},
		{Name: "verified", Type: ddl.String, NotNull: true},
	},
	PrimaryKey: ddl.Key("table_name", "part"),
}

// A checkpoint is a row of ProgressTable: how far one key range of a table has come.
type checkpoint struct {
	Table       string `spanner:"table_name"`
	Part        int64  `spanner:"part"`
	Version     int64  `spanner:"version"`
	Fingerprint string `spanner:"fingerprint"` // the plan's
	From        []byte `spanner:"key_from"`
	To          []byte `spanner:"key_to"`

	// Copied counts rows, in the order of an ordered scan of the range.
	Copied int64 `spanner:"copied"`
	Done   bool  `spanner:"done"`

	// Verified is the digest of the table's rows in the source when Run ended
	// well. It is empty until then, and in every part but the first.
	Verified string `spanner:"verified"`
}

func newCheckpoint(p *plan.Plan, table string, part int) checkpoint {
	return checkpoint{Table: table, Part: int64(part), Version: checkpointVersion, Fingerprint: p.Fingerprint}
}

var checkpointColumns = []string{"table_name", "part", "version", "fingerprint", "key_from", "key_to", "copied", "done", "verified"}

// writeAll returns the mutations that op, such as spanner.Insert, makes of checkpoints.
func writeAll(checkpoints []checkpoint, op func(string, []string, []any) *spanner.Mutation) []*spanner.Mutation {
	mutations := make([]*spanner.Mutation, len(checkpoints))
	for i, c := range checkpoints {
		mutations[i] = op(ProgressTable, checkpointColumns, []any{c.Table, c.Part, c.Version, c.Fingerprint, c.From, c.To, c.Copied, c.Done, c.Verified})
	}
	return mutations
}

// A standing is what a database already holds of a plan.
type standing struct {
	tables      map[string]*spannerdb.Table // by lower-case name
	objects     map[string]bool             // likewise, and of every kind
	checkpoints map[string][]checkpoint     // by table, in the order of their parts
}

// readStanding fails if the database holds the progress of another plan.
func readStanding(ctx context.Context, db *spannerdb.Database, p *plan.Plan) (*standing, error) {
	s, err := readObjects(ctx, db, p)
	if err != nil || !s.has(ProgressTable) {
		return s, err
	}
	// The version is read by itself, as another may have other columns.
	err = readRows(ctx, db, ProgressTable, spanner.AllKeys(), []string{"version"}, func(row *spanner.Row) error {
		var version int64
		if err := row.Column(0, &version); err != nil || version <= checkpointVersion {
			return err
		}
		return fmt.Errorf("it has format %d, and this keyspan knows %d; go on with the newer keyspan", version, checkpointVersion)
	})
	if err == nil {
		err = readRows(ctx, db, ProgressTable, spanner.AllKeys(), checkpointColumns, func(row *spanner.Row) error {
			var c checkpoint
			if err := row.ToStruct(&c); err != nil {
				return err
			}
			if c.Fingerprint != p.Fingerprint {
				return ErrOtherPlan
			}
			s.checkpoints[c.Table] = append(s.checkpoints[c.Table], c)
			return nil
		})
	}
	if err != nil {
		return nil, fmt.Errorf("migrate: %s: %w", ProgressTable, err)
	}
	return s, nil
}

// readObjects is readStanding without the checkpoints.
func readObjects(ctx context.Context, db *spannerdb.Database, p *plan.Plan) (*standing, error) {
	if err := checkTarget(db, p); err != nil {
		return nil, err
	}
	found, err := spannerdb.ReadSchema(ctx, db)
	if err != nil {
		return nil, err
	}
	s := &standing{tables: map[string]*spannerdb.Table{}, objects: map[string]bool{}, checkpoints: map[string][]checkpoint{}}
	names := found.Schemas
	for i, t := range found.Tables {
		s.tables[strings.ToLower(t.Name)] = &found.Tables[i]
		names = append(append(append(names, t.Name), t.Indexes...), t.Constraints...)
	}
	for _, g := range found.Generators {
		names = append(names, g.Name)
	}
	for _, name := range names {
		s.objects[strings.ToLower(name)] = true
		if schema, _, ok := strings.Cut(name, "."); ok {
			s.objects[strings.ToLower(schema)] = true // which the emulator may not list
		}
	}
	return s, nil
}

func (s *standing) has(object string) bool { return s.objects[strings.ToLower(object)] }

// verified returns a table's digest from when [Run] ended well, if it has.
func (s *standing) verified(table string) string {
	if parts := s.checkpoints[table]; len(parts) > 0 {
		return parts[0].Verified
	}
	return ""
}
