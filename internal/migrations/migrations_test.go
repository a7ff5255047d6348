package migrations_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/keyspan-go/keyspan/internal/migrations"
)

func TestList(t *testing.T) {
	for files, want := range map[string]string{
		"10_c.sql 9_b.sql 0001_2fa.sql schema.sql README.md .2.sql 3_x.go 3_x_test.go main.go":      "{[0001_2fa.sql 9_b.sql 10_c.sql] [3_x.go] [schema.sql] []}",
		"2_b.up.sql 2_b.down.sql 1_a.UP.SQL 3.do.sql 3.undo.x.sql down/4.sql":                       "{[1_a.UP.SQL 2_b.up.sql 3.do.sql] [] [] []}",
		"1-a-up.sql 1-a-down.sql 2_shut_down.sql 3_c.sql 3_c_rollback.sql":                          "{[1-a-up.sql 2_shut_down.sql 3_c.sql] [] [] []}",
		"V1.10__c.sql 2025/V1_9__b.sql V1__9_a.sql U1__a.sql R__v.sql afterMigrate.sql":             "{[V1__9_a.sql 2025/V1_9__b.sql V1.10__c.sql R__v.sql] [] [afterMigrate.sql] []}",
		"V1__a.sql B2__all.sql V2__b.sql V3__c.sql":                                                 "{[B2__all.sql V3__c.sql] [] [] []}",
		"20240102030405_b/migration.sql 0_init/migration.sql 20240102030405_c/migration.sql a.toml": "{[0_init/migration.sql 20240102030405_b/migration.sql 20240102030405_c/migration.sql] [] [] []}",
		"2024-10-01-1_b/up.sql 2024-10-01-1_b/down.sql 2024-9-30-1_a/up.sql":                        "{[2024-9-30-1_a/up.sql 2024-10-01-1_b/up.sql] [] [] []}",
		"v1.10/1.sql v1.2/2.sql v1.2/1.sql":                                                         "{[v1.2/1.sql v1.2/2.sql v1.10/1.sql] [] [] []}",
		"db.changelog-1.10.sql db.changelog-1.9.sql":                                                "{[db.changelog-1.9.sql db.changelog-1.10.sql] [] [] []}",
		"tables.sql indexes2.sql":                                                                   "{[] [] [indexes2.sql tables.sql] []}",
		"mysql/1.sql pg/1.sql":                                                                      "mysql/1.sql and pg/1.sql have the same number",
	} {
		fsys := fstest.MapFS{}
		for name := range strings.FieldsSeq(files) {
			fsys[name] = &fstest.MapFile{}
		}
		folder, err := migrations.List(fsys, ".")
		got := fmt.Sprint(folder)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", files, got, want)
		}
	}
}

// Two files with one number are no rivals if a changelog gives their order.
func TestListFollowsAChangelog(t *testing.T) {
	folder, err := migrations.List(fstest.MapFS{
		"changelog.xml": {Data: []byte(`<sqlFile path="users/1.sql"/> <sqlFile path="orders/1.sql"/> <sqlFile path="seed.sql"/>`)},
		"users/1.sql":   {}, "orders/1.sql": {}, "orders/2.sql": {}, "seed.sql": {}, "notes.sql": {},
	}, ".")
	const want = "{[users/1.sql orders/1.sql seed.sql] [] [notes.sql] [orders/2.sql]}"
	if got := fmt.Sprint(folder); got != want || err != nil {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestUp(t *testing.T) {
	for _, marks := range [][2]string{
		{"-- +goose Up", "-- +goose Down\r"},
		{"-- +migrate Up notransaction", "--+migrate down"},
		{"-- migrate:up", "-- migrate:down transaction:false"},
		{"-- Up Migration", "-- Down Migration"},
		{"# --- !Ups", "# --- !Downs"},
		{"-- migration.sql --", "---- create above / drop below ----"},
		{"-- rambler up", "--//@UNDO"},
	} {
		got := migrations.Up(marks[0] + "\na\n" + marks[1] + "\nb\n" + marks[0] + "\nc")
		if want := marks[0] + "\na\n\n\n" + marks[0] + "\nc"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if text := "a (\n-- up\nb,\n-- down\nc"; migrations.Up(text) != text {
		t.Error("an ordinary comment began a section")
	}
}
