package online

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// The application's commits may queue behind that of a chunk, and the end
	// of an index build behind its snapshot.
	chunkTime = 50 * time.Millisecond

	firstChunkRows = 100
	maxChunkRows   = 50_000

	// After a chunk of integer keys with few gaps, this many more are cut by arithmetic.
	denseChunks = 15
)

// A chunker cuts a table into chunks that take about chunkTime each.
type chunker struct {
	*job
	table *change
	rows  atomic.Int64
	dense int // chunks left to cut without asking the server
}

func (j *job) newChunker(t *change) *chunker {
	c := &chunker{job: j, table: t}
	c.rows.Store(firstChunkRows)
	return c
}

func (c *chunker) size() int { return int(c.rows.Load()) }

// copySize is size, stretched as the pace allows. Long chunks taper towards the
// end of the round and that of the table, so that no worker waits for another.
func (c *chunker) copySize(p pace, after key, roundLeft time.Duration) int {
	rows := min(c.size()*min(p.stretch, int(roundLeft/chunkTime)), maxChunkRows)
	from, numbered := c.table.number(after)
	if end, ok := c.table.number(c.table.End); numbered && ok {
		rows = int(min(int64(rows), (end-from)/int64(p.workers)))
	}
	return max(rows, c.size())
}

// time runs the work on a chunk of some rows and learns from how long it took.
func (c *chunker) time(rows int, work func() error) error {
	began, usual := time.Now(), float64(min(rows, c.size()))
	err := work()
	if err == nil {
		fitting := float64(rows) * chunkTime.Seconds() / max(time.Since(began).Seconds(), 1e-6)
		// One slow commit should not collapse the size, nor one quick chunk inflate it.
		c.rows.Store(int64(min(max(fitting, usual*0.75, firstChunkRows), usual*4, maxChunkRows)))
	}
	return err
}

// cut returns a first part of s with at most n rows, or all of it.
func (c *chunker) cut(ctx context.Context, s span, n int) (span, error) {
	t := c.table
	after, numbered := t.number(s.after)
	if end, _ := t.number(t.End); numbered && c.dense > 0 && after+int64(n) < end {
		c.dense--
		return span{s.after, key(strconv.FormatInt(after+int64(n), 10))}, nil
	}
	keys := t.original.keys
	last, err := c.firstKey(ctx, t, fmt.Sprintf("%s ORDER BY %s LIMIT 1 OFFSET %d", keys.within(s), keys.order(false), n-1))
	if last == "" {
		return s, err
	}
	if through, ok := t.number(last); numbered && ok && through-after <= int64(n+n/4) {
		c.dense = denseChunks
	}
	return span{s.after, last}, nil
}

// number returns a key as a number, if keys are ascending integers and this one leaves room to add.
func (m *mapping) number(k key) (int64, bool) {
	n, err := strconv.ParseInt(string(k), 10, 62)
	if err != nil || m.key.columns[0].kind != kindInteger || m.key.descending[0] {
		return math.MinInt64, false
	}
	return n, true
}

func (j *job) firstKey(ctx context.Context, t *change, condition string) (key, error) {
	keys, err := j.selectKeys(ctx, t, condition)
	if len(keys) == 0 {
		return "", err
	}
	return keys[0], err
}

func (j *job) selectKeys(ctx context.Context, t *change, condition string) ([]key, error) {
	var rows [][]string
	err := j.transact(ctx, func(conn *sql.Conn) (err error) {
		rows, err = query(ctx, conn, "SELECT "+list(t.key.columns, (*column).selected)+" FROM "+t.original.from+" WHERE "+condition)
		return err
	})
	if err != nil {
		return nil, err
	}
	keys := make([]key, len(rows))
	for i, parts := range rows {
		for n, c := range t.key.columns {
			if parts[n], err = c.fromResult(parts[n]); err != nil {
				return nil, err
			}
		}
		keys[i] = key(strings.Join(parts, ","))
	}
	return keys, nil
}
