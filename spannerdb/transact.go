package spannerdb

import (
	"context"
	"errors"

	"cloud.google.com/go/spanner"
)

// Transact is db.Client.ReadWriteTransaction, except that many goroutines can
// call it at once on the emulator too. There, transactions that share a client
// end each other with errors that the client does not retry.
//
// If db has an Admin client, it fails as [Watch] does when the server falls silent.
func Transact(ctx context.Context, db *Database, f func(context.Context, *spanner.ReadWriteTransaction) error) error {
	switch {
	case db == nil || db.Client == nil:
		return errNoClient
	case f == nil:
		return errors.New("spannerdb: the transaction's function is nil")
	}
	transact := func(ctx context.Context) error {
		return db.apart(ctx, func(client *spanner.Client) error {
			_, err := client.ReadWriteTransaction(ctx, f)
			return err
		})
	}
	if db.Admin == nil {
		return transact(ctx)
	}
	// The client's error is kept, as it says whether the commit may have happened.
	var outcome error
	silence := watch(ctx, db, func(watched context.Context) error {
		if outcome = transact(watched); outcome == nil {
			return nil
		}
		return watched.Err()
	})
	if silence == nil || ctx.Err() != nil {
		return outcome
	}
	return errors.Join(explain(ctx, silence), outcome)
}
