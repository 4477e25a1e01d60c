// This example writes a reading and reads it back through database/sql.
package main

import (
	"cmp"
	"database/sql"
	"fmt"
	"log"
	"os"
	"strings"

	_ "github.com/apache/arrow-go/v18/arrow/flight/flightsql/driver"
)

func main() {
	if err := run(cmp.Or(os.Getenv("FRESHET_SERVER"), "grpc://127.0.0.1:8815")); err != nil {
		log.Fatal(err)
	}
}

func run(server string) error {
	db, err := sql.Open("flightsql", strings.Replace(server, "grpc", "flightsql", 1))
	if err != nil {
		return err
	}
	defer db.Close()
	// This driver sends every integer as an int64, and does not narrow it to fit a parameter.
	if _, err := db.Exec("INSERT INTO readings VALUES (now(), ?::bigint, ?)", 4, 40.5); err != nil {
		return err
	}
	var newest float64
	if err := db.QueryRow("SELECT last(val, ts) FROM readings WHERE sid = ?::bigint", 4).Scan(&newest); err != nil {
		return err
	}
	fmt.Println("sensor 4 reads", newest)
	return nil
}
