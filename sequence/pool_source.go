package sequence

import "context"

// A Source is where a [Pool] gets its keys: a real sequence from package
// spannerdb, or a [Sequence] in a unit test.
type Source interface {
	// Draw fills dst with keys that nobody else has or will get, and returns
	// how many. If they run out it stores those left and returns [ErrExhausted].
	// After any other error nothing in dst is used. It must return soon after
	// ctx ends.
	Draw(ctx context.Context, dst []int64) (n int, err error)
}

// A TxSource can also draw inside a transaction of the caller's.
type TxSource interface {
	Source

	// DrawIn is Draw within tx. The keys are the caller's only if tx commits.
	DrawIn(ctx context.Context, tx Tx, dst []int64) (n int, err error)
}

// A txChecker is a [TxSource] that takes only some transactions. A [Pool] asks it
// on every call, so that a wrong one fails whether or not keys are in stock.
type txChecker interface {
	TxSource

	// CheckTx reports why DrawIn would refuse tx. It makes no round trip.
	CheckTx(tx Tx) error
}

// An OnDemandSource can keep a [Pool] from fetching in the background.
type OnDemandSource interface {
	Source

	// OnDemand reports whether a draw would disturb the caller's other work. If
	// so the pool fetches only when it is empty, and NextIn waits as Next does.
	OnDemand() bool
}

// A Tx is the caller's open read-write transaction, such as a
// *spanner.ReadWriteTransaction. A [Pool] only passes it on to a [TxSource],
// so with a [Sequence] it may be a fake, or nil.
type Tx any

// Draw is Fill, and makes s a [Source].
func (s *Sequence) Draw(ctx context.Context, dst []int64) (n int, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	return s.Fill(dst)
}
