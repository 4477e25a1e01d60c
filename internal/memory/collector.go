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
	// leastGrowth keeps a small heap from being collected every few queries.
	leastGrowth = 64 << 20
	// smallestHeap is what the collector counts a heap as, however little is in it.
	smallestHeap = 4 << 20
)

// PaceCollector suits Go's collector to a process that has a budget. It works harder as the
// process nears that, with a margin for what the budget does not count: code, stacks, network
// buffers and garbage.
func PaceCollector(budget int64) {
	debug.SetMemoryLimit(budget + budget/8 + leastGrowth)
	setGrowth([]metrics.Sample{{Name: "/gc/heap/live:bytes"}})
}

// setGrowth runs again after each collection, which frees the object that it leaves behind.
func setGrowth(live []metrics.Sample) {
	metrics.Read(live)
	debug.SetGCPercent(max(growthPercent, int(100*leastGrowth/max(live[0].Value.Uint64(), smallestHeap))))
	runtime.AddCleanup(new(*byte), setGrowth, live)
}
