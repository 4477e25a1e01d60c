package op

import (
	"golang.org/x/sync/errgroup"

	"freshet/internal/parallel"
)

// Workers is the number of goroutines that Parallel uses for some tasks, and Drain for as many
// morsels. It is at least 1.
func (c *Context) Workers(tasks int) int { return max(1, min(c.Cores, tasks)) }

// Parallel runs tasks [0, tasks), and returns when none is running. Calls with the same worker,
// which is below Workers(tasks), never overlap and have ascending tasks. A lone worker is the
// caller's own goroutine. A failure, panic or cancellation keeps further tasks from starting.
func Parallel(ctx *Context, tasks int, run func(worker, task int) error) error {
	queue := parallel.Queue{Tasks: tasks}
	work := func(worker int) error {
		return queue.Work(ctx.Interrupted, func(task int) error { return run(worker, task) })
	}
	workers := ctx.Workers(tasks)
	if workers == 1 {
		return work(0)
	}
	var group errgroup.Group
	for worker := range workers {
		group.Go(func() error { return work(worker) })
	}
	return group.Wait()
}

// Drain gives every batch of a stream to consume, with the morsels as Parallel's tasks. It does
// not close the stream.
func Drain(ctx *Context, stream Stream, consume func(worker, morsel int, b *Batch) error) error {
	morsels := stream.Morsels()
	cursors := make([]Cursor, ctx.Workers(morsels))
	return Parallel(ctx, morsels, func(worker, morsel int) error {
		if cursors[worker] == nil {
			cursors[worker] = stream.NewCursor()
		}
		cursors[worker].Open(morsel)
		return Each(ctx, cursors[worker], func(b *Batch) error { return consume(worker, morsel, b) })
	})
}

// Each gives consume the remaining batches of what a cursor has opened.
func Each(ctx *Context, cursor Cursor, consume func(b *Batch) error) error {
	for {
		b, err := cursor.Next()
		if b == nil || err != nil {
			return err
		}
		if err := consume(b); err != nil {
			return err
		}
		if err := ctx.Interrupted(); err != nil {
			return err
		}
	}
}
