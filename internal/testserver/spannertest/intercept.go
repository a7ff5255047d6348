package spannertest

import (
	"context"
	"testing"

	"google.golang.org/api/option"
	"google.golang.org/grpc"

	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/spannerdb"
)

// Intercepted opens db again, with around wrapped about each call whose request is an R.
func Intercepted[R any](tb testing.TB, db *Database, around func(request R, send func() error) error) *spannerdb.Database {
	tb.Helper()
	interceptor := func(ctx context.Context, method string, request, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		send := func() error { return invoke(ctx, method, request, reply, cc, opts...) }
		if r, ok := request.(R); ok {
			return around(r, send)
		}
		return send()
	}
	again, err := spannerdb.Open(tb.Context(), db.Path, spannerdb.OpenOptions{
		ClientOptions: []option.ClientOption{option.WithGRPCDialOption(grpc.WithChainUnaryInterceptor(interceptor))},
	})
	testserver.Require(tb, err)
	tb.Cleanup(again.Close)
	return again
}
