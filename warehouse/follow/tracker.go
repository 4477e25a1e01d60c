package follow

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"freshet/exec"
	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// tracker is where a feed stands in its tables, and all that keeps the changes after that readable.
// It belongs to one goroutine at a time.
type tracker struct {
	site   *Site
	tables []*catalogpb.Table
	ids    []uint64
	polls  map[uint64]Poll
	polled map[uint64]*polled

	at  *tslsm.Snapshot
	now time.Time
	// expired says that rows have expired on the way here.
	expired bool
	watcher *tslsm.Watcher
	// holder is nil unless a table is looked up.
	holder *tslsm.Holder
}

// newTracker takes over a snapshot. Of the tables, those in polls are not stored.
func newTracker(site *Site, tables []*catalogpb.Table, polls map[uint64]Poll, at *tslsm.Snapshot, now time.Time) *tracker {
	t := &tracker{site: site, polls: polls, polled: map[uint64]*polled{}, at: at, now: now}
	for _, def := range tables {
		if polls[def.Id] != nil {
			t.polled[def.Id] = newPolled(def)
		} else {
			t.tables, t.ids = append(t.tables, def), append(t.ids, def.Id)
		}
	}
	// No table has the id 0, which keeps a query of none from being woken by all.
	t.watcher = site.Store.Watch(append(slices.Clip(site.Results.Sources(t.ids...)), 0)...)
	return t
}

// holdVersions keeps every version of the tables from now on, and moves a feed that has not
// started to a commit where that holds.
func (t *tracker) holdVersions(ctx context.Context) error {
	t.holder = t.site.Store.NewHolder()
	for _, id := range t.ids {
		t.holder.HoldFromNow(id)
	}
	at, err := t.frontier(ctx)
	if err != nil {
		return err
	}
	t.at.Release()
	t.at = at
	return nil
}

// fork returns another tracker at the same place, of stored tables of which none is looked up.
func (t *tracker) fork() *tracker { return newTracker(t.site, t.tables, nil, t.at.Clone(), t.now) }

func (t *tracker) close() {
	t.watcher.Close()
	t.at.Release()
	if t.holder != nil {
		t.holder.Release()
	}
}

// frontier pins the newest commit, unless the plan no longer holds there.
func (t *tracker) frontier(ctx context.Context) (*tslsm.Snapshot, error) {
	to, err := t.site.Results.Frontier(ctx, t.ids...)
	catalog := t.site.Store.Catalog()
	if err == nil {
		catalog = to.Catalog()
	}
	for _, def := range t.tables {
		if broken := stillServes(def, catalog.Table(def.Id)); broken != nil {
			if err == nil {
				to.Release()
			}
			return nil, broken
		}
	}
	return to, err
}

// stillServes fails unless a plan made for a table's old definition holds under its new one, as it
// does when options have changed or indexes were added.
func stillServes(old, now *catalogpb.Table) error {
	if now == old {
		return nil
	}
	if now == nil {
		return sqlerr.New(sqlerr.UndefinedTable, "the subscription has ended because %q was dropped", old.Name)
	}
	parts := func(def *catalogpb.Table) *catalogpb.Table {
		return &catalogpb.Table{Schema: def.Schema, Name: def.Name, Columns: def.Columns, Indexes: def.Indexes[:min(len(def.Indexes), len(old.Indexes))]}
	}
	if !proto.Equal(parts(old), parts(now)) {
		return sqlerr.New(sqlerr.ConcurrentChange, "the subscription has ended because %q was altered", old.Name).WithHint("subscribe again")
	}
	return nil
}

// start builds a feed's state where the tracker stands. opened may be nil.
func (t *tracker) start(ctx context.Context, feed *exec.Feed, opened []int64, emit Emit) error {
	if err := t.poll(ctx); err != nil {
		return err
	}
	moment := t.withPolled(MomentOf(t.ids, t.at, t.at, t.now))
	moment.Opened = opened
	return feed.Start(ctx, moment, emit)
}

func (t *tracker) poll(ctx context.Context) error {
	for id, poll := range t.polls {
		rows, err := poll(ctx)
		if err != nil {
			return err
		}
		t.polled[id] = t.polled[id].next(rows)
	}
	return nil
}

// withPolled adds the system tables to a moment, and counts their changes as told.
func (t *tracker) withPolled(moment exec.Moment) exec.Moment {
	for id, table := range t.polled {
		moment.Tables[id], t.polled[id] = table.input(), table.settled()
	}
	return moment
}

// trackedFeed is a feed whose moments pass through a tracker.
type trackedFeed struct {
	Stepper
	tracker *tracker
}

func (f trackedFeed) Step(ctx context.Context, to exec.Moment, emit Emit) error {
	for _, input := range to.Tables {
		f.tracker.expired = f.tracker.expired || input.Expired
	}
	return f.Stepper.Step(ctx, f.tracker.withPolled(to), emit)
}

// advance steps a feed to the newest commit. On a tick it does so with no commit too, since the
// time and the system tables move by themselves.
func (t *tracker) advance(ctx context.Context, feed Stepper, tick bool, emit Emit) error {
	to, err := t.frontier(ctx)
	if err != nil {
		return err
	}
	defer to.Release()
	if tick {
		if err := t.poll(ctx); err != nil {
			return err
		}
	}
	return t.moveTo(ctx, feed, to, time.Now(), tick, emit)
}

// moveTo leaves the tracker where it was if it fails.
func (t *tracker) moveTo(ctx context.Context, feed Stepper, to *tslsm.Snapshot, now time.Time, tick bool, emit Emit) error {
	var stops []uint64
	for _, expiring := range t.watcher.BeforeExpiries(to.Newest()) {
		defer expiring.Release()
		stops = append(stops, expiring.Seq())
	}
	if tick || slices.ContainsFunc(t.ids, func(id uint64) bool { return to.Changed(id, t.at.SeqOf(id)) }) {
		if err := Walk(ctx, trackedFeed{feed, t}, t.ids, t.at, to, now, emit, stops...); err != nil {
			return err
		}
		t.now = now
	}
	t.at.Release()
	if t.at = to.Clone(); t.holder != nil {
		for _, id := range t.ids {
			t.holder.HoldSince(id, t.at.SeqOf(id))
		}
	}
	return nil
}
