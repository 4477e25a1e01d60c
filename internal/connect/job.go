package connect

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
	"freshet/warehouse"
)

// cleanUpFor is how long the clean-up after a dropped link is tried for.
const cleanUpFor = 7 * 24 * time.Hour

// job is the goroutine of one record of a link. A changed record gets a new job.
type job struct {
	*status
	warehouse *warehouse.Warehouse
	record    *catalogpb.Object
	connector *Connector
	link      Link
	stop      context.CancelFunc
	// tried is closed after the first attempt, and done at the end.
	tried, done chan struct{}
}

// startJob lets the link's previous job, if any, end first.
func (r *Runner) startJob(record *catalogpb.Object, previous *job) *job {
	ctx, stop := context.WithCancel(context.Background())
	j := &job{warehouse: r.warehouse, record: record, stop: stop, tried: make(chan struct{}), done: make(chan struct{})}
	j.status = &status{label: record.Name, scrubber: strings.NewReplacer(), now: warehouse.LinkStatus{State: starting}}
	var err error
	if j.connector, err = r.connectorOf(record.GetLink()); err == nil {
		j.link, j.scrubber = r.linkOf(record, j.connector), j.connector.scrubber(record.GetLink().Options)
		j.label = j.link.Name
	}
	go func() {
		tried := sync.OnceFunc(func() { close(j.tried) })
		defer close(j.done)
		defer tried()
		if previous != nil {
			<-previous.done
		}
		if err != nil {
			j.Report(err)
		} else if !record.GetLink().Paused {
			j.run(ctx, tried)
		}
	}()
	return j
}

var errReturned = errors.New("the connector has stopped")

func (j *job) run(ctx context.Context, tried func()) {
	var backoff Backoff
	for ctx.Err() == nil {
		started := time.Now()
		err := j.attempt(ctx)
		if j.progressed.Swap(false) || time.Since(started) > longestPause {
			backoff = Backoff{}
		}
		switch {
		case ctx.Err() != nil, j.concludes(ctx, err):
			return
		case sqlerr.CodeOf(err) != sqlerr.ConcurrentChange:
			j.Report(err)
		}
		tried()
		_ = backoff.Wait(ctx, 0) // The loop ends with the context.
	}
}

// concludes records an outcome after which there is nothing to try again, and reports whether it has.
func (j *job) concludes(ctx context.Context, outcome error) bool {
	link := j.record.GetLink()
	switch {
	case link.IsDropped() && (outcome == nil || IsFatal(outcome) || time.Since(time.UnixMicro(link.DroppedMicros)) > cleanUpFor):
		if outcome != nil {
			slog.Error("what a dropped link has left at the other side must be removed by hand", "link", j.label, "error", j.scrub(outcome))
		}
		return j.warehouse.ForgetLink(ctx, j.record) == nil
	case IsFatal(outcome):
		slog.Error("paused until it is resumed", "link", j.label, "error", j.scrub(outcome))
		return j.warehouse.PauseLink(ctx, j.record, j.scrub(outcome)) == nil
	}
	return false
}

// attempt returns nil only for a clean-up that is done.
func (j *job) attempt(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	switch j.record.Kind() {
	case catalogpb.DroppedLinkKind:
		return j.connector.Drop(ctx, j.link)
	case catalogpb.SinkKind:
		err = j.write(ctx)
	default:
		err = j.feed(ctx)
	}
	if err == nil {
		return errReturned
	}
	return err
}

func (j *job) feed(ctx context.Context) error {
	target, err := j.warehouse.OpenSource(ctx, j.record)
	if err != nil {
		return err
	}
	source := &Source{Link: j.link, status: j.status, target: target}
	source.Table = warehouse.LinkTableOf(target.Table())
	return j.connector.Read(ctx, source)
}

func (j *job) write(ctx context.Context) error {
	outflow, err := j.warehouse.OpenSink(j.record)
	if err != nil {
		return err
	}
	outflow.Partial, outflow.Stepped = j.connector.AtLeastOnce, func(rows int64) {
		if j.Report(nil); rows > 0 {
			j.progressed.Store(true)
		}
	}
	sink := &Sink{Link: j.link, status: j.status, outflow: outflow}
	sink.Table = warehouse.LinkTableOf(outflow.Table())
	return j.connector.Write(ctx, sink)
}
