package spannerdb_test

import (
	"context"
	"errors"
	"net"
	"path"
	"strings"
	"testing"

	"cloud.google.com/go/spanner"
	"google.golang.org/api/option"
	"google.golang.org/grpc"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/internal/testserver/spannertest"
	"github.com/keyspan-go/keyspan/sequence"
	"github.com/keyspan-go/keyspan/spannerdb"
)

func mustOpen(tb testing.TB, path string, opts spannerdb.OpenOptions) *spannerdb.Database {
	tb.Helper()
	db, err := spannerdb.Open(tb.Context(), path, opts)
	testserver.Require(tb, err)
	tb.Cleanup(db.Close)
	return db
}

// intercepted opens db again, with fault standing in for each unary call of the named method.
func intercepted(tb testing.TB, db *spannertest.Database, method string, fault func(reply any, call func() error) error) *spannerdb.Database {
	tb.Helper()
	intercept := func(ctx context.Context, name string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		call := func() error { return invoke(ctx, name, request, reply, conn, opts...) }
		if path.Base(name) != method {
			return call()
		}
		return fault(reply, call)
	}
	return mustOpen(tb, db.Path, spannerdb.OpenOptions{ClientOptions: []option.ClientOption{
		option.WithGRPCDialOption(grpc.WithChainUnaryInterceptor(intercept)),
	}})
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestOpenCreatesWhatIsMissing(t *testing.T) {
	for d, other := range map[ddl.Dialect]ddl.Dialect{ddl.GoogleSQL: ddl.PostgreSQL, ddl.PostgreSQL: ddl.GoogleSQL} {
		// A new instance, and an id that has to be quoted.
		path := "projects/p/instances/" + path.Base(spannertest.NewPath(t)) + "/databases/my-shop"
		if _, err := spannerdb.Open(t.Context(), path, spannerdb.OpenOptions{}); !errors.Is(err, spannerdb.ErrNoDatabase) {
			t.Fatalf("got %v, want ErrNoDatabase", err)
		}
		for _, create := range []ddl.Dialect{d, other, 0} {
			db := mustOpen(t, path, spannerdb.OpenOptions{Create: create})
			detected, err := spannerdb.DetectDialect(t.Context(), db.Client)
			if db.Dialect != d || detected != d || err != nil || db.Path() != path || db.ID() != "my-shop" {
				t.Errorf("Create %v: %s is %v, detected as %v (%v); want %v", create, db.Path(), db.Dialect, detected, err, d)
			}
		}
	}
}

func TestOpenOnProductionCreatesNoInstance(t *testing.T) {
	path := "projects/p/instances/" + path.Base(spannertest.NewPath(t)) + "/databases/shop"
	spannerdb.TreatAsProduction(t)
	_, err := spannerdb.Open(t.Context(), path, spannerdb.OpenOptions{Create: ddl.GoogleSQL})
	wantError(t, err, "Instance not found")
	if _, err := spannerdb.Open(t.Context(), path, spannerdb.OpenOptions{}); !errors.Is(err, spannerdb.ErrNoDatabase) {
		t.Errorf("got %v, want ErrNoDatabase", err)
	}
}

func TestOpenRefusesBadInput(t *testing.T) {
	good := spannertest.NewPath(t)
	for _, path := range []string{"", "shop", good + "/", good + "`; DROP", good + "é", good + "\n", strings.Replace(good, "test", "tëst", 1), strings.ToUpper(good)} {
		_, err := spannerdb.Open(t.Context(), path, spannerdb.OpenOptions{Create: ddl.GoogleSQL})
		wantError(t, err, "projects/P/instances/I/databases/D")
	}
	_, err := spannerdb.Open(t.Context(), good, spannerdb.OpenOptions{Create: 9})
	wantError(t, err, "9")
	_, err = spannerdb.DetectDialect(t.Context(), nil)
	wantError(t, err, "nil")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := spannerdb.Open(ctx, good, spannerdb.OpenOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestOpenNamesAnEmulatorThatHangsUp(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testserver.Require(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	t.Setenv(testserver.EmulatorHostVar, listener.Addr().String())
	_, err = spannerdb.Open(t.Context(), "projects/p/instances/test/databases/shop", spannerdb.OpenOptions{Create: ddl.GoogleSQL})
	wantError(t, err, "no answer from the emulator at "+listener.Addr().String())
	wantError(t, err, "Unavailable") // the first failure, not a deadline after retries
}

func TestUnusableDatabasesAreNamed(t *testing.T) {
	live := spannertest.New(t, ddl.GoogleSQL, "CREATE SEQUENCE ids BIT_REVERSED_POSITIVE")
	closed := mustOpen(t, live.Path, spannerdb.OpenOptions{})
	pool := poolOn(t, closed, "ids", sequence.PoolOptions{})
	closed.Close()
	_, err := pool.Next(t.Context())
	wantError(t, err, "has been closed")
	wantError(t, spannerdb.Transact(t.Context(), closed, func(context.Context, *spanner.ReadWriteTransaction) error { return nil }), "has been closed")

	for want, db := range map[string]*spannerdb.Database{
		"database or its client is nil": nil,
		"its client is nil":             {},
		"dialect is not set":            {Client: live.Client, Admin: live.Admin},
		"Admin client is nil":           {Client: live.Client, Dialect: live.Dialect},
		"has been closed":               closed,
	} {
		_, err := spannerdb.ReadSchema(t.Context(), db)
		wantError(t, err, want)
		wantError(t, spannerdb.ApplyDDL(t.Context(), db, nil, spannerdb.DDLOptions{}), want)
		wantError(t, spannerdb.Watch(t.Context(), db, func(context.Context) error { return nil }), want)
	}
	var none *spannerdb.Database
	if none.Close(); none.Path()+none.ID() != "" {
		t.Errorf("a nil database is at %q", none.Path())
	}
}
