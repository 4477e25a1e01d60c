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
	"runtime"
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

const window = 1 << 20

func main() {
	// The client shares the server's cores, and keeps next to nothing.
	debug.SetGCPercent(2000)
	// It has one thread, as pgbench does.
	runtime.GOMAXPROCS(1)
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
		// A fixed window spares each call the ping by which gRPC would size it.
		client, err := flightsql.NewClient(address, nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(window))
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
				affected, err := execute(statement)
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

// execute ends the call's context. ExecuteUpdate does not read its stream to the end, and gRPC would
// otherwise keep that, and a goroutine, for ever.
func execute(statement *flightsql.PreparedStatement) (int64, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	return statement.ExecuteUpdate(ctx)
}
