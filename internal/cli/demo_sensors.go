package cli

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// Each round of the simulation changes every sensor's setpoint, and then plays some minutes of
// its readings, one a second.
const (
	demoSensors      = 1000
	demoRounds       = 8
	demoRoundSeconds = 250
	// demoRoundPause slows the rounds to a pace that can be watched.
	demoRoundPause = 300 * time.Millisecond
)

// sensorFeed is an endless DoPut of (ts, sensor, value) rows.
type sensorFeed struct {
	*put
	sensors *vector.Vector
}

func (c client) openSensorFeed(ctx context.Context, table, value string) (sensorFeed, error) {
	fields := []types.Field{{Name: "ts", Type: types.Timestamp}, {Name: "sensor", Type: types.Int32}, {Name: value, Type: types.Float64}}
	p, err := c.startPut(ctx, &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{table}}, fields)
	return sensorFeed{p, vector.Of(types.Int32, vector.Cast[int32](vector.Iota(nil, 0, demoSensors))...)}, err
}

// tick adds one row for each sensor.
func (f sensorFeed) tick(at time.Time, values []float64) error {
	times := vector.Of(types.Timestamp, at.UnixMicro()).Repeat(0, demoSensors)
	return f.Add(&vector.Batch{Len: demoSensors, Cols: []*vector.Vector{&times, f.sensors, vector.Of(types.Float64, values...)}})
}

// streamSensors returns the number of readings once all are on disk.
func (c client) streamSensors(ctx context.Context) (sent int64, err error) {
	readings, err := c.openSensorFeed(ctx, "readings", "celsius")
	if err != nil {
		return 0, err
	}
	setpoints, err := c.openSensorFeed(ctx, "setpoints", "target")
	if err != nil {
		return 0, err
	}
	clock := time.Now().Truncate(time.Second).Add(-demoRounds * demoRoundSeconds * time.Second)
	targets, celsius := make([]float64, demoSensors), make([]float64, demoSensors)
	pace := time.NewTicker(demoRoundPause)
	defer pace.Stop()
	for range demoRounds {
		for i := range targets {
			targets[i] = float64(18 + rand.IntN(8))
		}
		if err := setpoints.tick(clock, targets); err != nil {
			return 0, err
		}
		for range demoRoundSeconds {
			for i, last := range celsius {
				celsius[i] = math.Round(100*(last+(targets[i]-last)/10+rand.NormFloat64()/5)) / 100
			}
			if err := readings.tick(clock, celsius); err != nil {
				return 0, err
			}
			clock, sent = clock.Add(time.Second), sent+demoSensors
		}
		if err := readings.Flush(); err != nil {
			return 0, err
		}
		<-pace.C
	}
	if _, err := setpoints.finish(); err != nil {
		return 0, err
	}
	_, err = readings.finish()
	return sent, err
}
