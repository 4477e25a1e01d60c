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

// pieceBytes bounds the copy that an idle cursor keeps outside the memory budget.
const pieceBytes = 256 << 10

// pausedRows is a result that is read a few rows at a time. A goroutine streams it, and waits
// after each batch until the next is asked for. It hands over copies, so that a statement that is
// ended meanwhile lets go of all that it holds, whether or not the client ever comes back.
type pausedRows struct {
	result *warehouse.Result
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
	r := &pausedRows{result: result, stop: stop, batches: make(chan *vector.Batch), resume: make(chan struct{}, 1)}
	go func() {
		defer close(r.batches)
		r.err = result.Stream(ctx, r.handOver)
	}()
	return r
}

func (r *pausedRows) handOver(batch *vector.Batch) error {
	running := r.result.Running()
	for from := 0; from < batch.Len && running.Err() == nil; {
		piece := copyPiece(batch, from)
		select {
		case r.batches <- piece:
			from += piece.Len
		case <-running.Done():
		}
		select {
		case <-r.resume:
		case <-running.Done():
		}
	}
	return context.Cause(running)
}

// copyPiece copies as many of a batch's next rows as fit in pieceBytes, or else one.
func copyPiece(batch *vector.Batch, from int) *vector.Batch {
	to, _ := vector.Fit(batch.Cols, from, batch.Len, pieceBytes)
	piece := new(vector.Batch)
	piece.AppendRange(batch.Cols, from, to)
	return piece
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
	for !r.hasEnded {
		r.hasEnded = <-r.batches == nil
	}
	r.batch = nil
}

func (r *pausedRows) fail(err error) {
	r.close()
	r.err = err
}

// endsStep reports whether a push query's batch brings the client up to a commit.
func endsStep(batch *vector.Batch) bool { return !batch.Cols[len(batch.Cols)-1].IsNull(batch.Len - 1) }

// take sends up to limit rows. If it may stop short, it waits for a push query's first, and then
// sends only what has come.
func (c *conn) take(r *pausedRows, limit int64, mayStopShort bool, send rowSender) (taken int64, err error) {
	if r.batch != nil && r.result.Running().Err() != nil {
		// The rows in hand do not outlive their statement, whose right to them may have ended.
		r.fail(context.Cause(r.result.Running()))
	}
	start := r.position
	err = c.watching(func() error { return c.takeUntil(r, start+min(limit, allRows-start), mayStopShort, send) })
	if err != nil && r.position > start {
		// A client drops the rows that come with an error, so going on would leave a gap.
		r.fail(err)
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
		case !r.result.Endless:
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
		isCurrent = isCurrent || r.result.Endless && r.batch != nil && endsStep(r.batch)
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
