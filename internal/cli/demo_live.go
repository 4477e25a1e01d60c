package cli

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

const (
	demoViews = `CREATE MATERIALIZED VIEW per_minute AS
  SELECT time_bucket(INTERVAL '1 minute', ts) AS minute, sensor, avg(celsius) AS celsius FROM readings GROUP BY 1, 2;
CREATE STREAM too_warm AS SELECT ts, sensor, celsius FROM readings WHERE celsius > 25 EMIT CHANGES`

	demoChart = `SELECT ts, sensor, celsius FROM readings WHERE sensor < 3 EMIT CHANGES`
)

// stayLive adds a reading for each sensor every second, to be watched in the console until ctx ends.
func (d demo) stayLive(ctx context.Context, sql string) error {
	if err := d.runScript(ctx, sql); err != nil {
		return err
	}
	readings, err := d.openSensorFeed(ctx, "readings", "celsius")
	if err != nil {
		return err
	}
	fmt.Fprintf(d.out, "The console is at %s until Ctrl-C. Try there:\n\n  %s\n", d.httpURL, demoChart)
	celsius := make([]float64, demoSensors)
	for now := range time.Tick(time.Second) {
		for i := range celsius {
			celsius[i] = math.Round(100*(21+4*math.Sin(float64(now.Unix())/20+float64(i))+rand.NormFloat64()/5)) / 100
		}
		if err = readings.tick(now, celsius); err == nil {
			err = readings.Flush()
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			break
		}
	}
	return err
}
