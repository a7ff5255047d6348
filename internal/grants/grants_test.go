package grants_test

import (
	"strings"
	"testing"

	"github.com/keyspan-go/keyspan/internal/grants"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		lines                string
		onDatabase, onServer bool
	}{
		{"GRANT SELECT,LOCK TABLES ON *.* TO `a`@`%`", true, true},
		{"GRANT ALL PRIVILEGES ON `my\\_s%`.* TO `a`@`%`", true, false},
		{"GRANT SELECT, LOCK TABLES ON `my_shop`.* TO `a`@`%`\nGRANT `role`@`%` TO `a`@`%`", true, false},
		{"GRANT ALL PRIVILEGES ON *.* TO `a`@`%`\nREVOKE LOCK TABLES ON `my_shop`.* FROM `a`@`%`", false, true},
		{"GRANT ALL PRIVILEGES ON `my_shop`.`t` TO `a`@`%`\nGRANT ALL PRIVILEGES ON `my`.* TO `a`@`%`\nGRANT ALL PRIVILEGES ON `*`.* TO `a`@`%`", false, false},
		{"GRANT LOCK TABLES ON\nON *.*\n'", false, false},
	} {
		held := grants.Parse(strings.Split(c.lines, "\n"), "my_shop")
		if database, server := held.OnDatabase("LOCK TABLES"), held.OnServer("LOCK TABLES"); database != c.onDatabase || server != c.onServer {
			t.Errorf("%s: held on the database %v, on the server %v", c.lines, database, server)
		}
	}
}
