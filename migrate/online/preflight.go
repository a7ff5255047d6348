package online

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/internal/grants"
)

// The oldest servers with NOWAIT, casts to FLOAT and a crash-safe RENAME.
const (
	oldestMySQL   = 8_00_17
	oldestMariaDB = 10_06_00
)

// requiredVariables must have these values on servers that have them.
var requiredVariables = []struct{ name, value, why string }{
	{"log_bin", "ON", "changes are read from the binlog"},
	{"sql_log_bin", "ON", "replicas must receive the change"},
	{"binlog_format", "ROW", "changed keys are read from row events"},
	{"binlog_row_image", "FULL", "changed keys are read from row events"},
	{"binlog_order_commits", "ON", "commits must become visible in the binlog's order"},
	{"read_only", "OFF", "a job runs on the primary"},
	{"wsrep_on", "OFF", "other nodes of a cluster ignore table locks"},
}

// checkServer refuses a server on which a job in database could miss a write.
func (s *server) checkServer(ctx context.Context, database string) error {
	if s.mariaDB && s.version < oldestMariaDB || !s.mariaDB && s.version < oldestMySQL {
		return fmt.Errorf("server version %s is too old; use MySQL 8.0.17, MariaDB 10.6 or later", s.vars["version"])
	}
	for _, v := range requiredVariables {
		got, ok := s.vars[v.name]
		if ok && got == v.value && strings.HasPrefix(v.name, "binlog_") { // the application's sessions matter too
			rows, err := query(ctx, s, "SHOW GLOBAL VARIABLES WHERE variable_name = ?", v.name)
			if err != nil {
				return err
			}
			got = rows[0][1]
		}
		if ok && got != v.value {
			return fmt.Errorf("%s is %s, but %s; set it to %s", v.name, got, v.why, v.value)
		}
	}
	if err := s.checkPrivileges(ctx, database); err != nil {
		return err
	}
	status, err := s.binlogStatus(ctx)
	if err != nil {
		return err
	}
	if only, ignored := status[2], status[3]; only != "" && !slices.Contains(strings.Split(only, ","), database) ||
		slices.Contains(strings.Split(ignored, ","), database) {
		return fmt.Errorf("binlog_do_db or binlog_ignore_db keeps database %s out of the binlog; remove the filter", quote(database))
	}
	if s.vars["log_slave_updates"] == "OFF" || s.vars["log_replica_updates"] == "OFF" {
		applier, err := queryValue(ctx, s, `SELECT id FROM information_schema.processlist
			WHERE user = 'system user' AND command IN ('Slave_SQL', 'Slave_IO', 'Connect', 'Query') LIMIT 1`)
		if err != nil || applier != "" {
			return cmp.Or(err, errors.New("the server is a replica that keeps replicated writes out of its binlog; run the job on the primary, or turn on log_slave_updates"))
		}
	}
	return nil
}

// binlogStatus returns the binlog's file, offset and its two database filters.
func (s *server) binlogStatus(ctx context.Context) ([]string, error) {
	statement := "SHOW MASTER STATUS"
	if !s.mariaDB && s.version >= 8_02_00 {
		statement = "SHOW BINARY LOG STATUS"
	}
	rows, err := query(ctx, s, statement)
	if err != nil || len(rows) == 0 {
		return nil, cmp.Or(err, errors.New("the server has no binlog; turn on log_bin"))
	}
	return rows[0], nil
}

var (
	// Triggers are hidden from an account without TRIGGER, and other databases'
	// foreign keys and replicas' sessions from one without PROCESS.
	databasePrivileges = []string{"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "ALTER", "LOCK TABLES", "TRIGGER"}
	serverPrivileges   = []string{"PROCESS", "REPLICATION CLIENT", "REPLICATION SLAVE"}
)

func (s *server) checkPrivileges(ctx context.Context, database string) error {
	rows, err := query(ctx, s, "SHOW GRANTS")
	if err != nil {
		return err
	}
	onDatabase, onServer := missingPrivileges(each(rows, func(r []string) string { return r[0] }), database)
	var lacks []string
	if len(onDatabase) > 0 {
		lacks = append(lacks, strings.Join(onDatabase, ", ")+" on "+quote(database)+".*")
	}
	if len(onServer) > 0 {
		lacks = append(lacks, strings.Join(onServer, ", ")+" on *.*")
	}
	if len(lacks) > 0 {
		return fmt.Errorf("account %s lacks privileges; grant it %s", quote(s.cfg.User), strings.Join(lacks, " and "))
	}
	return nil
}

// missingPrivileges reads the lines of SHOW GRANTS. Grants on single tables do
// not count, since a job makes tables of its own.
func missingPrivileges(lines []string, database string) (onDatabase, onServer []string) {
	held := grants.Parse(lines, database)
	return slices.DeleteFunc(slices.Clone(databasePrivileges), held.OnDatabase),
		slices.DeleteFunc(slices.Clone(serverPrivileges), func(p string) bool {
			return held.OnServer(p) || p == "REPLICATION CLIENT" && held.OnServer("BINLOG MONITOR") // MariaDB's name for it
		})
}

// checkDependents refuses a table with triggers or foreign keys, which would
// follow it to its backup name.
func (s *server) checkDependents(ctx context.Context, database, table string) error {
	first := func(r []string) string { return quote(r[0]) }
	triggers, err := query(ctx, s, `SELECT trigger_name FROM information_schema.triggers
		WHERE event_object_schema = ? AND event_object_table = ?`, database, table)
	if err != nil {
		return err
	}
	if len(triggers) > 0 {
		return fmt.Errorf("trigger %s would follow the old table; tables with triggers are not supported", list(triggers, first))
	}
	// InnoDB's own list has the keys of tables that the account cannot see.
	catalog, name := "innodb_foreign", "CAST(CONCAT(?, '/', ?) AS BINARY)"
	if s.mariaDB {
		catalog, name = "innodb_sys_foreign", "CONCAT(CAST(CONVERT(? USING filename) AS BINARY), '/', CAST(CONVERT(? USING filename) AS BINARY))"
	}
	keys, err := query(ctx, s, "SELECT id, for_name, ref_name FROM information_schema."+catalog+
		" WHERE "+name+" IN (CAST(for_name AS BINARY), CAST(ref_name AS BINARY))", database, table)
	if err != nil || len(keys) == 0 {
		return err
	}
	return fmt.Errorf("foreign key %s would follow the old table; tables with foreign keys are not supported", list(keys, func(r []string) string {
		_, constraint, _ := strings.Cut(r[0], "/")
		return fmt.Sprintf("%s (from %s to %s)", quote(constraint), r[1], r[2])
	}))
}

// hasReplicas reports whether anything but a job is reading the binlog.
func (s *server) hasReplicas(ctx context.Context) (bool, error) {
	id, err := queryValue(ctx, s, `SELECT id FROM information_schema.processlist
		WHERE command LIKE 'Binlog Dump%' AND IS_USED_LOCK(CONCAT(?, id)) IS NULL LIMIT 1`, readerLock)
	return id != "", err
}
