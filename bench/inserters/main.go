// Command inserters is pgbench for Flight SQL: each connection runs one prepared INSERT after
// another, with a random sensor for its one parameter.
//
//	inserters HOST:PORT CONNECTIONS SECONDS SENSORS SQL
//
// It prints how many were acknowledged, and the seconds that they took.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

func main() {
	// The client shares the server's cores, and keeps next to nothing.
	debug.SetGCPercent(2000)
	var numbers [3]int
	for i := range numbers {
		var err error
		if numbers[i], err = strconv.Atoi(os.Args[2+i]); err != nil {
			log.Fatal(err)
		}
	}
	if err := run(os.Args[1], os.Args[5], numbers[0], time.Duration(numbers[1])*time.Second, int32(numbers[2])); err != nil {
		log.Fatal(err)
	}
}

func run(address, sql string, connections int, length time.Duration, sensors int32) error {
	statements := make([]*flightsql.PreparedStatement, connections)
	for i := range statements {
		client, err := flightsql.NewClient(address, nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err != nil {
			return err
		}
		if statements[i], err = client.Prepare(context.Background(), sql); err != nil {
			return err
		}
	}
	var inserters errgroup.Group
	var rows atomic.Int64
	start := time.Now()
	for _, statement := range statements {
		inserters.Go(func() error {
			params := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "sid", Type: arrow.PrimitiveTypes.Int32}}, nil))
			for time.Since(start) < length {
				params.Field(0).(*array.Int32Builder).Append(1 + rand.Int32N(sensors))
				statement.SetParameters(params.NewRecordBatch())
				affected, err := statement.ExecuteUpdate(context.Background())
				if err != nil {
					return err
				}
				rows.Add(affected)
			}
			return nil
		})
	}
	err := inserters.Wait()
	fmt.Println(rows.Load(), time.Since(start).Seconds())
	return err
}
