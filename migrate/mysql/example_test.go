package mysql_test

import (
	"fmt"
	"log"

	"github.com/keyspan-go/keyspan/migrate/mysql"
)

func ExampleDSN() {
	dsn, err := mysql.DSN("mysql://reader:p%2Fw@db.example/shop?tls=true")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dsn) // for sql.Open("mysql", dsn), whose pool mysql.New takes
	// Output: reader:p/w@tcp(db.example:3306)/shop?tls=true
}
