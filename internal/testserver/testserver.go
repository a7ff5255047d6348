// Package testserver runs real database servers on loopback for tests: the
// Spanner emulator, PostgreSQL, MySQL and MariaDB.
//
// A test binary starts each server on first use and shares it between tests,
// each of which gets a database of its own. Its TestMain must call [Main].
//
// To test another version, set KEYSPAN_POSTGRESQL_BIN or KEYSPAN_MYSQL_BIN to
// the directory that holds its server, client and dump programs.
package testserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// running lists the shared servers that Main has to stop.
var running sync.Map

// Main runs the tests and then stops the servers they shared.
func Main(m *testing.M) {
	m.Run()
	for s := range running.Range {
		s.(*Server).Stop()
	}
}

type shared struct {
	start  func(context.Context) (*Server, error)
	once   sync.Once
	server *Server
	err    error
}

func (s *shared) get(tb testing.TB) *Server {
	tb.Helper()
	s.once.Do(func() {
		if s.server, s.err = s.start(context.Background()); s.err == nil {
			running.Store(s.server, nil)
		}
	})
	Require(tb, s.err)
	return s.server
}

var sharedSpanner = shared{start: func(ctx context.Context) (*Server, error) {
	s, err := StartSpanner(ctx)
	if err != nil {
		return nil, err
	}
	return s, os.Setenv(EmulatorHostVar, s.Addr)
}}

// Spanner returns this test binary's emulator, with SPANNER_EMULATOR_HOST set to it.
func Spanner(tb testing.TB) *Server {
	tb.Helper()
	return sharedSpanner.get(tb)
}

func must(tb testing.TB, create func(context.Context) (*Database, error)) *Database {
	tb.Helper()
	d, err := create(tb.Context())
	Require(tb, err)
	tb.Cleanup(func() { _ = d.Close() })
	return d
}

// Require ends the test if err is not nil. An [ErrMissing] skips it and is
// added to the file that KEYSPAN_SKIP_LOG names; when KEYSPAN_NO_SKIP is set
// it fails the test like any other error.
func Require(tb testing.TB, err error) {
	tb.Helper()
	if err == nil {
		return
	}
	if !errors.Is(err, ErrMissing) || os.Getenv("KEYSPAN_NO_SKIP") != "" {
		tb.Fatal(err)
	}
	if path := os.Getenv("KEYSPAN_SKIP_LOG"); path != "" {
		log, logErr := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if logErr != nil {
			tb.Fatal(logErr)
		}
		defer log.Close()
		suite, _ := os.Getwd()
		fmt.Fprintf(log, "%s: %v\n", suite, err)
	}
	tb.Skip(err)
}

// Sample returns the path of a file in the folder of public sample databases
// that KEYSPAN_SAMPLES names.
func Sample(tb testing.TB, name string) string {
	tb.Helper()
	dir := os.Getenv("KEYSPAN_SAMPLES")
	if dir == "" {
		Require(tb, fmt.Errorf("the sample databases are %w: KEYSPAN_SAMPLES is unset", ErrMissing))
	}
	return filepath.Join(dir, name)
}
