package swap

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/keyspan-go/keyspan/migrate/internal/binlog"
	"github.com/keyspan-go/keyspan/migrate/internal/mysqlconn"
	"github.com/keyspan-go/keyspan/migrate/online/internal/lists"
	"github.com/keyspan-go/keyspan/migrate/online/internal/mapping"
	"github.com/keyspan-go/keyspan/migrate/online/internal/state"
	"github.com/keyspan-go/keyspan/migrate/online/internal/throttle"
)

// replicaWait is how long writers are held for the replicas to apply the last replay.
const replicaWait = 500 * time.Millisecond

// FindUnnamed notes in the record whether there is a replica besides those that
// are named. One that is away counts, since it will apply the swap when it is back.
func (s *Swapper) FindUnnamed(ctx context.Context, named []throttle.Replica) error {
	if s.Server.Vars["aurora_version"] != "" && len(named) == 0 {
		s.Record.Unnamed, s.doubt = true, auroraReaders
	}
	if s.Record.Unnamed = s.Record.Unnamed && !s.AllNamed; s.Record.Unnamed || s.AllNamed {
		return nil
	}
	servers, readers := map[string]throttle.Replica{}, 0
	for _, r := range append([]throttle.Replica{{DB: s.Server.DB}}, named...) {
		id, err := mysqlconn.QueryValue(ctx, r.DB, "SELECT @@server_id")
		if err != nil {
			return err
		}
		n, err := binlog.CountReplicas(ctx, r.DB)
		if err != nil {
			return err
		}
		if servers[id].DB == nil {
			servers[id], readers = r, readers+n
		}
	}
	s.doubt = ""
	for _, r := range servers {
		if r.DB == s.Server.DB {
			continue
		}
		switch source, err := sourceOf(ctx, r.DB); {
		case mysqlconn.Transient(err):
			return err
		case err != nil:
			s.doubt = fmt.Sprintf(statusUnread, r.Addr, err)
		case servers[source].DB != nil:
			readers--
		}
	}
	if s.Record.Unnamed = readers > 0; s.Record.Unnamed || len(named) > 0 {
		return nil
	}
	var err error
	s.Record.Unnamed, err = s.hadReplica(ctx)
	return err
}

// sourceOf returns the ID of the server whose binlog a replica is reading, or "".
func sourceOf(ctx context.Context, replica *sql.DB) (string, error) {
	rows, err := replica.QueryContext(ctx, "SHOW REPLICA STATUS")
	if mysqlconn.HasCode(err, codeSyntax) { // before MySQL 8.0.22
		rows, err = replica.QueryContext(ctx, "SHOW SLAVE STATUS")
	}
	if err != nil {
		return "", err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil || !rows.Next() {
		return "", cmp.Or(err, rows.Err())
	}
	cells := lists.Map(names, func(string) any { return new(sql.NullString) })
	if err := rows.Scan(cells...); err != nil {
		return "", err
	}
	status := map[string]string{}
	for i, name := range names {
		status[name] = cells[i].(*sql.NullString).String
	}
	if cmp.Or(status["Replica_IO_Running"], status["Slave_IO_Running"]) != "Yes" {
		return "", nil
	}
	return cmp.Or(status["Source_Server_Id"], status["Master_Server_Id"]), nil
}

// hadReplica reports whether the server shows that one has connected since it started.
func (s *Swapper) hadReplica(ctx context.Context) (bool, error) {
	query := "SELECT SUM(count_star) > 0 FROM performance_schema.events_statements_summary_global_by_event_name " +
		"WHERE event_name LIKE 'statement/com/Register%'"
	if s.Server.MariaDB {
		query = "SELECT variable_value > 0 FROM information_schema.global_status WHERE variable_name = 'SLAVE_CONNECTIONS'"
	}
	had, err := mysqlconn.QueryValue(ctx, s.Server, query)
	if !mysqlconn.Transient(err) { // the account may not read it
		err = nil
	}
	return had == "1", err
}

// These say why a job allows for a replica that is not named, and what to do about it.
const (
	otherReader = "something that is not in Options.Replicas reads the binlog or has done so; name every replica there, " +
		"or set Options.NoOtherReplicas if it is a change feed or is gone for good"
	auroraReaders = "Aurora's readers share its storage, so the job cannot see whether there are any; name each in Options.Replicas, " +
		"or set Options.NoOtherReplicas if there is no reader and no other replica"
	statusUnread = "the job cannot tell whether replica %s in Options.Replicas is what reads the binlog, " +
		"since it cannot read its replication status, which takes REPLICATION CLIENT or on MariaDB SLAVE MONITOR: %v"
)

func (s *Swapper) unprotected(why string) error {
	return errors.New(cmp.Or(s.doubt, otherReader) + ". A transaction on an unnamed replica could read the new table half filled, " +
		"and the job cannot prevent that, since " + why)
}

// rebuildOnline makes every snapshot so far fail on a ghost, on all replicas too, while writes go on.
func (s *Swapper) rebuildOnline(ctx context.Context, db mysqlconn.Session, t *state.Table) error {
	err := s.Job.Alter(ctx, db, t.Ghost, "FORCE", "ALGORITHM=INPLACE", "LOCK=NONE")
	switch {
	case mysqlconn.HasCode(err, mysqlconn.CodeOnlineLogFull, mysqlconn.CodeNotOnline, mysqlconn.CodeNotOnlineBecause):
		return s.unprotected(fmt.Sprintf("table %s cannot be rebuilt online: %v", mysqlconn.Quote(t.Name), err))
	case mysqlconn.HasCode(err, mysqlconn.CodeDuplicateEntry): // of a write beside it, which was rolled back
		return mysqlconn.ErrAgain
	}
	return err
}

// CheckReplicas tries on the empty ghosts what replicas that are not named will
// need, so that a job which could not swap is refused before it copies.
func (s *Swapper) CheckReplicas(ctx context.Context, tables []*mapping.Mapping) error {
	var large []*state.Table
	var size int64
	onlyWait := false
	for i, m := range tables {
		d := m.Target.Definition
		onlyWait = onlyWait || s.cannotFail(d.Partitioned())
		if !s.dropsInstantly() || len(d.Starting("FULLTEXT")) > 0 || strings.Contains(d.SQL, " ROW_FORMAT=COMPRESSED") {
			large, size = append(large, s.Record.Tables[i]), size+rebuildCost(m.Source.Bytes, d.Partitioned())
		}
	}
	if size <= maxRebuild && !onlyWait {
		return nil
	}
	if onlyWait {
		return s.unprotected(partitionsCannotFail)
	}
	if why := s.unmirrorable(tables); why != "" {
		return s.unprotected(why)
	}
	trial := s.Job.Temporary("trial", large[0].Name)
	err := s.Job.DDL(ctx, s.Server, "CREATE TRIGGER "+s.Job.Ref(trial)+" AFTER DELETE ON "+s.Job.Ref(large[0].Ghost)+" FOR EACH ROW BEGIN END")
	if mysqlconn.HasCode(err, codeTriggerNeedsSuper) {
		return s.unprotected(needsSuper)
	}
	if err == nil {
		err = s.dropTrigger(ctx, s.Server, trial)
	}
	for i := 0; err == nil && i < len(large); i++ {
		err = s.rebuildOnline(ctx, s.Server, large[i])
	}
	return err
}

// openOnReplicas lists the named replicas' transactions, if each shows a marker
// from since or later within patience. Each pass of replay writes a marker.
func (g Ghosts) openOnReplicas(ctx context.Context, since time.Time, patience time.Duration) (open []transaction, err error) {
	deadline := time.Now().Add(patience)
	for _, r := range g.Replicas {
		var seen time.Time
		if err := spin(ctx, func() (_ bool, err error) {
			seen, err = g.Markers.MarkedAt(ctx, r.DB)
			return !seen.Before(since) || time.Now().After(deadline), err
		}); err != nil || seen.Before(since) {
			return nil, &notYet{why: "for replica " + r.Addr + " to catch up, so that its snapshots can be waited for", locked: patience > 0}
		}
		more, err := openTransactions(ctx, r.DB, "")
		if err != nil {
			return nil, fmt.Errorf("replica %s: %w", r.Addr, err)
		}
		for _, t := range more {
			t.replica = r.Addr
			open = append(open, t)
		}
	}
	return open, nil
}
