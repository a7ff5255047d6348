package migrate_test

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/spanner"
	"google.golang.org/api/option"
	"google.golang.org/grpc"

	"github.com/keyspan-go/keyspan/migrate"
	"github.com/keyspan-go/keyspan/spannerdb"
)

// cutOff opens m's database again. After cut, its connections are closed and no new one can be made.
func (m *move) cutOff() (db *spannerdb.Database, cut func()) {
	alive, end := context.WithCancel(m.Context())
	var open sync.WaitGroup
	dial := func(_ context.Context, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(alive, "tcp", addr)
		if err == nil {
			open.Go(func() {
				<-alive.Done()
				_ = conn.Close()
			})
		}
		return conn, err
	}
	db, err := spannerdb.Open(m.Context(), m.db.Path, spannerdb.OpenOptions{
		ClientOptions: []option.ClientOption{option.WithGRPCDialOption(grpc.WithContextDialer(dial))},
	})
	m.must(err)
	m.Cleanup(db.Close)
	return db, func() {
		end()
		open.Wait()
	}
}

func TestLostSpannerIsAnError(t *testing.T) {
	skipIfShort(t)
	const script = "CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t DEFAULT VALUES"
	copied, created := postgresMove(t, script), postgresMove(t, script)
	copied.mustRun()
	created.must(created.create())

	var calls sync.WaitGroup
	lose := func(m *move, call func(context.Context, *spannerdb.Database, func(migrate.Progress)) error) {
		db, cut := m.cutOff()
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := call(ctx, db, func(migrate.Progress) { cut() }); err == nil || !strings.Contains(err.Error(), "no answer from the emulator") {
				t.Errorf("got %v, want an error that says the server does not answer", err)
			}
		})
	}
	lose(created, func(ctx context.Context, db *spannerdb.Database, cut func(migrate.Progress)) error {
		return migrate.Copy(ctx, db, created.plan, created.src, migrate.Options{Progress: cut})
	})
	lose(copied, func(ctx context.Context, db *spannerdb.Database, cut func(migrate.Progress)) error {
		_, err := migrate.Verify(ctx, db, copied.plan, copied.src, migrate.Options{Progress: cut})
		return err
	})
	lose(copied, func(ctx context.Context, db *spannerdb.Database, cut func(migrate.Progress)) error {
		_, err := migrate.Audit(ctx, db, migrate.AuditOptions{Progress: cut})
		return err
	})
	lose(copied, func(ctx context.Context, db *spannerdb.Database, cut func(migrate.Progress)) error {
		cut(migrate.Progress{})
		return spannerdb.Transact(ctx, db, func(context.Context, *spanner.ReadWriteTransaction) error { return nil })
	})
	calls.Wait()
	created.mustRun()
}
