package swap

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/keyspan-go/keyspan/internal/retry"
	"github.com/keyspan-go/keyspan/migrate/internal/mysqlconn"
	"github.com/keyspan-go/keyspan/migrate/online/internal/alter"
	"github.com/keyspan-go/keyspan/migrate/online/internal/lists"
	"github.com/keyspan-go/keyspan/migrate/online/internal/state"
)

const (
	firstInstantDrop = 8_00_29 // the first MySQL that drops a column instantly

	// maxInstantDrops leaves a table most of the instant changes that MySQL allows it.
	maxInstantDrops = 8

	// maxRebuild is how many bytes of ghosts are rebuilt while writers wait.
	// A partitioned table counts for more, as each partition is a file to make.
	maxRebuild, partitionCost = 2 << 20, 8
)

func rebuildCost(bytes int64, partitioned bool) int64 {
	if partitioned {
		return bytes * partitionCost
	}
	return bytes
}

func (s *Swapper) dropsInstantly() bool {
	return !s.Server.MariaDB && s.Server.Version >= firstInstantDrop
}

// cannotFail reports whether no DDL turns all older snapshots away from a table.
// MySQL may count the rows of a partitioned one without looking at its age.
func (s *Swapper) cannotFail(partitioned bool) bool { return partitioned && !s.Server.MariaDB }

const partitionsCannotFail = "MySQL does not make every older snapshot of a partitioned table fail"

// A fence keeps transactions whose snapshots are older than the last replay from
// reading the new tables, in which they would see a ghost as it then was. It has
// three ways, and takes for each table the first that works:
//
//  1. Drop a column from the ghost instantly, on MySQL.
//  2. Rebuild the ghost, if it is small. Either way older snapshots get error
//     1412, as they do after ALTER TABLE, and on replicas too.
//  3. Swap only when no such transaction is open. A busy application always has
//     one, so triggers then repeat its writes in the ghosts, inside its own
//     transactions, until all that began before the triggers have ended.
//     Those on a replica that is not named cannot be seen, so for its sake the
//     mirrored ghosts are rebuilt online.
type fence struct {
	swapper *Swapper
	ghosts  Ghosts

	drops    map[*state.Table]int // how often the first way has been prepared
	instant  []*state.Table       // whose ghosts have a column to drop
	rebuild  []*state.Table
	wait     bool
	onlyWait bool // the first two ways would not be enough

	older      []transaction // those that have to end, or nil if they are yet to be listed
	mirroring  bool          // there may be triggers
	mirrored   bool          // all are in place
	mirroredAt time.Time
	noMirror   string // why there can be none

	rebuilt bool // since mirroredAt
}

func newFence(s *Swapper, g Ghosts) *fence {
	return &fence{swapper: s, ghosts: g, drops: map[*state.Table]int{}}
}

// prepare does all that can be done before the lock.
func (f *fence) prepare(ctx context.Context) error {
	f.instant, f.rebuild = nil, nil
	var size int64
	for i, t := range f.swapper.Record.Tables {
		ghost, err := f.swapper.Server.Describe(ctx, f.swapper.Job.Database, t.Ghost)
		if err != nil {
			return err
		}
		instant, partitioned := false, f.ghosts.Tables[i].Target.Definition.Partitioned()
		f.onlyWait = f.onlyWait || f.swapper.cannotFail(partitioned)
		if !partitioned || ghost.Column(f.swapper.Job.FenceColumn()) != nil {
			if instant, err = f.addColumn(ctx, t, ghost); err != nil {
				return err
			}
		}
		if instant {
			f.instant = append(f.instant, t)
		} else {
			f.rebuild, size = append(f.rebuild, t), size+rebuildCost(ghost.Bytes, partitioned)
		}
	}
	if f.wait = size > maxRebuild || f.mirroring || f.onlyWait; !f.wait {
		return nil
	}
	large := f.rebuild
	f.rebuild = nil
	if err := f.awaitOlder(ctx); err != nil {
		return err
	}
	return f.protectUnnamed(ctx, large)
}

// protectUnnamed rebuilds mirrored ghosts if a replica is not named. There a
// snapshot is then either older than the rebuild and fails, or sees the mirror.
func (f *fence) protectUnnamed(ctx context.Context, tables []*state.Table) error {
	s := f.swapper
	if err := s.FindUnnamed(ctx, f.ghosts.Replicas); err != nil || !s.Record.Unnamed {
		return err
	}
	if f.onlyWait {
		return s.unprotected(partitionsCannotFail)
	}
	if f.noMirror != "" {
		return s.unprotected(f.noMirror)
	}
	if !f.mirrored || f.rebuilt {
		return nil
	}
	s.Waiting("for the ghosts to be rebuilt, which protects replicas that are not named")
	for _, t := range tables {
		if err := s.rebuildOnline(ctx, f.ghosts.DB, t); err != nil {
			return err
		}
	}
	f.rebuilt = true
	return &notYet{why: "for replay to catch up after the rebuild"}
}

// addColumn reports whether the ghost has a column that can be dropped instantly, and adds one if it can.
func (f *fence) addColumn(ctx context.Context, t *state.Table, ghost *mysqlconn.Table) (bool, error) {
	s := f.swapper
	if ghost.Column(s.Job.FenceColumn()) != nil {
		return true, nil
	}
	if !s.dropsInstantly() || f.drops[t] >= maxInstantDrops {
		return false, nil
	}
	err := s.Job.Alter(ctx, s.Server, t.Ghost, "ADD "+s.Job.FenceColumn()+" TINYINT", "ALGORITHM=INSTANT")
	switch {
	case mysqlconn.HasCode(err, codeDuplicateColumn): // an earlier try outlived its connection
		return true, nil
	case mysqlconn.Transient(err) || ctx.Err() != nil:
		return false, cmp.Or(err, ctx.Err())
	case err != nil: // the table is compressed, has a FULLTEXT index, or is at one of the server's limits
		f.drops[t] = maxInstantDrops
		return false, nil
	}
	f.drops[t]++
	return true, nil
}

const codeDuplicateColumn, codeSyntax = 1060, 1064

// awaitOlder returns a *notYet until every transaction that was open at its first call has ended.
func (f *fence) awaitOlder(ctx context.Context) error {
	open, err := f.openEverywhere(ctx)
	if err == nil {
		if f.older != nil {
			open = lists.Filter(open, func(t transaction) bool { return slices.Contains(f.older, t) })
		}
		f.older = append([]transaction{}, open...)
	}
	if err := retry.Sleep(ctx, listInterval+rand.N(listInterval)); err != nil {
		return err
	}
	switch {
	case errors.Is(err, errStaleList):
		return &notYet{why: "for a current list of transactions; something else reads information_schema.innodb_trx too often"}
	case err == nil && len(open) > 0:
		return &notYet{why: waitingFor(open)}
	}
	return err
}

// openEverywhere lists the primary's transactions and, once they have any mirrored writes, the replicas'.
func (f *fence) openEverywhere(ctx context.Context) ([]transaction, error) {
	open, err := openTransactions(ctx, f.swapper.Server.DB, "")
	if err != nil {
		return nil, err
	}
	more, err := f.ghosts.openOnReplicas(ctx, f.mirroredAt, 0)
	return append(open, more...), err
}

// raise is called under the lock, once the ghosts are final.
func (f *fence) raise(ctx context.Context, locker *sql.Conn) error {
	job := f.swapper.Job
	if f.wait {
		if err := f.proveNoOlder(ctx, locker); err != nil {
			return err
		}
	}
	for _, t := range f.instant {
		if err := job.Alter(ctx, locker, t.Ghost, "DROP "+job.FenceColumn(), "ALGORITHM=INSTANT"); err != nil {
			return alter.InTable(t.Name, err)
		}
	}
	for _, t := range f.rebuild {
		if err := job.Alter(ctx, locker, t.Ghost, "FORCE"); err != nil {
			return alter.InTable(t.Name, err)
		}
	}
	return nil
}

// proveNoOlder returns nil if every open snapshot sees in the ghosts what it sees in the originals.
func (f *fence) proveNoOlder(ctx context.Context, locker *sql.Conn) error {
	s := f.swapper
	if f.older = nil; f.mirrored {
		f.mirrored = false
		return f.dropTriggers(ctx, locker)
	}
	if err := f.dropTriggers(ctx, locker); err != nil { // of an attempt that was cut short
		return err
	}
	id, err := mysqlconn.QueryValue(ctx, locker, "SELECT CONNECTION_ID()")
	if err != nil {
		return err
	}
	open, err := openTransactions(ctx, s.Server.DB, id)
	if err != nil && !errors.Is(err, errStaleList) {
		return err
	}
	// A mirror protects replicas without holding writers until they have caught up.
	quiet := err == nil && len(open) == 0 && !s.Record.Unnamed
	if quiet && len(f.ghosts.Replicas) == 0 {
		return nil
	}
	if quiet && f.noMirror != "" {
		return f.proveReplicasQuiet(ctx)
	}
	if f.noMirror == "" {
		f.rebuilt = false
		f.mirroring = true
		f.ghosts.Replay.ExpectMirror()
		if f.noMirror, err = s.createMirror(ctx, locker, f.ghosts.Tables); err != nil {
			return err
		}
		f.mirroring = f.noMirror == ""
	}
	if f.mirrored, f.mirroredAt = f.noMirror == "", time.Now().Truncate(time.Microsecond); f.mirrored {
		return &notYet{why: waitingFor(open)}
	}
	return &notYet{why: "for a moment when no transaction has an older snapshot, since " + f.noMirror, locked: true}
}

// proveReplicasQuiet returns nil if each named replica has the final ghosts, and no snapshot from before it had.
func (f *fence) proveReplicasQuiet(ctx context.Context) error {
	f.mirroredAt = time.Now().Truncate(time.Microsecond) // no further attempt is made until they get this far
	if err := f.ghosts.Replay.Sync(ctx); err != nil {
		return err
	}
	open, err := f.ghosts.openOnReplicas(ctx, f.mirroredAt, replicaWait)
	if len(open) > 0 || errors.Is(err, errStaleList) {
		return &notYet{why: waitingFor(open) + ", and " + f.noMirror, locked: true}
	}
	return err
}

func (f *fence) dropTriggers(ctx context.Context, locker *sql.Conn) error {
	if !f.mirroring {
		return nil
	}
	err := f.swapper.dropMirror(ctx, locker)
	f.mirroring = err != nil
	return err
}

func (f *fence) stopMirror(ctx context.Context) error {
	f.mirrored, f.older = false, nil
	if !f.mirroring {
		return nil
	}
	err := f.swapper.RemoveMirror(ctx)
	f.mirroring = err != nil
	return err
}
