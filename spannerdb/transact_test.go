package spannerdb_test

import (
	"context"
	"errors"
	"testing"

	"cloud.google.com/go/spanner"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/testserver/spannertest"
	"github.com/keyspan-go/keyspan/spannerdb"
)

func TestTransactKeepsTheClientsError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	db := intercepted(t, spannertest.New(t, ddl.GoogleSQL), "Commit", func(_ any, commit func() error) error {
		_ = commit()
		cancel()
		return status.FromContextError(ctx.Err()).Err()
	})
	own := status.Error(codes.DeadlineExceeded, "another service is slow")
	err := spannerdb.Transact(ctx, db, func(context.Context, *spanner.ReadWriteTransaction) error { return own })
	if !errors.Is(err, own) || err.Error() != own.Error() {
		t.Errorf("got %v, want the function's own error", err)
	}
	err = spannerdb.Transact(ctx, db, func(context.Context, *spanner.ReadWriteTransaction) error { return nil })
	if _, ok := errors.AsType[*spanner.TransactionOutcomeUnknownError](err); !ok {
		t.Errorf("got %v, which does not say that the commit may have happened", err)
	}
}
