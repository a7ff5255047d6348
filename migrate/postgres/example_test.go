package postgres_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/keyspan-go/keyspan/migrate/postgres"
)

func ExampleNew() {
	dsn, err := postgres.DSN(os.Getenv("SOURCE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	pool, err := sql.Open("pgx", dsn)
	if err != nil {
		log.Fatal(err)
	}
	s, err := postgres.New(pool).Schema(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(s.Tables), "tables")
}
