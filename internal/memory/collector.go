package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// growthPercent is the garbage allowed on top of a large live heap. Go's default doubles the heap
	// to save collections, but this one is mostly buffers without pointers, which cost nothing to mark.
	growthPercent = 25
	// A small heap may grow by an eighth of the budget, within these bounds, so that it is not
	// collected every few queries.
	leastGrowth, usualGrowth = 32 << 20, 64 << 20
	// smallestHeap is what the collector counts a heap as, however little is in it.
	smallestHeap = 4 << 20
)

// PaceCollector suits Go's collector to a process that has a budget. It works harder as the
// process nears that, with a margin for what the budget does not count: code, stacks, network
// buffers and garbage.
func PaceCollector(budget int64) {
	debug.SetMemoryLimit(budget + budget/8 + usualGrowth)
	pacer{uint64(min(max(budget/8, leastGrowth), usualGrowth)), []metrics.Sample{{Name: "/gc/heap/live:bytes"}}}.setGrowth()
}

type pacer struct {
	growth uint64
	live   []metrics.Sample
}

// setGrowth runs again after each collection, which frees the object that it leaves behind.
func (p pacer) setGrowth() {
	metrics.Read(p.live)
	debug.SetGCPercent(max(growthPercent, int(100*p.growth/max(p.live[0].Value.Uint64(), smallestHeap))))
	runtime.AddCleanup(new(*byte), pacer.setGrowth, p)
}
