package spannerdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/spanner"
	"cloud.google.com/go/spanner/admin/database/apiv1/databasepb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc/codes"
)

// noRetry turns off an admin client's own retries, which go on for an hour.
var noRetry = gax.WithRetry(nil)

// patience is how long the server may be out of reach before a call gives up.
func patience() time.Duration {
	if onEmulator() {
		return 10 * time.Second
	}
	return time.Minute
}

// unanswered reports whether err leaves it open what the server did.
func unanswered(err error) bool {
	code := spanner.ErrCode(err)
	return code == codes.Unavailable || code == codes.DeadlineExceeded
}

// throttled reports whether a call was refused for now. Production allows about
// five admin calls a second, polls included, and the admin client retries none that it refuses.
func throttled(err error) bool { return spanner.ErrCode(err) == codes.ResourceExhausted }

// worthRetrying reports whether to repeat an admin call that has failed for that long.
func worthRetrying(err error, failing time.Duration) bool {
	if throttled(err) {
		return failing < 2*patience() // the limit is an average over 100 seconds
	}
	return (unanswered(err) || emulatorBusy(err)) && failing < patience()
}

// persist makes an admin call that is safe to repeat, and that passes noRetry.
// When it gives up the error is the server's, where the client's would be a deadline.
func persist(ctx context.Context, call func(context.Context) error) error {
	pause := gax.Backoff{Initial: 500 * time.Millisecond, Max: patience() / 5}
	for began := time.Now(); ; {
		err := bounded(ctx, call)
		if !worthRetrying(err, time.Since(began)) {
			return err
		}
		if err := gax.Sleep(ctx, pause.Pause()); err != nil {
			return err
		}
	}
}

// says reports whether err has the code, and the text in its message.
func says(err error, code codes.Code, text string) bool {
	return err != nil && spanner.ErrCode(err) == code && strings.Contains(err.Error(), text)
}

// bounded makes a call that the server answers quickly, but that the client
// would retry without end if there were no server.
func bounded(ctx context.Context, call func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, patience())
	defer cancel()
	return explain(ctx, call(limited))
}

// Watch calls f, whose calls to db may take any time, and ends f's context if
// the server falls silent for a minute (ten seconds on the emulator). The error
// then says so. Spanner's client would instead retry until ctx ends.
func Watch(ctx context.Context, db *Database, f func(context.Context) error) error {
	if err := db.checkAdmin(); err != nil {
		return err
	}
	if f == nil {
		return errors.New("spannerdb: the function to watch is nil")
	}
	return explain(ctx, watch(ctx, db, f))
}

func watch(ctx context.Context, db *Database, f func(context.Context) error) error {
	watched, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	watcher.Go(func() { cancel(db.awaitSilence(watched, patience())) })
	err := f(watched)
	if err != nil && watched.Err() != nil {
		return context.Cause(watched)
	}
	return err
}

// awaitSilence returns when ctx ends, or the server has not answered for as long
// as limit. A refusal is an answer, so it needs no permission.
func (db *Database) awaitSilence(ctx context.Context, limit time.Duration) error {
	for lastAnswer := time.Now(); ; {
		if err := gax.Sleep(ctx, limit/5); err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, limit)
		_, err := db.Admin.GetDatabase(limited, &databasepb.GetDatabaseRequest{Name: db.Path()}, noRetry)
		cancel()
		if !unanswered(err) {
			lastAnswer = time.Now()
		} else if time.Since(lastAnswer) > limit {
			return err
		}
	}
}

// missingDatabase marks the error of a call in which only the database can be missing.
func missingDatabase(err error) error {
	if spanner.ErrCode(err) == codes.NotFound {
		return fmt.Errorf("%w: %w", ErrNoDatabase, err)
	}
	return err
}

// explain names the cause of an error that does not come from the server.
func explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case unanswered(err) && onEmulator():
		return fmt.Errorf("no answer from the emulator at %s: %w; start it, or correct %s", os.Getenv(emulatorHostVar), err, emulatorHostVar)
	case unanswered(err):
		return fmt.Errorf("no answer from Spanner: %w", err)
	}
	return err
}
