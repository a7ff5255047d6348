package online

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	pollInterval     = 100 * time.Millisecond
	publishInterval  = 500 * time.Millisecond // unless there is news, as each costs a commit
	throttleInterval = 10 * time.Millisecond
	replicaTimeout   = 2 * time.Second
)

// A governor holds the job to its controls.
type governor struct {
	mu       sync.Mutex
	controls Controls
	lagging  string // which replica is too far behind, and how

	lastChunk time.Time // when the copy was last admitted, and for how many rows
	lastRows  int

	published   Progress
	publishedAt time.Time
}

func (g *governor) get() Controls {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.controls
}

// obstacle says why the job must stand still, or is empty.
func (g *governor) obstacle() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.controls.Paused {
		return "paused"
	}
	return g.lagging
}

// admit waits until the rate allows another chunk, and returns how many of rows it may have.
func (g *governor) admit(ctx context.Context, rows int) (int, error) {
	for {
		rate := g.get().RowsPerSecond
		if rate == 0 {
			return rows, nil
		}
		wait := time.Duration(g.lastRows)*time.Second/time.Duration(rate) - time.Since(g.lastChunk)
		if wait <= 0 {
			g.lastChunk, g.lastRows = time.Now(), min(rows, max(1, rate/10))
			return g.lastRows, nil
		}
		if err := sleep(ctx, min(wait, throttleInterval)); err != nil {
			return 0, err
		}
	}
}

// throttle waits while the job must stand still.
func (j *job) throttle(ctx context.Context) error {
	for j.governor.obstacle() != "" && ctx.Err() == nil {
		_ = sleep(ctx, throttleInterval) // returned below
	}
	return context.Cause(ctx)
}

func (j *job) held() bool {
	return j.governor.get().Hold || j.opts.HoldWhile != nil && j.opts.HoldWhile()
}

// monitor keeps the job's claim, controls and published progress fresh.
func (j *job) monitor(ctx context.Context) error {
	for {
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
		if err := retry(ctx, func() error { return j.poll(ctx) }); err != nil {
			return err
		}
	}
}

func (j *job) poll(ctx context.Context) error {
	// Whoever has the claim meanwhile either leaves or takes the job over, which the write below shows.
	lost := j.claim.hold(ctx)
	if lost != nil && !errors.As(lost, new(*BusyError)) {
		return lost
	}
	if err := j.readControls(ctx); err != nil {
		return err
	}
	lagging, err := j.measureLag(ctx)
	if err != nil {
		return err
	}
	j.governor.mu.Lock()
	j.governor.lagging = lagging
	j.governor.mu.Unlock()
	now, last := j.meter.tick(j.governor.obstacle()), j.governor.published
	if lost == nil && now.Phase == last.Phase && now.Waiting == last.Waiting && time.Since(j.governor.publishedAt) < publishInterval {
		return nil
	}
	j.governor.published, j.governor.publishedAt = now, time.Now()
	return j.beat.write(ctx, rowProgress, 0, now)
}

func (j *job) readControls(ctx context.Context) error {
	j.governor.mu.Lock() // so that an older reading cannot replace a newer one
	defer j.governor.mu.Unlock()
	controls, cancelled, err := j.beat.controls(ctx)
	switch {
	case errors.Is(err, ErrNoJob):
		return errTakenOver
	case err != nil:
		return err
	case cancelled:
		return ErrCancelled
	}
	j.governor.controls = controls
	return nil
}

// A replica is a server whose lag the job watches.
type replica struct {
	*sql.DB
	addr string
}

// measureLag describes a replica that is beyond the limit, if any. Its lag is
// how much older its marker is than the primary's.
func (j *job) measureLag(ctx context.Context) (string, error) {
	limit := j.governor.get().MaxLag
	if limit == 0 {
		return "", nil
	}
	latest, err := j.beat.markedAt(ctx, j.srv)
	if err != nil {
		return "", err
	}
	var lagging string
	for _, r := range j.replicas {
		ctx, cancel := context.WithTimeout(ctx, replicaTimeout)
		seen, err := j.beat.markedAt(ctx, r)
		cancel()
		switch lag := latest.Sub(seen); {
		case errors.Is(err, ErrNoJob) || err == nil && seen.Unix() == 0:
			lagging = fmt.Sprintf("replica %s has not received the heartbeat table", r.addr)
		case err != nil:
			lagging = fmt.Sprintf("replica %s cannot be read: %v", r.addr, err)
		case lag > limit:
			lagging = fmt.Sprintf("replica %s is %v behind", r.addr, lag.Round(time.Millisecond))
		}
	}
	_, err = j.beat.mark(ctx)
	return lagging, err
}
