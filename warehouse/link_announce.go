package warehouse

import (
	"context"

	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// announcedKey names a sink's counter that is Used from just before a step's commit at the other
// side until the step is recorded here. It counts from the recorded cursor, so it moves with that.
func announcedKey(sink *catalogpb.Object) string { return sink.Key() + " announced" }

// Announce makes it durable that the other side may be about to commit a cursor, or with 0 that it
// has not. A receiver that always does so can tell its own last step from one of a copy of this store.
func (o *Outflow) Announce(ctx context.Context, cursor int64) error {
	var announced tslsm.Counter
	if cursor != 0 {
		announced = tslsm.Counter{Value: cursor - o.w.counter(o.sink.Key()).Value, Used: true}
	}
	return o.w.work(ctx, func(ctx context.Context) error {
		if err := o.checkUnaltered(); err != nil {
			return err
		}
		if err := o.setAnnounced(announced); err != nil {
			return errLinkAltered
		}
		return commitAndWait(context.WithoutCancel(ctx), o.w.store.Begin())
	})
}

func (o *Outflow) setAnnounced(to tslsm.Counter) error {
	return o.w.store.Count(announcedKey(o.sink), func(counter *tslsm.Counter) error {
		*counter = to
		return nil
	})
}

// Announced is the cursor of a step that was announced and never recorded, or 0.
func (o *Outflow) Announced() int64 {
	if announced := o.w.counter(announcedKey(o.sink)); announced.Used {
		return o.w.counter(o.sink.Key()).Value + announced.Value
	}
	return 0
}
