package tslsm

import (
	"sync"

	"freshet/internal/sqlerr"
	"freshet/proto/storepb"
)

// Counter is where a sequence stands.
type Counter struct {
	Value int64
	// Used says that Value has been given out.
	Used bool
}

func (c Counter) record() *storepb.Counter { return &storepb.Counter{Value: c.Value, Used: c.Used} }

// counters move in memory, outside any transaction, and each commit logs those that have moved
// since the one before. So a number is durable no later than any row that holds it, at no cost
// of a sync, and a restart skips none.
type counters struct {
	mu     sync.Mutex
	values map[string]Counter
	moved  map[string]bool
}

// Count reads an object's counter, and lets move change it. The change is never undone, and is
// durable with the next commit of any transaction, even an empty one.
func (s *Store) Count(key string, move func(*Counter) error) error {
	c := &s.counters
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.values[key]
	if !ok {
		return sqlerr.New(sqlerr.UndefinedTable, "the sequence was dropped while the statement ran")
	}
	if err := move(&value); err != nil {
		return err
	}
	if value != c.values[key] {
		c.values[key], c.moved[key] = value, true
	}
	return nil
}

// takeMoved returns the counters that the log is behind on, or nil.
func (c *counters) takeMoved() map[string]*storepb.Counter {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.moved) == 0 {
		return nil
	}
	records := make(map[string]*storepb.Counter, len(c.moved))
	for key := range c.moved {
		records[key] = c.values[key].record()
	}
	clear(c.moved)
	return records
}

// giveBack undoes takeMoved, for a commit that the log refused.
func (c *counters) giveBack(records map[string]*storepb.Counter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range records {
		c.moved[key] = true
	}
}

func (c *counters) all() map[string]*storepb.Counter {
	c.mu.Lock()
	defer c.mu.Unlock()
	records := make(map[string]*storepb.Counter, len(c.values))
	for key, value := range c.values {
		records[key] = value.record()
	}
	return records
}

func (c *counters) apply(dropped []string, records map[string]*storepb.Counter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range dropped {
		delete(c.values, key)
		delete(c.moved, key)
	}
	for key, record := range records {
		c.values[key] = Counter{record.Value, record.Used}
	}
}
