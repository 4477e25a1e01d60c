package tslsm

import (
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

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

// appendEntry appends the counter as an entry of storepb.Commit's map. Marshalling a map goes by
// reflection, which took as long as all the rest of a row's record.
func (c Counter) appendEntry(commit []byte, key string) []byte {
	const countersField, keyField, counterField, valueField, usedField = 3, 1, 2, 1, 2
	counter, entry := make([]byte, 0, 16), make([]byte, 0, 128)
	counter = protowire.AppendVarint(protowire.AppendTag(counter, valueField, protowire.VarintType), protowire.EncodeZigZag(c.Value))
	counter = protowire.AppendVarint(protowire.AppendTag(counter, usedField, protowire.VarintType), protowire.EncodeBool(c.Used))
	entry = protowire.AppendString(protowire.AppendTag(entry, keyField, protowire.BytesType), key)
	entry = protowire.AppendBytes(protowire.AppendTag(entry, counterField, protowire.BytesType), counter)
	return protowire.AppendBytes(protowire.AppendTag(commit, countersField, protowire.BytesType), entry)
}

// counters move in memory, outside any transaction, and each commit logs those that have moved
// since the one before. So a number is durable no later than any row that holds it, at no cost
// of a sync, and a restart skips none.
type counters struct {
	mu     sync.Mutex
	values map[string]Counter
	moved  map[string]bool
	// taken and message are the outcome of the last takeMoved, and last while Store.committing is held.
	taken   []string
	message []byte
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

// takeMoved returns a storepb.Commit of the counters that the log is behind on, or nil.
func (c *counters) takeMoved() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taken, c.message = c.taken[:0], c.message[:0]; len(c.moved) == 0 {
		return nil
	}
	for key := range c.moved {
		c.taken, c.message = append(c.taken, key), c.values[key].appendEntry(c.message, key)
	}
	clear(c.moved)
	return c.message
}

// giveBack undoes takeMoved, for a commit that the log refused.
func (c *counters) giveBack() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range c.taken {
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
