package online

import (
	"cmp"
	"time"
)

// A pace is how hard a round of copying presses the server. Rounds alternate
// with replay, so neither can overwrite the other's rows.
type pace struct {
	round   time.Duration
	workers int
	stretch int // a chunk may take this many times chunkTime
}

var (
	gentlePace = pace{round: time.Second, workers: 2, stretch: 1}

	// With nothing to replay, a round's end is only a checkpoint. Long chunks save
	// commits, and MySQL stops tracking a transaction's rows for parallel
	// replication once it has 25,000. Spare workers run while others commit.
	fullPace = pace{round: 3 * time.Second, workers: 4, stretch: 12}
)

// pace is full while the job has no limit, and no writer that it could keep waiting.
func (j *job) pace() pace {
	p, controls := gentlePace, j.governor.get()
	if controls.RowsPerSecond == 0 && controls.MaxLag == 0 && j.backlog.serverIdle() {
		p = fullPace
	}
	p.workers = cmp.Or(j.opts.Workers, p.workers)
	return p
}
