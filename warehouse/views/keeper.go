// Package views keeps stored results current: materialized views and derived streams, here both
// called views.
//
// A view is an ordinary table that only this package writes. Each step runs the view's feed from
// one reading of its inputs to the next, and commits the changes together with the position that
// they reach. The feed's own state goes to hidden tables, the shelves, at checkpoints, which are
// rarer than steps; recovery replays the input between the two without writing.
//
// Steps happen in rounds, which bring some views and all that they read to one commit. Whoever
// touches a view's feed or writes its tables holds the view's turn. Turns are taken by descending
// id, so that a view is taken before those it reads. A Keeper is safe for concurrent use.
package views

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"freshet/exec"
	"freshet/internal/memory"
	"freshet/tslsm"
)

// Options are what a keeper works with.
type Options struct {
	Store  *tslsm.Store
	Budget *memory.Budget
	// Env is what every feed's surroundings have in common.
	Env exec.Env
}

// Keeper runs the views of one store.
type Keeper struct {
	Options
	life    context.Context
	running sync.WaitGroup
	roster  atomic.Pointer[roster]
	// braking counts the views that are holding writers back.
	braking atomic.Int32
	// enrolling keeps a new view from starting while an expiry that has not counted on it commits.
	enrolling sync.RWMutex

	// mu guards waiting, and orders changes of the roster.
	mu sync.Mutex
	// waiting has the rounds that can still be joined, by their members.
	waiting map[string]*round
}

// roster is the views of one catalog. It never changes.
type roster struct {
	version uint64
	byID    map[uint64]*view
}

// Open starts the views, which run until life ends. It must come before the store's upkeep
// starts, which would otherwise be free to forget changes that they have yet to see.
func Open(life context.Context, options Options) *Keeper {
	k := &Keeper{Options: options, life: life, waiting: map[string]*round{}}
	k.enroll()
	return k
}

// Wait returns when the views have stopped. No other call may be under way or come later.
func (k *Keeper) Wait() { k.running.Wait() }

// Follow starts the views that the catalog has gained, and stops those that it has lost.
func (k *Keeper) Follow() { k.views() }

func (k *Keeper) views() *roster {
	if known := k.roster.Load(); known.version == k.Store.Catalog().Version() {
		return known
	}
	return k.enroll()
}

func (k *Keeper) enroll() *roster {
	k.mu.Lock()
	defer k.mu.Unlock()
	snapshot := k.Store.Snapshot()
	defer snapshot.Release()
	catalog := snapshot.Catalog()
	old, next := cmp.Or(k.roster.Load(), new(roster)), &roster{version: catalog.Version(), byID: map[uint64]*view{}}
	var ids []uint64
	for _, def := range catalog.Tables() {
		if def.Derivation != nil {
			ids = append(ids, def.Id)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		v := old.byID[id]
		if v == nil {
			v = k.newView(snapshot, id, next)
			k.running.Go(v.run)
		}
		next.byID[id] = v
	}
	for id, v := range old.byID {
		if next.byID[id] == nil {
			v.end(errDropped)
		}
	}
	k.roster.Store(next)
	return next
}

// lineage returns the views among some tables and all the views that they read, by ascending id.
// A view is younger than its inputs, so it comes after them.
func (r *roster) lineage(ids ...uint64) (members []*view) {
	for _, id := range ids {
		if v := r.byID[id]; v != nil {
			members = append(members, v.lineage...)
		}
	}
	slices.SortFunc(members, func(a, b *view) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(members)
}

// readers returns the ids of the views that read a table directly, in order.
func (r *roster) readers(table uint64) []uint64 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.byID)), func(id uint64) bool { return !slices.Contains(r.byID[id].inputs, table) })
}

// Sources returns some tables and all that feed them, however indirectly.
func (k *Keeper) Sources(ids ...uint64) []uint64 {
	sources := slices.Clone(ids)
	for _, v := range k.views().lineage(ids...) {
		sources = append(sources, v.inputs...)
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}
