package pgwire

import (
	"context"
	"time"

	"freshet/internal/vector"
	"freshet/warehouse"
)

// linger is how long a request that has some of a push query's rows waits for those that may
// already be due. A subscription works only while it is asked, so it may be a step behind.
const linger = 50 * time.Millisecond

// pausedRows is a result that is read a few rows at a time. A goroutine streams it, and waits
// within each batch until the next is asked for.
type pausedRows struct {
	isPush bool
	stop   context.CancelFunc
	// batches is closed, after err is set, when the stream has ended.
	batches chan *vector.Batch
	resume  chan struct{}
	err     error

	// batch is nil while the goroutine works. Its rows from next on are still to be taken.
	batch *vector.Batch
	next  int
	// position counts the rows taken.
	position int64
	hasEnded bool
}

func pause(ctx context.Context, result *warehouse.Result) *pausedRows {
	ctx, stop := context.WithCancel(ctx)
	r := &pausedRows{isPush: result.Endless, stop: stop, batches: make(chan *vector.Batch), resume: make(chan struct{})}
	go func() {
		defer close(r.batches)
		r.err = result.Stream(ctx, func(batch *vector.Batch) error {
			if batch.Len > 0 {
				// The batch is in use until the connection's goroutine says otherwise, even if ctx ends.
				r.batches <- batch
				<-r.resume
			}
			return context.Cause(ctx)
		})
	}()
	return r
}

func (r *pausedRows) release() {
	if r.batch != nil {
		r.batch = nil
		r.resume <- struct{}{}
	}
}

// close returns once the query has let go of all that it holds.
func (r *pausedRows) close() {
	r.stop()
	r.release()
	for r.batch = range r.batches {
		r.release()
	}
	r.hasEnded = true
}

// endsStep reports whether a push query's batch brings the client up to a commit.
func endsStep(batch *vector.Batch) bool { return !batch.Cols[len(batch.Cols)-1].IsNull(batch.Len - 1) }

// take sends up to limit rows. Of a push query it waits for the first, and then sends only what has come.
func (c *conn) take(r *pausedRows, limit int64, send rowSender) (taken int64, err error) {
	start := r.position
	err = c.watching(func() error { return c.takeUntil(r, start+min(limit, allRows-start), limit != allRows, send) })
	if err != nil && r.position > start {
		// A client drops the rows that come with an error, so going on would leave a gap.
		r.close()
		r.err = err
	}
	return r.position - start, err
}

func (c *conn) takeUntil(r *pausedRows, end int64, mayStopShort bool, send rowSender) error {
	start, isCurrent := r.position, false
	for r.position < end && !r.hasEnded {
		if r.batch != nil && r.next < r.batch.Len {
			if err := send(r.batch, r.next); err != nil {
				return err
			}
			r.next, r.position = r.next+1, r.position+1
			continue
		}
		var enough <-chan time.Time
		switch {
		case !r.isPush:
		case !mayStopShort || r.position == start:
			if err := c.flush(); err != nil {
				return err
			}
		case !endsStep(r.batch):
		case isCurrent:
			return nil
		default:
			enough = time.After(linger)
		}
		// A step that was begun before this request may have missed later commits.
		isCurrent = isCurrent || r.isPush && r.batch != nil && endsStep(r.batch)
		r.release()
		select {
		case r.batch = <-r.batches:
			r.next, r.hasEnded = 0, r.batch == nil
		case <-enough:
			return nil
		case <-c.running.Done():
			return context.Cause(c.running)
		}
	}
	if r.hasEnded {
		return r.err
	}
	return nil
}
