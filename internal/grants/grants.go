// Package grants reads what MySQL's and MariaDB's SHOW GRANTS prints.
package grants

import (
	"regexp"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// Held is the privileges of an account and its active roles. Grants on single
// tables, columns and routines do not count.
type Held struct {
	global, database, revoked []string
}

// Parse reads the lines of SHOW GRANTS, for the given database.
func Parse(lines []string, database string) Held {
	var h Held
	for _, line := range lines {
		tokens, _ := sqllex.Tokenize(line, sqllex.MySQL(sqllex.MySQLMode{})) // an unreadable line grants nothing
		on := slices.IndexFunc(tokens, func(t sqllex.Token) bool { return t.Is("ON") })
		if on < 1 || len(tokens) < on+4 || !tokens[on+2].Is(".") || !tokens[on+3].Is("*") {
			continue
		}
		privileges := strings.Split(sqllex.Join(tokens[1:on]), ",")
		for i, privilege := range privileges {
			privileges[i] = strings.TrimSpace(privilege)
		}
		switch granted, scope := tokens[0].Is("GRANT"), tokens[on+1]; {
		case granted && scope.Is("*"):
			h.global = append(h.global, privileges...)
		case !matches(scope.Text, database):
		case granted:
			h.database = append(h.database, privileges...)
		default:
			h.revoked = append(h.revoked, privileges...)
		}
	}
	return h
}

// OnServer reports whether a privilege, named in upper case, is granted on *.*.
func (h Held) OnServer(privilege string) bool { return covers(h.global, privilege) }

// OnDatabase reports whether a privilege holds for all of the database.
func (h Held) OnDatabase(privilege string) bool {
	return covers(h.database, privilege) || h.OnServer(privilege) && !covers(h.revoked, privilege)
}

func covers(privileges []string, privilege string) bool {
	return slices.Contains(privileges, privilege) || slices.Contains(privileges, "ALL PRIVILEGES")
}

// wildcards turns a quoted LIKE pattern into a regular expression.
var wildcards = strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*")

func matches(pattern, database string) bool {
	matched, _ := regexp.MatchString("^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"$", database)
	return matched || pattern == database
}
