package online

import (
	"context"
	"database/sql"
	"time"
)

const (
	replayInterval = 50 * time.Millisecond

	// A duplicate is real if it recurs in this many passes, though before each
	// one every row known to be out of date had left the ghost.
	duplicatePasses = 8

	// maxIsolated is how many keys that must wait a pass singles out. After
	// that it leaves whole batches, or a lock on many rows would cost a query each.
	maxIsolated = 32
)

// sync waits until the backlog has every change committed so far, or is full.
func (j *job) sync(ctx context.Context) (reached bool, err error) {
	marker, err := j.beat.mark(ctx)
	if err != nil {
		return false, err
	}
	return j.backlog.awaitMarker(ctx, marker)
}

// catchUp replays every change committed so far, except those to rows that are
// locked or clash, and returns how many keys its last pass faced.
func (j *job) catchUp(ctx context.Context) (keys int, err error) {
	j.replaying.Lock()
	defer j.replaying.Unlock()
	var marker int64
	if err := retry(ctx, func() (err error) { marker, err = j.beat.mark(ctx); return err }); err != nil {
		return 0, err
	}
	for {
		reached, err := j.backlog.awaitMarker(ctx, marker)
		if err != nil {
			return 0, err
		}
		var p *pass
		if err := retry(ctx, func() error {
			p = &pass{job: j, work: j.backlog.pending(), run: j.transact, throttled: true, blind: !reached}
			return p.replay(ctx)
		}); err != nil {
			return 0, err
		}
		if p.left == 0 {
			err = j.checkpoint(ctx, p.work.position)
		} else if !reached {
			err = sleep(ctx, replayInterval)
		}
		if reached || err != nil {
			return p.work.count, err
		}
	}
}

// whileReplaying runs task, and keeps the ghosts up to date meanwhile.
func (j *job) whileReplaying(ctx context.Context, task func(context.Context) error) error {
	taskCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	done := make(chan error, 1)
	go func() { done <- task(taskCtx) }()
	for caughtUp := time.Now(); ; {
		select {
		case err := <-done:
			return err
		case <-time.After(replayInterval):
		}
		if j.backlog.serverIdle() && time.Since(caughtUp) < checkpointInterval { // each pass costs a commit
			continue
		}
		caughtUp = time.Now()
		if _, err := j.catchUp(ctx); err != nil {
			cancel(err)
			<-done
			return err
		}
	}
}

// A pass copies the rows of some keys again.
type pass struct {
	*job
	work      work
	run       func(context.Context, func(*sql.Conn) error) error // in a transaction
	throttled bool
	blind     bool // the backlog is full, so some rows that are out of date are not yet known

	left    int            // keys that stay in the backlog
	clashes map[string]int // as change.clashes
}

func (p *pass) replay(ctx context.Context) error {
	for _, t := range p.tables {
		if err := p.replayTable(ctx, t); err != nil {
			return inTable(t.Name, err)
		}
	}
	return nil
}

func (p *pass) replayTable(ctx context.Context, t *change) error {
	batches := inBatches(p.work.keys[t.place])
	if len(t.clashes) > 0 { // a unique value may have moved from one of these rows to another
		for _, keys := range batches {
			if err := p.run(ctx, func(conn *sql.Conn) error { return t.evict(ctx, conn, keys) }); err != nil {
				return err
			}
		}
	}
	p.clashes = map[string]int{}
	for _, keys := range batches {
		if p.throttled {
			if err := p.throttle(ctx); err != nil {
				return err
			}
		}
		if err := p.replayKeys(ctx, t, keys); err != nil {
			return err
		}
	}
	t.clashes = p.clashes
	return nil
}

// replayKeys halves a batch until the keys that must wait stand alone.
func (p *pass) replayKeys(ctx context.Context, t *change, keys []key) error {
	verb := "INSERT"
	if p.blind && len(t.clashes) > 0 {
		// The row in the way cannot be named until the reader has room. If it
		// is out of date it will be replayed, and if not the checksum misses it.
		verb = "REPLACE"
		p.backlog.doubt("rows have duplicate values in a unique key, or trade them faster than they can be replayed")
	}
	err := p.run(ctx, func(conn *sql.Conn) error { return p.recopy(ctx, conn, t, keys, verb) })
	duplicate := hasCode(err, codeDuplicateEntry)
	switch {
	case err == nil:
		p.backlog.done(t.place, keys, p.work.version)
		p.meter.replayed.Add(int64(len(keys)))
		return nil
	case !duplicate && !contended(err):
		return err
	case len(keys) > 1 && p.left < maxIsolated:
		if err := p.replayKeys(ctx, t, keys[:len(keys)/2]); err != nil {
			return err
		}
		return p.replayKeys(ctx, t, keys[len(keys)/2:])
	case duplicate:
		if p.clashes[err.Error()] = t.clashes[err.Error()] + 1; p.clashes[err.Error()] >= duplicatePasses {
			return err
		}
	}
	p.left += len(keys)
	return nil
}

func (t *change) evict(ctx context.Context, db session, keys []key) error {
	return exec(ctx, db, "DELETE FROM "+t.target.ref+" WHERE "+t.ghost.keys.among(keys))
}

// recopy makes the ghost's rows for keys what the original's are now.
//
// A commit is in the binlog before it can be read, and its rows stay locked
// until it can, so the read takes locks. It never waits for one, and so cannot
// be part of a deadlock with the application.
func (j *job) recopy(ctx context.Context, conn *sql.Conn, t *change, keys []key, verb string) error {
	locking := " FOR SHARE NOWAIT"
	if j.srv.mariaDB {
		locking = " LOCK IN SHARE MODE NOWAIT"
	}
	// The ghost comes first, so that a wait for it holds no lock on the original.
	if err := t.evict(ctx, conn, keys); contended(err) {
		return errAgain // fewer keys would not help
	} else if err != nil {
		return err
	}
	rows := t.original.keys.among(keys)
	original, err := t.original.sum(ctx, conn, rows+locking)
	if err != nil {
		return err
	}
	if !t.complete() { // rows ahead of the copy are its to take, now that they are known to be visible
		_, err := write(ctx, conn, verb+t.insert+rows+" AND NOT "+t.original.keys.within(t.uncopied())+locking)
		return err
	}
	if _, err := write(ctx, conn, verb+t.insert+rows+locking); err != nil {
		return err
	}
	ghost, err := t.ghost.sum(ctx, conn, t.ghost.keys.among(keys))
	if err == nil && ghost != original {
		return j.mismatch(t, original, ghost)
	}
	return err
}
