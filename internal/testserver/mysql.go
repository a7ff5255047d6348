package testserver

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"testing"

	_ "github.com/go-sql-driver/mysql" // the "mysql" driver
)

// StartMySQL starts MySQL with a row binlog and a superuser, User.
// Flags are passed to mysqld and override the defaults.
func StartMySQL(ctx context.Context, flags ...string) (*Server, error) {
	program, err := findServer("MySQL", "mysqld", cached("mysql", "mysqld"))
	if err != nil {
		return nil, err
	}
	if filepath.Base(program) == "mariadbd" {
		return nil, fmt.Errorf("MySQL is %w: mysqld is MariaDB (see CONTRIBUTING.md)", ErrMissing)
	}
	return startMySQL(ctx, program, []string{program, "--no-defaults", "--initialize-insecure", "--innodb-flush-method=nosync"},
		append([]string{"--mysqlx=OFF"}, flags...))
}

// StartMariaDB is StartMySQL for MariaDB.
func StartMariaDB(ctx context.Context, flags ...string) (*Server, error) {
	program, err := findProgram("MariaDB", "mariadbd", "/usr/sbin/mariadbd")
	if err != nil {
		return nil, err
	}
	return startMySQL(ctx, program, []string{"mariadb-install-db", "--no-defaults", "--auth-root-authentication-method=normal", "--skip-test-db"}, flags)
}

func startMySQL(ctx context.Context, program string, setup, flags []string) (*Server, error) {
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	s, err := newServer(program)
	if err != nil {
		return nil, err
	}
	initFile := filepath.Join(s.dir, "init.sql")
	grant := fmt.Sprintf("SET sql_log_bin=0;\nCREATE USER '%s'@'%%' IDENTIFIED BY '%s';\nGRANT ALL ON *.* TO '%[1]s'@'%%' WITH GRANT OPTION;\n", User, Password)
	if err := os.WriteFile(initFile, []byte(grant), 0o600); err != nil {
		return nil, err
	}
	common := []string{"--user=" + me.Username, "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir}
	args := append([]string{
		"--no-defaults", "--bind-address=127.0.0.1", "--port=" + s.Port, "--server-id=" + s.Port,
		"--socket=" + filepath.Join(s.dir, "sock"), "--pid-file=" + filepath.Join(s.dir, "pid"), "--init-file=" + initFile,
		"--log-bin=binlog", "--binlog-format=ROW", "--character-set-server=utf8mb4", "--skip-name-resolve",
	}, common...)
	return s.start(ctx, exec.CommandContext(ctx, setup[0], append(setup[1:], common...)...),
		exec.Command(program, append(args, flags...)...), ping("mysql", s.DSN("")))
}

// DSN returns go-sql-driver's name for a database on a MySQL or MariaDB server.
func (s *Server) DSN(database string) string {
	return fmt.Sprintf("%s:%s@tcp(%s)/%s", User, Password, s.Addr, database)
}

// Shared servers hold nothing worth a disk flush.
var (
	noFlush       = []string{"--innodb-flush-log-at-trx-commit=0", "--sync-binlog=0"}
	sharedMySQL   = shared{start: func(ctx context.Context) (*Server, error) { return StartMySQL(ctx, noFlush...) }}
	sharedMariaDB = shared{start: func(ctx context.Context) (*Server, error) { return StartMariaDB(ctx, noFlush...) }}
)

// MySQL returns a new, empty database on this test binary's MySQL server.
func MySQL(tb testing.TB) *Database {
	tb.Helper()
	return must(tb, sharedMySQL.get(tb).CreateMySQL)
}

// MariaDB returns a new, empty database on this test binary's MariaDB server.
func MariaDB(tb testing.TB) *Database {
	tb.Helper()
	return must(tb, sharedMariaDB.get(tb).CreateMySQL)
}

// CreateMySQL makes an empty database on a MySQL or MariaDB server.
func (s *Server) CreateMySQL(ctx context.Context) (*Database, error) {
	d := &Database{Server: s, Name: newName()}
	d.URL, d.DSN = s.url("mysql", d.Name), s.DSN(d.Name)
	if err := execOnce(ctx, "mysql", s.DSN(""), "CREATE DATABASE "+d.Name); err != nil {
		return nil, err
	}
	d.load, d.dump = []string{filepath.Join(s.Bin, "mysql")}, []string{filepath.Join(s.Bin, "mysqldump")}
	if filepath.Base(s.cmd.Path) == "mariadbd" {
		d.load, d.dump = []string{"mariadb"}, []string{"mariadb-dump"}
	}
	d.client = func(ctx context.Context, program string, args ...string) *exec.Cmd {
		login := []string{"--no-defaults", "--host=127.0.0.1", "--port=" + s.Port, "--user=" + User, "--password=" + Password, "--default-character-set=utf8mb4"}
		return exec.CommandContext(ctx, program, append(append(login, args...), d.Name)...)
	}
	var err error
	d.DB, err = sql.Open("mysql", d.DSN)
	return d, err
}
