// Package parallel spreads numbered tasks over goroutines.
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

// Queue hands out the tasks [0, Tasks) in order, to the goroutines that Work on it.
type Queue struct {
	Tasks int
	next  atomic.Int64
}

// Work runs tasks until none is left. A failure, panic or interruption keeps further tasks from
// starting, on every goroutine.
func (q *Queue) Work(interrupted func() error, run func(task int) error) (err error) {
	defer q.next.Store(int64(q.Tasks))
	defer sqlerr.Recover(&err)
	for err == nil {
		task := int(q.next.Add(1) - 1)
		if task >= q.Tasks {
			break
		}
		if err = interrupted(); err == nil {
			err = run(task)
		}
	}
	return err
}

// Do works off a Queue on at most so many goroutines, the caller's among them, and returns when no
// task is running. It is for work that is no part of a plan.
func Do(ctx context.Context, workers, tasks int, run func(task int) error) error {
	queue := Queue{Tasks: tasks}
	work := func() error { return queue.Work(func() error { return context.Cause(ctx) }, run) }
	if workers = min(workers, tasks); workers <= 1 {
		return work()
	}
	var group errgroup.Group
	for range workers - 1 {
		group.Go(work)
	}
	return cmp.Or(work(), group.Wait())
}
