package migrate

import (
	"context"
	"fmt"
	"math"
	"strings"

	"cloud.google.com/go/spanner"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/keyspan-go/keyspan/ddl"
)

// A table is read back in spans, for speed and because the client holds a read's
// rows until it sees a resume token, which the emulator never sends.
const (
	spanBytes      = 2 << 20 // of the client's memory
	valueOverhead  = 100     // what it needs for a value, besides the value's bytes
	maxSpans       = 2048
	samplesPerSpan = 8 // evens out their sizes
)

// divideSpanner cuts a table of that size at a random sample of its keys.
func (c comparison) divideSpanner(ctx context.Context, size int64) ([]spanner.KeySet, error) {
	samples := min(size/spanBytes, maxSpans) * samplesPerSpan
	if samples <= samplesPerSpan {
		return []spanner.KeySet{spanner.AllKeys()}, nil
	}
	// A UUID is the random number that both dialects have.
	share := uint32(min(float64(samples)/float64(c.rows), 1) * math.MaxUint32)
	random, err := ddl.NewUUID{}.SQL(c.db.Dialect)
	q := quoter{dialect: c.db.Dialect, err: err}
	sampled, order := fmt.Sprintf("%s < '%08x'", random, share), make([]string, len(c.PrimaryKey))
	for i, name := range c.PrimaryKey {
		order[i] = "t." + q.name(name)
		switch column := c.stored.Column(name); {
		case column.Descending:
			order[i] += " DESC"
		case column.Type == ddl.Float64 && c.db.Dialect == ddl.PostgreSQL:
			sampled += " AND " + order[i] + " <> 'NaN'::float8" // which sorts last in a query, and first in a key
		}
	}
	query := fmt.Sprintf("SELECT %s FROM %s AS t WHERE %s ORDER BY %s LIMIT %d",
		q.columns("t", c.PrimaryKey), q.name(c.Name), sampled, strings.Join(order, ", "), 2*samples)
	if q.err != nil {
		return nil, q.err
	}

	var spans []spanner.KeySet
	var start spanner.Key // as a closed end, the empty key includes every key
	n, stride := int64(0), max(min(samples, c.rows)*samplesPerSpan/samples, 1)
	err = queryRows(ctx, c.db, query, func(row *spanner.Row) error {
		if n++; n%stride == 0 {
			end := keyOf(row)
			spans, start = append(spans, spanner.KeyRange{Start: start, End: end, Kind: spanner.ClosedOpen}), end
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("migrate: %s: %w", c.Name, err)
	}
	return append(spans, spanner.KeyRange{Start: start, Kind: spanner.ClosedClosed}), nil
}

// keyOf needs no types, since a key is sent as untyped as a row's values arrive.
func keyOf(row *spanner.Row) spanner.Key {
	row = row.Detach()
	key := make(spanner.Key, row.Size())
	for i := range key {
		if key[i] = row.ColumnValue(i).AsInterface(); key[i] == nil {
			key[i] = spanner.NullString{}
		}
	}
	return key
}

// readSpanner calls visit, concurrently, for each row that is in Spanner.
func (c comparison) readSpanner(ctx context.Context, meter *meter, visit func(*hashedRow)) error {
	names := columnNames(c.columns)
	if len(names) == 0 {
		names = c.PrimaryKey
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.workers)
	for _, span := range c.spans {
		group.Go(func() error {
			if err := c.reads.Acquire(ctx, 1); err != nil {
				return err
			}
			defer c.reads.Release(1)
			var n int64
			values, hashed := make([]*structpb.Value, len(c.columns)), &hashedRow{table: c.table}
			err := readRows(ctx, c.db, c.Name, span, names, func(row *spanner.Row) error {
				for i := range values {
					values[i] = row.ColumnValue(i)
				}
				visit(hashed.set(values))
				n++
				return nil
			})
			meter.add(c.Name, n)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("migrate: %s: %w", c.Name, err)
	}
	return nil
}
