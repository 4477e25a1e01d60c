package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"freshet/warehouse"
)

const (
	demoSchema = `CREATE STREAM readings (ts TIMESTAMP, sensor INT, celsius DOUBLE PRECISION) WITH (time = 'ts', series = 'sensor');
CREATE STREAM setpoints (ts TIMESTAMP, sensor INT, target DOUBLE PRECISION) WITH (time = 'ts', series = 'sensor')`

	demoFeed = `SELECT sensor, count(*) AS readings, last(celsius, ts) AS celsius
FROM readings WHERE sensor = 7 GROUP BY sensor
EMIT CHANGES FOR '3 seconds'`

	demoWindow = `SELECT sensor, ts, celsius, moving_average FROM (
  SELECT *, avg(celsius) OVER (PARTITION BY sensor ORDER BY ts ROWS 59 PRECEDING) AS moving_average
  FROM readings) AS smoothed
ORDER BY moving_average DESC LIMIT 3`

	demoAsof = `SELECT r.sensor, count(*) AS readings_over_target
FROM readings r ASOF JOIN setpoints s ON r.sensor = s.sensor AND r.ts >= s.ts
WHERE r.celsius > s.target
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3`
)

func demoCommand() *cobra.Command {
	var staysLive bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Show simulated sensors flowing through a temporary server",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := untilInterrupted(command.Context())
			defer stop()
			dir, err := os.MkdirTemp("", "freshet-demo")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			s, err := openServer(serverOptions{warehouse: warehouse.Config{Dir: dir}, flight: "127.0.0.1:0", http: "127.0.0.1:0", pg: "127.0.0.1:0"})
			if err != nil {
				return err
			}
			serving, shutDown := context.WithCancel(context.Background())
			stopped := make(chan error)
			go func() { stopped <- s.run(serving) }()
			err = runDemo(ctx, s, command.OutOrStdout(), staysLive)
			shutDown()
			return errors.Join(err, <-stopped)
		},
	}
	command.Flags().BoolVar(&staysLive, "console", false, "keep the sensors flowing until Ctrl-C, to be watched in the console")
	return command
}

// demo is a client like any other: all that it shows goes through the server's ports.
type demo struct {
	runner
	httpURL string
}

func runDemo(ctx context.Context, s *server, out io.Writer, staysLive bool) error {
	c, err := connectOptions{server: s.flightURL()}.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	d := demo{runner{client: c, format: newTablePrinter, out: out, notes: io.Discard}, s.httpURL()}
	fmt.Fprintf(out, "A temporary Freshet server is listening on %s.\n", s.flightURL())
	type step struct {
		title, sql string
		run        func(ctx context.Context, sql string) error
	}
	steps := []step{
		{"Create two streams", demoSchema, d.runScript},
		{"Stream simulated sensors in over Flight, while a subscriber is pushed each change", demoFeed, d.watchSensors},
		{"Smooth every reading with a window function", demoWindow, d.runTimed},
		{"Match every reading to the setpoint in force at its time", demoAsof, d.runTimed},
		{"Write the same rows as an Iceberg table", "CHECKPOINT", d.showLake},
	}
	if staysLive {
		steps = append(steps, step{"Keep two results current, and watch them in the console", demoViews, d.stayLive})
	}
	for i, step := range steps {
		fmt.Fprintf(out, "\n== %d. %s\n\n%s;\n\n", i+1, step.title, step.sql)
		if err := step.run(ctx, step.sql); err != nil {
			return err
		}
	}
	_, err = fmt.Fprint(out, "\nThe temporary data is now removed. To watch it flow in a browser:\n\n  freshet demo --console\n\n",
		"For a lasting server, whose console is at http://127.0.0.1:8181:\n\n",
		"  freshet serve\n  freshet import TABLE FILE.csv\n  freshet sql\n")
	return err
}

func (d demo) watchSensors(ctx context.Context, sql string) error {
	group, ctx := errgroup.WithContext(ctx)
	feed, err := d.query(ctx, sql)
	if err != nil {
		return err
	}
	var sent int64
	group.Go(func() error { return printRows(d.out, feed, d.format) })
	group.Go(func() (err error) {
		sent, err = d.streamSensors(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(d.out, "%s from %s are on disk.\n", countOf(sent, "reading"), countOf(demoSensors, "sensor"))
	return err
}

func (d demo) runTimed(ctx context.Context, sql string) error {
	d.timing, d.notes = true, d.out
	return d.runScript(ctx, sql)
}

// showLake asks the REST catalog for the table, as Spark would.
func (d demo) showLake(ctx context.Context, sql string) error {
	if err := d.runTimed(ctx, sql); err != nil {
		return err
	}
	url := d.httpURL + "/v1/namespaces/public/tables/readings"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var table struct {
		Metadata struct {
			Location  string
			Snapshots []struct {
				Summary struct {
					Rows  int64  `json:"total-records,string"`
					Files int64  `json:"total-data-files,string"`
					Bytes uint64 `json:"total-files-size,string"`
				}
			}
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&table); err != nil {
		return err
	}
	snapshots := table.Metadata.Snapshots
	if len(snapshots) == 0 {
		return fmt.Errorf("GET %s gave no snapshot: %s", url, response.Status)
	}
	newest := snapshots[len(snapshots)-1].Summary
	_, err = fmt.Fprintf(d.out, "GET %s\nThe Iceberg table public.readings has %s in %s (%s) under %s.\n", url,
		countOf(newest.Rows, "row"), countOf(newest.Files, "Parquet file"), humanize.IBytes(newest.Bytes), table.Metadata.Location)
	return err
}
