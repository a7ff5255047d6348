package migrate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"cloud.google.com/go/spanner"
	"cloud.google.com/go/spanner/apiv1/spannerpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/keyspan-go/keyspan/spannerdb"
)

// A commit ends at either limit. Production allows 80,000 mutations and 100 MiB,
// which leaves room for indexes that are not in the plan and for one huge row.
const (
	commitMutations = 20_000
	commitBytes     = 1 << 20
)

// rowsPerCommit counts a row as production does, and as if its indexes existed already.
func (t *table) rowsPerCommit() int {
	cost := len(t.Columns) + len(t.PrimaryKey)
	for _, index := range t.Indexes {
		cost += len(index.Columns)
	}
	for _, fk := range t.ForeignKeys {
		cost += len(fk.Columns)
	}
	return max(commitMutations/max(cost, 1), 1)
}

var (
	errKeyTaken = errors.New("a key is taken")
	errOtherRun = errors.New("another run is copying the same rows; stop one of them")
)

// A committer writes to Spanner, and tries again where that may help.
type committer struct {
	db   *spannerdb.Database
	turn chan struct{} // nil if commits may overlap
}

func newCommitter(db *spannerdb.Database) *committer {
	c := &committer{db: db}
	if os.Getenv("SPANNER_EMULATOR_HOST") != "" {
		c.turn = make(chan struct{}, 1) // it fails concurrent transactions in ways that are not retried
	}
	return c
}

// advance inserts rows and moves their range's checkpoint, both or neither. The
// checkpoint also shows whether a commit whose reply was lost took effect.
func (c *committer) advance(ctx context.Context, from, to checkpoint, columns []string, rows []*structpb.ListValue) error {
	mutations := []*spanner.Mutation{spanner.Update(ProgressTable,
		[]string{"table_name", "part", "copied", "done"}, []any{to.Table, to.Part, to.Copied, to.Done})}
	if len(rows) > 0 {
		insert, err := spanner.WrapMutation(&spannerpb.Mutation{Operation: &spannerpb.Mutation_Insert{
			Insert: &spannerpb.Mutation_Write{Table: to.Table, Columns: columns, Values: rows},
		}})
		if err != nil {
			return err
		}
		mutations = append(mutations, insert)
	}
	err := c.transact(ctx, func(ctx context.Context, tx *spanner.ReadWriteTransaction) error {
		row, err := tx.ReadRow(ctx, ProgressTable, spanner.Key{to.Table, to.Part}, []string{"copied", "done"})
		var stored checkpoint
		if err == nil {
			err = row.Columns(&stored.Copied, &stored.Done)
		}
		switch {
		case err != nil:
			return err
		case stored.Copied == to.Copied && stored.Done == to.Done:
			return nil
		case stored.Copied != from.Copied || stored.Done:
			return errOtherRun
		}
		return tx.BufferWrite(mutations)
	})
	if spanner.ErrCode(err) == codes.AlreadyExists {
		return fmt.Errorf("%w: %w", errKeyTaken, err)
	}
	return err
}

// insertCheckpoints stores the first checkpoints of tables, all of a table's in one commit.
func (c *committer) insertCheckpoints(ctx context.Context, parts []checkpoint) error {
	for len(parts) > 0 {
		n := min(len(parts), commitMutations/len(checkpointColumns))
		for n < len(parts) && parts[n].Part > 0 {
			n++
		}
		sent := false
		err := c.transact(ctx, func(ctx context.Context, tx *spanner.ReadWriteTransaction) error {
			_, err := tx.ReadRow(ctx, ProgressTable, spanner.Key{parts[0].Table, 0}, []string{"part"})
			switch {
			case err == nil && !sent:
				return errOtherRun
			case !errors.Is(err, spanner.ErrRowNotFound):
				return err
			}
			sent = true
			return tx.BufferWrite(writeAll(parts[:n], spanner.Insert))
		})
		if err != nil {
			return fmt.Errorf("migrate: %s: %w", ProgressTable, err)
		}
		parts = parts[n:]
	}
	return nil
}

const (
	commitAttempts = 8
	commitTimeout  = 2 * time.Minute // of one attempt
	commitGrace    = time.Second     // for an attempt to end after its context has
)

// transact runs f, which must be safe to repeat after a commit that took effect.
// The client has retries of its own, but none after a timeout.
func (c *committer) transact(ctx context.Context, f func(context.Context, *spanner.ReadWriteTransaction) error) error {
	return spannerdb.Watch(ctx, c.db, func(ctx context.Context) error { return c.retry(ctx, f) })
}

func (c *committer) retry(ctx context.Context, f func(context.Context, *spanner.ReadWriteTransaction) error) error {
	pause := gax.Backoff{Initial: 100 * time.Millisecond, Max: 10 * time.Second, Multiplier: 2}
	for attempt := 1; ; attempt++ {
		err := c.attempt(ctx, f)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case attempt == commitAttempts || !retryable(err):
			return err
		}
		if err := gax.Sleep(ctx, pause.Pause()); err != nil {
			return err
		}
	}
}

func (c *committer) attempt(ctx context.Context, f func(context.Context, *spanner.ReadWriteTransaction) error) error {
	if c.turn != nil {
		select {
		case c.turn <- struct{}{}:
			defer func() { <-c.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// The client does not roll back a transaction that is cancelled in its first
	// read or its commit, which would keep its locks and hold up a schema change.
	lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(commitGrace, cancel) })()
	_, err := c.db.Client.ReadWriteTransaction(lasting, f)
	return err
}

func retryable(err error) bool {
	switch spanner.ErrCode(err) {
	case codes.Aborted, codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Internal:
		return true
	}
	return false
}
