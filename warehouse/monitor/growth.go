// Package monitor keeps the running figures behind the system tables: how fast tables grow, and how
// long statements take. It has no clock of its own.
package monitor

import (
	"sync"
	"time"
)

const (
	// A table's size saws up and down with seals, compactions and hourly evictions, so growth is
	// judged over several of those.
	growthWindow = 6 * time.Hour
	shortestSpan = 10 * time.Second
	// Samples lie further apart as their span grows, and so number a few hundred at most.
	samplesPerSpan = 64
	day            = 24 * time.Hour
)

// Growth remembers the past sizes of tables. It is safe for concurrent use.
type Growth struct {
	mu      sync.Mutex
	samples map[uint64][]sample
}

type sample struct {
	at    time.Time
	bytes int64
}

// Sample measures those of the tables that are due, and forgets all that are not listed. Calls must
// not overlap.
func (g *Growth) Sample(now time.Time, ids []uint64, measure func(id uint64) int64) {
	next := make(map[uint64][]sample, len(ids))
	for _, id := range ids {
		past := g.of(id)
		if len(past) == 0 || now.Sub(past[len(past)-1].at) >= max(shortestSpan, now.Sub(past[0].at)/samplesPerSpan) {
			past = append(past, sample{now, measure(id)})
		}
		for len(past) > 1 && now.Sub(past[1].at) >= growthWindow {
			past = past[1:]
		}
		next[id] = past
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.samples = next
}

func (g *Growth) of(id uint64) []sample {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.samples[id]
}

// PerDay returns the rate at which a table has come to its present size, unless it is too new to tell.
func (g *Growth) PerDay(now time.Time, id uint64, bytes int64) (rate int64, known bool) {
	past := g.of(id)
	if len(past) == 0 || now.Sub(past[0].at) < shortestSpan {
		return 0, false
	}
	return int64(float64(bytes-past[0].bytes) * float64(day) / float64(now.Sub(past[0].at))), true
}
