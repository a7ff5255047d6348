package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
)

var errMalformed = errors.New("the URL or DSN is malformed; write postgres://user:password@host:port/database, " +
	"and percent-encode any punctuation in the user, the password and the options")

// plainURL matches a URL with no @ but the one that ends its user and password, and
// those in options that often have one. After a path, they cannot be taken for the first.
var plainURL = regexp.MustCompile(`^postgres(ql)?://([^@/?]*@)?[^@]*` +
	`(/[^@]*([?&](user|password|application_name|options)=[^&]*[^@]*)+)?$`)

// DSN checks postgres://user:password@host:port/database?options, and returns the
// name that sql.Open takes for the "pgx" driver, which this package registers.
// It refuses a bare @ or / in the password, part of which pgx would take for a host.
func DSN(rawURL string) (string, error) {
	if !plainURL.MatchString(rawURL) {
		return "", fmt.Errorf("postgres: %w", errMalformed)
	}
	if _, err := pgx.ParseConfig(rawURL); err != nil {
		return "", fmt.Errorf("postgres: %w", hidePassword(err))
	}
	return rawURL, nil
}

// misread matches those of pgx's complaints that quote text which may be part of a password.
var misread = regexp.MustCompile(`failed to parse as|invalid port`)

// hidePassword rewrites an error of connecting. pgx masks only what it took for the password.
func hidePassword(err error) error {
	if e, ok := errors.AsType[*pgconn.ConnectError](err); ok && strings.Contains(e.Config.Host+e.Config.Database, "@") {
		return errMalformed
	}
	e, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return err
	}
	blanked := *e
	if blanked.ConnString = "…"; misread.MatchString(blanked.Error()) {
		return errMalformed
	}
	return &blanked
}
