package testserver

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"sync/atomic"
)

// The superuser of every SQL server started here.
const (
	User     = "keyspan"
	Password = "loopback-only"
)

// A Database is one database on a PostgreSQL, MySQL or MariaDB server.
type Database struct {
	*sql.DB
	Server *Server
	Name   string
	URL    string // postgres://… or mysql://…
	DSN    string // what DB was opened with

	load, dump []string
	client     func(ctx context.Context, program string, args ...string) *exec.Cmd
}

// Load runs a script through the server's own command-line client.
func (d *Database) Load(ctx context.Context, script io.Reader) error {
	_, err := d.run(ctx, script, d.load)
	return err
}

// Dump returns what the server's own dump program prints, given flags.
func (d *Database) Dump(ctx context.Context, flags ...string) ([]byte, error) {
	return d.run(ctx, nil, slices.Concat(d.dump, flags))
}

func (d *Database) run(ctx context.Context, stdin io.Reader, argv []string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := d.client(ctx, argv[0], slices.Clone(argv[1:])...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", argv[0], err, &stderr)
	}
	return out, nil
}

var databases atomic.Int64

func newName() string { return fmt.Sprintf("test%d", databases.Add(1)) }

func (s *Server) url(scheme, database string) string {
	return fmt.Sprintf("%s://%s:%s@%s/%s", scheme, User, Password, s.Addr, database)
}

func execOnce(ctx context.Context, driver, dsn, statement string) error {
	db, err := sql.Open(driver, dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, statement)
	return err
}

func ping(driver, dsn string) func(context.Context) error {
	return func(ctx context.Context) error { return execOnce(ctx, driver, dsn, "SELECT 1") }
}

// ClosedAddr returns a loopback address that was free a moment ago, and so refuses connections.
func ClosedAddr() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}
