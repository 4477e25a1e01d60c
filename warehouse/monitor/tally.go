package monitor

import (
	"slices"
	"time"
)

// Bounds are the upper ends of a Tally's buckets. The last bucket has none.
var Bounds = [...]time.Duration{
	time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond,
	2500 * time.Millisecond, 10 * time.Second, time.Minute, 10 * time.Minute,
}

// Tally counts statements that have ended. Its owner guards it.
type Tally struct {
	Buckets           [len(Bounds) + 1]Bucket
	All, Failed, Slow int64
}

// Bucket is the statements that took longer than the bound before, and no longer than its own.
type Bucket struct {
	Statements int64
	Time       time.Duration
}

// Add counts a statement.
func (t *Tally) Add(took time.Duration, failed, slow bool) {
	at, _ := slices.BinarySearch(Bounds[:], took)
	t.Buckets[at].Statements++
	t.Buckets[at].Time += took
	if t.All++; failed {
		t.Failed++
	}
	if slow {
		t.Slow++
	}
}
