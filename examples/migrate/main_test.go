package main

import (
	"os"
	"strings"
	"testing"

	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/internal/testserver/spannertest"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func migrateWith(t *testing.T, args ...string) (stdout, stderr string, err error) {
	var out, log strings.Builder
	err = run(t.Context(), args, &out, &log)
	return out.String(), log.String(), err
}

func TestMovesAndRunsAgain(t *testing.T) {
	for dialect, server := range map[string]func(testing.TB) *testserver.Database{"googlesql": testserver.MariaDB, "postgresql": testserver.Postgres} {
		t.Run(dialect, func(t *testing.T) {
			source := server(t).MustLoad(t, "CREATE TABLE note (id serial PRIMARY KEY, body text); INSERT INTO note (body) VALUES ('a'), ('b')")
			args := []string{"-source", source.URL, "-to", dialect, "-database", spannertest.NewPath(t)}
			for range 2 {
				stdout, stderr, err := migrateWith(t, args...)
				if err != nil || !strings.Contains(stdout, "verified: tables 1, rows 2") || !strings.Contains(stderr, "[####################] 2/2") {
					t.Fatalf("%v\n%s\n%s", err, stdout, stderr)
				}
			}
			source.MustLoad(t, "UPDATE note SET body = 'late' WHERE id = 2")
			if _, _, err := migrateWith(t, args...); err == nil || !strings.Contains(err.Error(), "(id=2) differs in body") {
				t.Errorf("after a write to the source: %v", err)
			}
		})
	}
}

func TestBadSources(t *testing.T) {
	postgres, mariadb := testserver.Postgres(t), testserver.MariaDB(t)
	closed, err := testserver.ClosedAddr()
	testserver.Require(t, err)
	wrong := strings.NewReplacer(testserver.Password, "hunter2")
	for source, want := range map[string]string{
		"":                                  "-source",
		"oracle://u:hunter2@host/db":        "postgres:// or mysql://",
		postgres.URL:                        "no tables",
		wrong.Replace(postgres.URL):         "password authentication failed",
		wrong.Replace(mariadb.URL):          "Access denied",
		wrong.Replace(postgres.URL) + "%zz": "malformed",
		strings.Replace(postgres.URL, testserver.Password, "my@hunter2", 1):           "percent-encode",
		strings.Replace(wrong.Replace(postgres.URL), postgres.Server.Addr, closed, 1): "connection refused",
		strings.Replace(wrong.Replace(mariadb.URL), mariadb.Server.Addr, closed, 1):   "connection refused",
	} {
		_, stderr, err := migrateWith(t, "-source", source, "-database", spannertest.NewPath(t))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error()+stderr, "hunter2") {
			t.Errorf("-source %s: got %v, want %q and no password", source, err, want)
		}
	}
}

func TestSourceWithoutItsFlag(t *testing.T) {
	_, stderr, err := migrateWith(t, "-to", "googlesql", "postgres://u:hunter2@127.0.0.1/shop")
	if err == nil || !strings.Contains(err.Error(), "unexpected argument at position 3") || strings.Contains(err.Error()+stderr, "hunter2") {
		t.Errorf("got %v, want the argument's position and no password", err)
	}
}

func TestMovesPagila(t *testing.T) {
	if os.Getenv("KEYSPAN_LONG") == "" {
		t.Skip("slow; set KEYSPAN_LONG=1")
	}
	source := testserver.Postgres(t).LoadSample(t, "pagila/pagila-schema.sql", "pagila/pagila-data.sql")
	stdout, stderr, err := migrateWith(t, "-source", source.URL, "-database", spannertest.NewPath(t))
	if err != nil || !strings.Contains(stdout, "verified: tables 15, rows 49636") {
		t.Fatalf("%v\n%s\n%s", err, stdout, stderr)
	}
}
