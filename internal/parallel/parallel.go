// Package parallel spreads numbered tasks over goroutines, for work that is no part of a plan.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"freshet/internal/sqlerr"
)

// Cores is how many goroutines some tasks that never wait can keep busy.
func Cores(tasks int) int {
	if tasks <= 1 {
		return tasks
	}
	return min(tasks, runtime.GOMAXPROCS(0))
}

// Syncers is how many goroutines suit tasks that mostly wait for small files to be synced.
const Syncers = 16

// Do runs tasks [0, tasks) on at most so many goroutines, the caller's among them, and returns when none is
// running. A failure, panic or cancellation keeps further tasks from starting.
func Do(ctx context.Context, workers, tasks int, run func(task int) error) error {
	var next atomic.Int64
	work := func() (err error) {
		defer next.Store(int64(tasks))
		defer sqlerr.Recover(&err)
		for task := next.Add(1) - 1; task < int64(tasks) && err == nil; task = next.Add(1) - 1 {
			if err = context.Cause(ctx); err == nil {
				err = run(int(task))
			}
		}
		return err
	}
	if workers = min(workers, tasks); workers <= 1 {
		return work()
	}
	var group errgroup.Group
	for range workers - 1 {
		group.Go(work)
	}
	return cmp.Or(work(), group.Wait())
}
