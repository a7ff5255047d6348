package online

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// maxBacklog bounds the bytes of keys in memory. Beyond it the reader
	// stops, and the rest waits in the binlog.
	maxBacklog  = 8 << 20
	keyOverhead = 64

	// The server is idle if nobody else has written since the job began, a
	// moment ago or more, or for a long while.
	firstIdleWait = 200 * time.Millisecond
	idleWait      = time.Minute

	maxBatch = 32 << 10 // bytes, or about 450 short keys
)

func (k key) size() int { return len(k) + keyOverhead }

// inBatches groups keys into as many as one statement should name.
func inBatches(keys []key) [][]key {
	var batches [][]key
	start, size := 0, 0
	for i, k := range keys {
		if size += k.size(); size >= maxBatch || i == len(keys)-1 {
			batches, start, size = append(batches, keys[start:i+1]), i+1, 0
		}
	}
	return batches
}

// A backlog is what the binlog has shown and the ghosts do not yet reflect.
// Tables are known by their place in the job.
type backlog struct {
	mu      sync.Mutex
	changed chan struct{} // closed when there is a new marker, or it fills or drains

	keys    []map[key]uint64 // to the version at which each last changed
	version uint64
	size    int
	watches map[*watch]bool

	marker   int64
	position position // every change before it has been added

	busyUntil time.Time

	doubts    int // times that a table may have changed in a way that left no key
	lastDoubt string
}

func newBacklog(tables int, from position) *backlog {
	b := &backlog{changed: make(chan struct{}), watches: map[*watch]bool{}, position: from, busyUntil: time.Now().Add(firstIdleWait)}
	for range tables {
		b.keys = append(b.keys, map[key]uint64{})
	}
	return b
}

func (b *backlog) notify() {
	close(b.changed)
	b.changed = make(chan struct{})
}

// wait returns once ready, which is called with the lock held, is true.
func (b *backlog) wait(ctx context.Context, ready func() bool) error {
	for {
		b.mu.Lock()
		ok, changed := ready(), b.changed
		b.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (b *backlog) awaitRoom(ctx context.Context) error {
	return b.wait(ctx, func() bool { return b.size < maxBacklog })
}

// awaitMarker waits for a marker. It returns false if the backlog fills first.
func (b *backlog) awaitMarker(ctx context.Context, marker int64) (reached bool, err error) {
	err = b.wait(ctx, func() bool {
		reached = b.marker >= marker
		return reached || b.size >= maxBacklog
	})
	return reached, err
}

func (b *backlog) add(table int, keys []key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.version++
	for _, k := range keys {
		if b.keys[table][k] == 0 {
			b.size += k.size()
		}
		b.keys[table][k] = b.version
	}
	for w := range b.watches {
		if w.table == table {
			w.add(keys)
		}
	}
	if b.size >= maxBacklog {
		b.notify()
	}
}

func (b *backlog) sawMarker(marker int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.marker = max(b.marker, marker)
	b.notify()
}

func (b *backlog) advance(to position) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.position = to
}

// sawWrite notes a write, to any table, that is not the job's.
func (b *backlog) sawWrite() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.busyUntil = time.Now().Add(idleWait)
}

func (b *backlog) serverIdle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Now().After(b.busyUntil)
}

// doubt voids every checksum begun so far.
func (b *backlog) doubt(why string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.doubts, b.lastDoubt = b.doubts+1, why
}

func (b *backlog) doubted() (times int, why string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.doubts, b.lastDoubt
}

// work is the backlog at one moment.
type work struct {
	keys     [][]key
	count    int
	version  uint64
	position position
}

// pending returns the backlog's keys, which stay in it until they are done.
func (b *backlog) pending() work {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := work{version: b.version, position: b.position}
	for _, keys := range b.keys {
		w.keys, w.count = append(w.keys, slices.Sorted(maps.Keys(keys))), w.count+len(keys)
	}
	return w
}

// done removes keys, except those that have changed again since version.
func (b *backlog) done(table int, keys []key, version uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, k := range keys {
		if changed, ok := b.keys[table][k]; ok && changed <= version {
			delete(b.keys[table], k)
			b.size -= k.size()
		}
	}
	b.notify()
}

// A watch collects every key of a table that is in the backlog at any time while it is open.
type watch struct {
	table int
	keys  map[key]bool // nil once there are too many
	size  int
}

func (w *watch) add(keys []key) {
	for _, k := range keys {
		if w.keys == nil || w.size > maxBacklog {
			w.keys = nil
			return
		}
		if !w.keys[k] {
			w.keys[k], w.size = true, w.size+k.size()
		}
	}
}

func (b *backlog) watch(table int) *watch {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := &watch{table: table, keys: map[key]bool{}}
	w.add(slices.Collect(maps.Keys(b.keys[table])))
	b.watches[w] = true
	return w
}

// unwatch closes w and returns its keys, or false if there were too many.
func (b *backlog) unwatch(w *watch) ([]key, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.watches, w)
	return slices.Collect(maps.Keys(w.keys)), w.keys != nil
}
