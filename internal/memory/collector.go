package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// growthPercent is the garbage allowed on top of a large live heap. Go's default doubles the heap
	// to save collections, but this one is mostly buffers without pointers, which cost nothing to mark.
	// What has pointers may still double, or a large plan would be marked over and over as it is built.
	growthPercent = 25
	// A small heap may grow by an eighth of the budget, within these bounds, so that it is not
	// collected every few queries.
	leastGrowth, usualGrowth = 32 << 20, 64 << 20
	// smallestHeap is what the collector counts a heap as, however little is in it.
	smallestHeap = 4 << 20
	// The process aims to stay within a quarter over its budget, or over leastAimedBudget. This much
	// of that is the program's code and what else Go's limit does not count.
	uncountedBytes   = 112 << 20
	leastAimedBudget = 256 << 20
)

// aimedHeap is the heap, garbage included, with which the process is a quarter over a budget.
func aimedHeap(budget int64) int64 { return max(budget, leastAimedBudget)/4*5 - uncountedBytes }

// aimedLive is the part of a budget that can be in use while the process keeps to its aim, with the
// room that pace gives a live heap. From about 1 GiB up that is all of it.
func aimedLive(budget int64) int64 {
	const ample = 2 << 30
	if budget >= ample {
		return budget
	}
	return min(budget, (aimedHeap(budget)-leastGrowth)/9*8)
}

// PaceCollector suits Go's collector to a process that has a budget. It works harder as the
// process nears that, with a margin for what the budget does not count: code, stacks, network
// buffers and garbage.
func PaceCollector(budget int64) {
	pacer{budget, []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}}.pace()
}

type pacer struct {
	budget int64
	heap   []metrics.Sample
}

// pace runs again after each collection, which frees the object that it leaves behind.
func (p pacer) pace() {
	metrics.Read(p.heap)
	live := max(int64(p.heap[0].Value.Uint64()), smallestHeap)
	growth := max(min(max(p.budget/8, leastGrowth), usualGrowth), min(int64(p.heap[1].Value.Uint64()), live))
	debug.SetGCPercent(max(growthPercent, int(100*growth/live)))
	// A heap that is too large for the aim is given room all the same, or it would be collected without end.
	debug.SetMemoryLimit(min(p.budget+p.budget/8+usualGrowth, max(aimedHeap(p.budget), live+live/8+leastGrowth)))
	runtime.AddCleanup(new(*byte), pacer.pace, p)
}
