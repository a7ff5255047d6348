package spannerdb

import (
	"context"
	"os"
	"slices"

	"cloud.google.com/go/spanner"
	"google.golang.org/api/option"
	"google.golang.org/grpc/codes"

	"github.com/keyspan-go/keyspan/ddl"
)

// emulatorHostVar points Spanner's clients at an emulator.
const emulatorHostVar = "SPANNER_EMULATOR_HOST"

var onEmulator = func() bool { return os.Getenv(emulatorHostVar) != "" }

// emulatorBusy reports whether the emulator refused a commit or a schema change
// only because another transaction was open.
func emulatorBusy(err error) bool {
	return onEmulator() && (says(err, codes.Aborted, "The emulator only supports one transaction at a time") ||
		says(err, codes.FailedPrecondition, "read-write transaction is already in progress"))
}

// apart calls f with a client on which a transaction disturbs no other. A
// client has one session, and the emulator closes a session's transaction when
// the next begins, so there f gets a client of its own.
func (db *Database) apart(ctx context.Context, f func(*spanner.Client) error) error {
	switch {
	case db.closed.Load():
		return errClosed
	case !onEmulator():
		return f(db.Client)
	}
	opts := append(slices.Clip(db.clientOptions), option.WithGRPCConnectionPool(1))
	client, err := spanner.NewClient(ctx, db.Path(), opts...)
	if err != nil {
		return err
	}
	defer client.Close()
	return f(client)
}

// fragileNextval reports whether db is a PostgreSQL database on the emulator.
// There nextval finds the schema in a global variable, which every query clears
// as it begins. A draw that overlaps a query can fail, or crash the emulator.
func (db *Database) fragileNextval() bool { return db.Dialect == ddl.PostgreSQL && onEmulator() }

// nextvalInterrupted reports whether err comes from such an overlap.
func nextvalInterrupted(err error) bool {
	return says(err, codes.Internal, "Sequence function needs access to the schema")
}

var nextvalTurn = make(chan struct{}, 1)

// inTurn calls draw, and where nextval is fragile lets no other draw of this process overlap it.
func (db *Database) inTurn(ctx context.Context, draw func() error) error {
	if !db.fragileNextval() {
		return draw()
	}
	select {
	case nextvalTurn <- struct{}{}:
		defer func() { <-nextvalTurn }()
		return draw()
	case <-ctx.Done():
		return ctx.Err()
	}
}
