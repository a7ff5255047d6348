package sequence

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
)

// ErrPoolClosed reports a call to a [Pool] that was closed.
var ErrPoolClosed = errors.New("sequence: the pool is closed")

var errNoSource = errors.New("sequence: pool: no source; pass one to NewPool")

// pauseAfterFailure is how long a failed fetch stops the pool from fetching
// ahead. A caller that has to wait still gets a fetch at once.
const pauseAfterFailure = 250 * time.Millisecond

// A Pool hands out keys before the insert, each only once, in the order that
// its [Source] gave them. It fetches them in batches, in the background and
// ahead of need. It is safe for concurrent use; keep one for each sequence for
// as long as the program runs.
type Pool struct {
	source   Source
	onDemand bool
	onFetch  func(Fetch)

	mu       sync.Mutex
	stock    []int64
	fetching *pendingFetch // nil between fetches
	wanted   int           // keys that callers are waiting for
	failed   time.Time
	sizer    sizer
	stats    PoolStats
	closed   bool
}

// A pendingFetch is one call of Source.Draw, in a goroutine of its own.
type pendingFetch struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error // set before done is closed
}

// PoolStats counts what a [Pool] has done.
type PoolStats struct {
	Issued   int64 // keys handed out
	Waits    int64 // calls that found too few keys, and waited or drew in their transaction
	Fetches  int64 // fetches begun
	Failures int64 // fetches that ended in an error
	Stock    int   // keys ready now
}

// NewPool returns a pool over source. It fetches nothing until it is first used.
func NewPool(source Source, opts PoolOptions) (*Pool, error) {
	if v := reflect.ValueOf(source); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, errNoSource
	}
	sizer, err := newSizer(opts)
	if err != nil {
		return nil, err
	}
	s, ok := source.(OnDemandSource)
	return &Pool{source: source, onDemand: ok && s.OnDemand(), onFetch: opts.OnFetch, sizer: sizer}, nil
}

// Next returns a key, which stays the caller's whatever becomes of any
// transaction. If the pool is empty it waits for a fetch, and returns that
// fetch's error or the context's. The next call tries again.
func (p *Pool) Next(ctx context.Context) (int64, error) {
	var key [1]int64
	_, err := p.Fill(ctx, key[:])
	return key[0], err
}

// Fill is Next for len(dst) keys. It returns how many it stored, which is
// fewer only with an error.
func (p *Pool) Fill(ctx context.Context, dst []int64) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n, err = p.begin(ctx, dst); err != nil {
		return 0, err
	}
	for n < len(dst) {
		failure := p.await(ctx, len(dst)-n)
		if err := p.usable(ctx); err != nil {
			return n, err
		}
		if n += p.take(dst[n:]); n < len(dst) && failure != nil {
			return n, failure
		}
	}
	p.fetchAhead()
	return n, nil
}

// NextIn is Next for a caller that has the read-write transaction tx open. If
// the pool is empty it draws in tx, and so does not wait for another
// transaction while tx holds locks.
//
// The key is the caller's only if tx commits: call NextIn anew on each attempt,
// and return its error from the transaction's function, so that an abort is retried.
func (p *Pool) NextIn(ctx context.Context, tx Tx) (int64, error) {
	var key [1]int64
	_, err := p.FillIn(ctx, tx, key[:])
	return key[0], err
}

// FillIn is NextIn for len(dst) keys, and returns what Fill does.
func (p *Pool) FillIn(ctx context.Context, tx Tx, dst []int64) (n int, err error) {
	if checker, ok := p.source.(txChecker); ok {
		if err := checker.CheckTx(tx); err != nil {
			return 0, err
		}
	}
	source, ok := p.source.(TxSource)
	if !ok || p.onDemand {
		return p.Fill(ctx, dst)
	}
	p.mu.Lock()
	if n, err = p.begin(ctx, dst); err == nil {
		p.fetchAhead()
	}
	p.mu.Unlock()
	if err != nil || n == len(dst) {
		return n, err
	}
	// Only what is missing is drawn, so no key outlives an attempt that aborts.
	drawn, err := draw(len(dst)-n, func(batch []int64) (int, error) { return source.DrawIn(ctx, tx, batch) })
	n += copy(dst[n:], drawn)
	p.mu.Lock()
	p.stats.Issued += int64(len(drawn))
	p.mu.Unlock()
	if errors.Is(err, ErrExhausted) { // the pool's own fetch may have got the last keys
		more, err := p.Fill(ctx, dst[n:])
		return n + more, err
	}
	return n, err
}

// Stats returns the pool's counts so far.
func (p *Pool) Stats() PoolStats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.stats
	stats.Stock = len(p.stock)
	return stats
}

// Close stops the fetch under way and waits for it. Calls that are waiting,
// and later ones, get [ErrPoolClosed]. Keys in stock are never issued.
func (p *Pool) Close() {
	p.mu.Lock()
	f := p.fetching
	p.closed, p.stock = true, nil
	p.mu.Unlock()
	if f != nil {
		f.cancel()
		<-f.done
	}
}

// begin starts a call by handing out what is in stock. Like usable, take,
// await, fetchAhead and startFetch, it is called with p.mu held.
func (p *Pool) begin(ctx context.Context, dst []int64) (n int, err error) {
	if err := p.usable(ctx); err != nil {
		return 0, err
	}
	if n = p.take(dst); n < len(dst) {
		p.stats.Waits++
	}
	return n, nil
}

func (p *Pool) usable(ctx context.Context) error {
	switch {
	case p.closed:
		return ErrPoolClosed
	case p.source == nil:
		return errNoSource
	}
	return ctx.Err()
}

func (p *Pool) take(dst []int64) int {
	n := copy(dst, p.stock)
	p.stock = p.stock[n:]
	p.stats.Issued += int64(n)
	return n
}

// await lets go of p.mu until a fetch or ctx has ended.
func (p *Pool) await(ctx context.Context, missing int) (err error) {
	p.wanted += missing
	if p.fetching == nil {
		p.startFetch()
	}
	f := p.fetching
	p.mu.Unlock()
	select {
	case <-f.done:
		err = f.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	p.mu.Lock()
	p.wanted -= missing
	return err
}

func (p *Pool) fetchAhead() {
	if p.fetching == nil && !p.onDemand && p.sizer.low(len(p.stock)) && time.Since(p.failed) >= pauseAfterFailure {
		p.startFetch()
	}
}

func (p *Pool) startFetch() {
	// A fetch serves every caller, so it has no caller's deadline or transaction.
	ctx, cancel := context.WithCancel(context.Background())
	p.fetching = &pendingFetch{cancel: cancel, done: make(chan struct{})}
	p.stats.Fetches++
	size := p.sizer.next(time.Now(), p.stats.Issued, p.wanted)
	go func() {
		defer cancel()
		began := time.Now()
		keys, err := draw(size, func(batch []int64) (int, error) { return p.source.Draw(ctx, batch) })
		if p.onFetch != nil && ctx.Err() == nil {
			p.onFetch(Fetch{Size: size, Keys: len(keys), Duration: time.Since(began), Err: err})
		}
		p.endFetch(keys, err)
	}()
}

func (p *Pool) endFetch(keys []int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.failed = time.Now()
		p.stats.Failures++
	} else {
		p.sizer.latency = time.Since(p.sizer.began)
	}
	if len(keys) > 0 && !p.closed {
		p.stock = slices.Concat(p.stock, keys)
	}
	p.fetching.err = err
	close(p.fetching.done)
	p.fetching = nil
}

// draw asks a source for size keys, and returns those that may be handed out.
func draw(size int, fill func([]int64) (int, error)) ([]int64, error) {
	batch := make([]int64, size)
	n, err := fill(batch)
	switch {
	case err != nil && !errors.Is(err, ErrExhausted):
		return nil, err
	case n < 0 || n > size || n < size && err == nil:
		return nil, fmt.Errorf("sequence: pool: its source gave %d keys when asked for %d", n, size)
	}
	return batch[:n], err
}
