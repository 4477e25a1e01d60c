// Command subscribers is the reading side of the push workload. A thousand Python threads would
// time their interpreter lock, so the stock Go client holds the subscriptions.
//
//	subscribers HOST:PORT COUNT
//
// Subscriber i follows the series i of the stream readings, whose column sent is the time at which
// the writer made its call, in microseconds. The program prints "ready" once all have started.
// Then, for each number that it reads, it waits until that many more rows have come, and prints
// the median and the 99th percentile of the delays of those with a time, in milliseconds.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	perConnection = 100
	patience      = 5 * time.Minute
)

// receipts is the rows that have come since the last report.
type receipts struct {
	mu     sync.Mutex
	rows   int
	delays []time.Duration
}

func (r *receipts) add(sent []int64) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rows += len(sent)
	for _, micros := range sent {
		if micros != 0 {
			r.delays = append(r.delays, now.Sub(time.UnixMicro(micros)))
		}
	}
}

func (r *receipts) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rows
}

func (r *receipts) take() (rows int, delays []time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rows, delays, r.rows, r.delays = r.rows, r.delays, 0, nil
	return rows, delays
}

func (r *receipts) report(written int) {
	for deadline := time.Now().Add(patience); r.count() < written && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	rows, delays := r.take()
	if rows != written {
		log.Fatalf("%d rows came, of %d written", rows, written)
	}
	if len(delays) == 0 {
		fmt.Println()
		return
	}
	slices.Sort(delays)
	fmt.Println(delays[len(delays)/2].Seconds()*1000, delays[len(delays)*99/100].Seconds()*1000)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// subscribe returns once the start is fixed, which it is when the schema has come.
func subscribe(client flight.Client, series int, into *receipts) {
	query := map[string]any{"sql": "SELECT sent, ts, val FROM readings WHERE sid = ? EMIT CHANGES", "params": []int{series}}
	reader := must(flight.NewRecordReader(must(client.DoGet(context.Background(), &flight.Ticket{Ticket: must(json.Marshal(query))}))))
	go func() {
		for reader.Next() {
			into.add(reader.RecordBatch().Column(0).(*array.Int64).Int64Values())
		}
		log.Fatal("a subscription ended: ", reader.Err())
	}()
}

func main() {
	var received receipts
	var client flight.Client
	for series := range must(strconv.Atoi(os.Args[2])) {
		if series%perConnection == 0 {
			client = must(flight.NewClientWithMiddleware(os.Args[1], nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials())))
		}
		subscribe(client, series, &received)
	}
	fmt.Println("ready")
	for rows := 0; ; received.report(rows) {
		if _, err := fmt.Scan(&rows); err != nil {
			return
		}
	}
}
