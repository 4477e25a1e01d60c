package memory

import "runtime/debug"

const (
	// growthPercent is the garbage allowed on top of the live heap. Go's default doubles the heap to
	// save collections, but this one is mostly buffers without pointers, which cost nothing to mark.
	growthPercent = 25
	// leastGrowth keeps a small heap from being collected every few queries.
	leastGrowth = 64 << 20
)

// ballast is counted as live, and so buys leastGrowth. It is never touched, and takes no memory.
var ballast []byte

// PaceCollector suits Go's collector to a process that has a budget. It works harder as the
// process nears that, with a margin for what the budget does not count: code, stacks, network
// buffers and garbage.
func PaceCollector(budget int64) {
	ballast = make([]byte, leastGrowth*100/growthPercent)
	debug.SetGCPercent(growthPercent)
	debug.SetMemoryLimit(budget + budget/8 + leastGrowth + int64(len(ballast)))
}
