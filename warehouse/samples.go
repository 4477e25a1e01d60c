package warehouse

import (
	"context"
	"maps"
	"sync"
	"time"

	"freshet/exec/sample"
	"freshet/proto/catalogpb"
)

// samplePatience keeps a lake that does not answer from holding up a join of hot rows.
const samplePatience = 3 * time.Second

// sampleCache holds a sample of each table that a join has been planned for.
type sampleCache struct {
	mu      sync.Mutex
	samples map[*catalogpb.Table]takenSample
}

type takenSample struct {
	*sample.Sample
	rows int64
}

// sample returns a table's sample, taken anew once its size has changed by a quarter. If the table
// cannot be read the sample is empty, and the query will meet the cause itself.
func (w *Warehouse) sample(def *catalogpb.Table) *sample.Sample {
	snapshot := w.store.Snapshot()
	defer snapshot.Release()
	isStale := func(def *catalogpb.Table, _ takenSample) bool { return snapshot.Catalog().Table(def.Id) != def }
	if isStale(def, takenSample{}) {
		return new(sample.Sample)
	}
	source, c := snapshot.Source(def.Id), &w.samples
	rows := source.Estimate().Rows
	c.mu.Lock()
	known, ok := c.samples[def]
	c.mu.Unlock()
	if ok && 4*max(rows-known.rows, known.rows-rows) <= known.rows {
		return known.Sample
	}
	ctx, cancel := context.WithTimeout(w.life, samplePatience)
	defer cancel()
	taken, err := sample.Take(ctx, source)
	if err != nil {
		taken = new(sample.Sample)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if maps.DeleteFunc(c.samples, isStale); c.samples == nil {
		c.samples = map[*catalogpb.Table]takenSample{}
	}
	c.samples[def] = takenSample{taken, rows}
	return taken
}
