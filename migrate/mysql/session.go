package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/migrate/internal/sqlsource"
)

// settings fix the text of every value, and lift the limits that would cut or
// end a long read. Each is set only on a server that has it.
var settings = map[string]string{
	"character_set_client":  "utf8mb4",
	"character_set_results": "utf8mb4",
	"collation_connection":  "utf8mb4_general_ci",
	"time_zone":             "+00:00",
	"sql_mode":              "NO_ENGINE_SUBSTITUTION", // not '', which MariaDB can take for NULL
	"sql_quote_show_create": "ON",
	"sql_auto_is_null":      "OFF",
	"max_sort_length":       "8192",     // the weights of the longest key
	"sort_buffer_size":      "67108864", // MySQL sorts a JSON value along with its row
	"max_execution_time":    "0",
	"max_statement_time":    "0",
	"net_write_timeout":     "3600", // a reader pauses while Spanner commits
	"wait_timeout":          "604800",

	"idle_transaction_timeout":          "0",
	"idle_readonly_transaction_timeout": "0",

	"show_gipk_in_create_table_and_information_schema": "ON",
}

// lockSettings are changed only by lockTables.
var lockSettings = []string{"autocommit", "lock_wait_timeout", "innodb_lock_wait_timeout"}

const (
	asOf     = "system_versioning_asof"           // MariaDB's
	rollback = "ROLLBACK AND NO CHAIN NO RELEASE" // whatever completion_type says
)

// borrow returns a session with the settings, which closing it takes back.
func (s *Source) borrow(ctx context.Context) (*sqlsource.Session, error) {
	session, err := sqlsource.Borrow(ctx, s.db)
	if err != nil {
		return nil, err
	}
	if err := configure(ctx, session); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

func configure(ctx context.Context, session *sqlsource.Session) error {
	// These limits come first, as they would cut or refuse the list of the others.
	const setLimits = "SET SESSION sql_select_limit = %s, SESSION sql_big_selects = %s"
	was, err := session.Row(ctx, "SELECT @@sql_select_limit, @@sql_big_selects + 0, DATABASE() LIMIT 1")
	if err != nil {
		return err
	}
	if was[2] == "" {
		return errors.New("no database is selected; name one in the URL or DSN")
	}
	session.Undo = []string{fmt.Sprintf(setLimits, was[0], was[1])}
	if err := session.Exec(ctx, fmt.Sprintf(setLimits, "18446744073709551615", "1")); err != nil {
		return err
	}

	names := slices.AppendSeq(append([]string{asOf}, lockSettings...), maps.Keys(settings))
	found, err := session.Texts(ctx, "SHOW SESSION VARIABLES WHERE Variable_name IN ('"+strings.Join(names, "', '")+"')")
	if err != nil {
		return err
	}
	var set, restore []string
	for _, row := range found {
		name, value := row[0], row[1]
		if name != asOf {
			restore = append(restore, assignment(name, value))
		} else if value != "DEFAULT" {
			return fmt.Errorf("%s is %s, so tables would show their rows of that time; set it to DEFAULT", asOf, value)
		}
		if wanted, ok := settings[name]; ok {
			set = append(set, assignment(name, wanted))
		}
	}
	session.Undo = append([]string{rollback, "SET " + strings.Join(restore, ", ")}, session.Undo...)
	return session.Exec(ctx, "SET "+strings.Join(set, ", "))
}

var number = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)

// assignment takes a value as SHOW VARIABLES prints it.
func assignment(name, value string) string {
	switch {
	case name == "character_set_results" && value == "":
		value = "NULL"
	case !number.MatchString(value):
		value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	return "SESSION " + name + " = " + value
}
