package online

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"
)

// A job is one process's part in a change.
type job struct {
	opts  Options
	req   request
	rec   *record
	beat  *heartbeat
	claim claim

	srv      *server
	asCaller *sql.DB // for the caller's own statements
	data     *sql.DB // for rows, with autocommit off
	replicas []replica

	tables   []*change
	backlog  *backlog
	governor governor
	meter    meter
	result   Report

	replaying      sync.Mutex
	savedAt        time.Time
	savedAfterCopy bool
	rest           time.Duration // after the last failed request for the lock
	instantRefused bool
}

// A change is a table that is being copied.
type change struct {
	*tableRecord
	*mapping
	place  int  // among the job's tables
	ragged bool // the ghost may have rows that the copy has yet to pass

	// clashes counts, for each duplicate of the last pass of replay, the passes in a row that met it.
	clashes map[string]int
}

// newJob connects and refuses what it can without creating anything. Close the result even after an error.
func newJob(ctx context.Context, cfg *mysql.Config, statements string, opts Options) (j *job, err error) {
	j = &job{opts: opts, meter: meter{report: opts.Progress}}
	if err := opts.validate(); err != nil {
		return j, err
	}
	if j.srv, err = connect(ctx, cfg); err != nil {
		return j, err
	}
	if cfg.DialFunc == nil && !slices.Contains([]string{"", "tcp", "tcp4", "tcp6", "unix"}, cfg.Net) {
		return j, fmt.Errorf("network %q is known only to the driver, and the binlog is read without it; set DialFunc", cfg.Net)
	}
	if j.req, err = newRequest(j.srv, statements, opts.TimeZones); err != nil {
		return j, err
	}
	j.claim = claim{db: j.srv.DB, database: j.req.database, tables: j.req.tables}
	if j.asCaller, err = j.srv.open(ownSettings); err != nil {
		return j, err
	}
	for _, cfg := range opts.Replicas {
		s, err := connect(ctx, cfg)
		if err != nil {
			return j, fmt.Errorf("replica: %w", err)
		}
		j.replicas = append(j.replicas, replica{s.DB, cfg.Addr})
	}
	return j, retry(ctx, func() error { return j.srv.checkServer(ctx, j.req.database) })
}

func (j *job) close() {
	j.claim.release()
	pools := append(each(j.replicas, func(r replica) *sql.DB { return r.DB }), j.asCaller, j.data)
	if j.srv != nil {
		pools = append(pools, j.srv.DB)
	}
	for _, db := range pools {
		if db != nil {
			_ = db.Close() // nothing is left to lose
		}
	}
}

// tag begins the job's DDL, which the binlog then tells from anyone else's.
func (j *job) tag() string { return fmt.Sprintf("/* keyspan job %d */ ", j.beat.id) }

func (j *job) ddl(ctx context.Context, db session, statement string) error {
	return exec(ctx, db, j.tag()+statement)
}

// transact runs work in a transaction on the tables' rows.
func (j *job) transact(ctx context.Context, work func(*sql.Conn) error) error {
	conn, err := j.data.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return transact(ctx, conn, func() error { return work(conn) })
}

func (j *job) checkDependents(ctx context.Context) error {
	for _, name := range j.req.tables {
		if err := j.srv.checkDependents(ctx, j.req.database, name); err != nil {
			return inTable(name, err)
		}
	}
	return nil
}

// adopt claims the tables, and finds an interrupted job with the same
// statements or else registers a new one.
func (j *job) adopt(ctx context.Context, mayResume bool) error {
	var earlier *heartbeat
	if err := retry(ctx, func() (err error) { earlier, err = j.findEarlier(ctx, mayResume); return err }); err != nil {
		return err
	}
	if j.beat, j.result.Resumed = earlier, earlier != nil; earlier == nil {
		var r *record
		if err := retry(ctx, func() (err error) { r, err = j.newRecord(ctx); return err }); err != nil {
			return err
		}
		j.rec, j.beat = r, &heartbeat{db: j.srv, id: r.Job, database: j.req.database, name: tableName(r.Job, roleHeartbeat, j.req.tables[0], 0)}
	}
	// From here on there is something to clean up, so a cancelled context must not leave it in doubt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	j.result.Job, j.meter.current.Job = j.beat.id, j.beat.id
	return retry(ctx, func() error {
		if earlier == nil {
			if err := j.beat.create(ctx, j.rec); err != nil {
				return err
			}
		}
		r, err := j.beat.take(ctx)
		if err != nil {
			return err
		}
		j.rec, r.Replicas = r, len(j.replicas)
		return exec(ctx, j.srv, "UPDATE "+j.beat.ref()+" SET body = ? WHERE id = ?", marshal(j.opts.Controls), rowControls)
	})
}

func (j *job) findEarlier(ctx context.Context, mayResume bool) (*heartbeat, error) {
	claimErr := j.claim.hold(ctx)
	if claimErr != nil && !errors.As(claimErr, new(*BusyError)) {
		return nil, claimErr
	}
	beats, err := findHeartbeats(ctx, j.srv, j.req.database, 0)
	if err != nil {
		return nil, err
	}
	for _, h := range beats {
		r, err := h.record(ctx)
		if errors.Is(err, ErrNoJob) {
			ours := func(table string) bool { return h.name == tableName(h.id, roleHeartbeat, table, 0) }
			if err = nil; claimErr == nil && slices.ContainsFunc(j.req.tables, ours) { // its process died before writing to it
				err = exec(ctx, j.srv, "DROP TABLE IF EXISTS "+h.ref())
			}
		}
		if err != nil {
			return nil, err
		}
		if r == nil {
			continue
		}
		shared := slices.IndexFunc(j.req.tables, func(table string) bool { return slices.Contains(r.tableNames(), table) })
		if shared < 0 {
			continue
		}
		if claimErr != nil || !mayResume || r.Statements != j.req.script() || !slices.Equal(r.Zones, j.req.zones) {
			return nil, &BusyError{Table: j.req.tables[shared], Job: h.id, Running: claimErr != nil}
		}
		return h, nil
	}
	return nil, claimErr
}

func (j *job) newRecord(ctx context.Context) (*record, error) {
	r := &record{Format: recordFormat, Job: ID(firstID + rand.N(idCount)), Statements: j.req.script(), Zones: j.req.zones, Replicas: len(j.replicas)}
	for _, name := range j.req.tables {
		t, err := j.srv.describe(ctx, j.req.database, name)
		if err != nil {
			return nil, inTable(name, err)
		}
		reserve := 0
		if len(t.definition.starting("CONSTRAINT")) > 0 || slices.ContainsFunc(j.req.of(name), alteration.mentionsCheck) {
			reserve = checkSuffix
		}
		r.Tables = append(r.Tables, &tableRecord{
			Name: name, Ghost: tableName(r.Job, roleGhost, name, reserve), Backup: tableName(r.Job, roleBackup, name, reserve),
		})
	}
	return r, j.checkDependents(ctx)
}
