package views

import (
	"context"
	"slices"
	"time"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/proto"

	"freshet/exec"
	"freshet/internal/calendar"
	"freshet/internal/compare"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// runner is a view's feed and the ways out of it. It is of no use after an error.
type runner struct {
	view    *view
	feed    *exec.Feed
	account *memory.Account
	result  *sink
	shelves *shelves
	// position is where the feed stands.
	position position

	// tx has the changes since the last commit.
	tx *tslsm.Tx
	// logged is the progress in the last commit, and receipt, unless nil, says that it may not be durable yet.
	logged  progress
	receipt *tslsm.Receipt
	// untrimmed says that a checkpoint has been logged, and the feed has yet to hear that it is durable.
	untrimmed bool
	// unsaved says that the feed has taken in changes since its checkpoint. The next is then due at checkpointAt.
	unsaved      bool
	checkpointAt time.Time
}

// A checkpoint bounds the work of recovery, and lets the inputs forget their old versions. One is
// made so seldom that checkpoints take a small part of the time.
const (
	shortestCheckpointPeriod = 10 * time.Second
	longestCheckpointPeriod  = 5 * time.Minute
	periodPerCheckpoint      = 50
	// tick is how often a feed that reads the clock is stepped.
	tick = time.Second
)

// plannedInput is a table with the definition that a stored plan was made for.
type plannedInput struct {
	scan.Source
	def *catalogpb.Table
}

func (p plannedInput) Table() *catalogpb.Table { return p.def }

// newFeed builds the feed of a view's stored plan, for inputs of the sizes that a snapshot has.
func (k *Keeper) newFeed(def *catalogpb.Table, snapshot *tslsm.Snapshot, shelves exec.Shelves, account *memory.Account) (feed *exec.Feed, err error) {
	derivation, plan, env := def.Derivation, new(pb.Plan), k.Env
	if err := proto.Unmarshal(derivation.Plan, plan); err != nil {
		return nil, err
	}
	if env.Zone, err = calendar.LoadSessionZone(derivation.View.Zone); err != nil {
		return nil, err
	}
	env.Now, env.Memory = time.Now(), account
	env.Source = func(schema, name string) (scan.Source, error) {
		input := derivation.Inputs[slices.IndexFunc(derivation.Inputs, func(t *catalogpb.Table) bool { return t.Schema == schema && t.Name == name })]
		if snapshot.Catalog().Table(input.Id) == nil {
			return nil, errDropped
		}
		return plannedInput{snapshot.Source(input.Id), input}, nil
	}
	return exec.NewFeed(plan, exec.FeedSpec{Key: keyOf(def), InWriteOrder: !derivation.Materialized, Shelves: shelves}, env)
}

// keyOf returns the places of a view's key among its columns.
func keyOf(def *catalogpb.Table) (places []int) {
	for _, id := range def.Key().GetColumns() {
		places = append(places, def.Position(id))
	}
	return places
}

// open gives the view a runner whose feed stands nowhere yet.
func (v *view) open(snapshot *tslsm.Snapshot) (r *runner, err error) {
	v.discardRunner()
	r = &runner{view: v, account: v.Budget.NewPriorityAccount(), tx: v.Store.Begin(), logged: v.durable}
	r.shelves, r.checkpointAt = &shelves{runner: r}, time.Now().Add(shortestCheckpointPeriod)
	if r.feed, err = v.newFeed(v.def, snapshot, r.shelves, r.account); err != nil {
		r.account.Close()
		return nil, err
	}
	v.runner, r.result = r, r.newSink(v.def, r.feed.Keyed())
	r.shelves.open(snapshot.Catalog().Shelves(v.id))
	r.skipExpired()
	return r, nil
}

func (r *runner) newSink(def *catalogpb.Table, keyed bool) *sink {
	s := newSink(def, keyed, r.shelves.committed)
	s.finder.memory = r.account
	return s
}

// skipExpired keeps a late row from bringing back a group that has expired from the view. Those who
// read the view have counted the group already.
func (r *runner) skipExpired() {
	def := r.view.def
	r.result.def, r.result.fresh = def, nil
	if before := r.logged.expiredBefore; before != 0 && def.RetentionMicros != nil && slices.Contains(def.Key().GetColumns(), def.TimeColumn) {
		r.result.fresh = &compare.Predicate{Op: compare.GreaterEqual, Operands: vector.Of(def.Column(def.TimeColumn).ValueType(), before)}
	}
}

func (r *runner) close() {
	defer r.account.Close()
	defer r.feed.Close()
	defer r.shelves.close()
	defer r.tx.Abort()
	// If the log fails, no commit follows this one.
	_ = r.await()
}

func (r *runner) emit(changes exec.Changes) error { return r.result.write(r.view.life, r.tx, changes) }

// commit logs what the feed has sent on its way to where it stands, with a checkpoint if one is
// asked for or wanted. With nothing to store, it leaves the position to a later commit.
func (r *runner) commit(checkpoint bool) error {
	ctx, started := r.view.life, time.Now()
	if err := r.shelves.Flush(ctx); err != nil {
		return err
	}
	sent, err := r.result.finish(ctx, r.tx)
	if err != nil {
		return err
	}
	// A replay is one step, in which events would not each meet the table of their own commit.
	neverBehind := len(r.feed.Shelves()) == 0 || r.view.def.Derivation.LooksUp
	checkpoint = checkpoint || sent && neverBehind || r.feed.WantsCheckpoint() || r.unsaved && !started.Before(r.checkpointAt)
	if !sent && !checkpoint {
		return nil
	}
	next := r.logged
	next.revision, next.output = r.view.def.Derivation.Revision, r.position
	if checkpoint {
		if err := r.shelves.into(ctx, r.tx, false, r.feed.Checkpoint); err != nil {
			return err
		}
		next.checkpoint = r.position
	}
	tx := r.tx
	r.tx = r.view.Store.Begin()
	if err := r.log(ctx, tx, next); err != nil || !checkpoint {
		return err
	}
	period := min(max(periodPerCheckpoint*time.Since(started), shortestCheckpointPeriod), longestCheckpointPeriod)
	r.unsaved, r.untrimmed, r.checkpointAt = false, true, time.Now().Add(period)
	return nil
}

// log commits a transaction, and does not wait for the disk.
func (r *runner) log(ctx context.Context, tx *tslsm.Tx, next progress) error {
	tx.SetOffsets(r.view.id, next.offsets())
	receipt, err := tx.Commit(ctx)
	if err == nil {
		r.logged, r.receipt = next, &receipt
		r.shelves.outdate()
	}
	return err
}

// await returns when the runner's commits are durable.
func (r *runner) await() error {
	if r.receipt == nil {
		return nil
	}
	if err := r.receipt.Wait(); err != nil {
		return err
	}
	r.view.durable, r.view.lastCommit, r.receipt = r.logged, r.receipt.Seq, nil
	return nil
}

// settle ends some work: its commits are durable, and it holds nothing that it does not need.
func (r *runner) settle() error {
	err := r.await()
	if err == nil && r.untrimmed {
		r.untrimmed, err = false, r.feed.Trim()
	}
	r.shelves.release()
	return err
}

// save makes a checkpoint, unless the last one is as good.
func (r *runner) save() error {
	if r.unsaved {
		if err := r.commit(true); err != nil {
			return err
		}
	}
	return r.settle()
}

// wakeAt is when the runner has work though nothing is written, or zero if never.
func (r *runner) wakeAt() time.Time {
	switch {
	case r.feed.Timed():
		return r.position.now.Add(tick)
	case r.unsaved:
		return r.checkpointAt
	}
	return time.Time{}
}
