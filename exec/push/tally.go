package push

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// shape is the keys and measures of a GROUP BY.
type shape struct {
	keyTypes  []types.Type
	functions []*aggregate.Function
	// time is the key by which groups grow cold, or NoTime.
	time int
}

// tally is those groups of a GROUP BY that are in memory. The others are cold.
type tally struct {
	*shape
	keys    *keymap.Map
	states  []*aggregate.States
	entries []entry
	held    op.Reservation

	// shelf has the cold groups. Without one they are computed again, if recomputable.
	shelf        *shelf
	recomputable bool
	// cold says that there may be cold groups. None has a time past horizon.
	cold    bool
	horizon int64
	// flushed says that the shelf has been written since the last checkpoint.
	flushed bool
	// someUnknown is false if every group knows all its measures.
	someUnknown bool
	// settled is the number of groups after the last trim, working of those that were then in lasting
	// use, and emptied of those that have lost all their rows since.
	settled, working, emptied int

	cols []*vector.Vector
}

// entry is what is known of a group besides its states.
type entry struct {
	rows int64
	// slot is 0, or one more than the group's place among those that the step has touched.
	slot uint32
	// unknown counts the last measures, which were added after some of the group's rows had expired.
	unknown uint16
	marks   marks
}

type marks uint8

const (
	// dirty groups differ from the shelf, and shelved ones have a row there.
	dirty marks = 1 << iota
	shelved
	// used groups have been touched since the last trim.
	used
	// A stale group has lost a row that its states cannot take back. A doubtful one has lost a row
	// that matters only if it was the best.
	stale
	doubtful
)

func newTally(ctx *op.Context, s *shape) *tally {
	t := &tally{shape: s, keys: keymap.New(s.keyTypes), held: ctx.Reserve(), horizon: dawn}
	for _, function := range s.functions {
		t.states = append(t.states, function.NewStates())
	}
	return t
}

func (t *tally) footprint() int64 {
	bytes := t.keys.Footprint() + 16*int64(cap(t.entries))
	for _, states := range t.states {
		bytes += states.Footprint()
	}
	return bytes
}

func (t *tally) charge() error { return t.held.Resize(t.footprint()) }

// crowded reports whether the groups must make room for others.
func (t *tally) crowded(ctx *op.Context) bool {
	return t.shelf != nil && len(t.keyTypes) > 0 && len(t.entries) >= ctx.BatchRows && ctx.MustSpill(t.footprint())
}

// insert returns the group of each row that counts, in out's memory, and adds the new ones.
func (t *tally) insert(b *op.Batch, keys []int, out []uint32) []uint32 {
	t.cols = vector.Pick(t.cols, b.Cols, keys)
	out = t.keys.Insert(t.cols, b.Len, b.Sel, out)
	t.grow()
	return out
}

func (t *tally) grow() {
	t.entries = append(t.entries, make([]entry, t.keys.Len()-len(t.entries))...)
	for _, states := range t.states {
		states.Grow(len(t.entries))
	}
}

// find is insert for a tally that must not grow.
func (t *tally) find(b *op.Batch, keys []int, out []uint32) []uint32 {
	t.cols = vector.Pick(t.cols, b.Cols, keys)
	return t.keys.Find(t.cols, b.Len, b.Sel, out)
}

// exists reports whether a group has a row in the result.
func (t *tally) exists(id uint32) bool { return t.entries[id].rows > 0 || len(t.keyTypes) == 0 }

func (t *tally) clear(ids []uint32) {
	for _, states := range t.states {
		states.Clear(ids)
	}
	for _, id := range ids {
		t.entries[id].rows, t.entries[id].unknown = 0, 0
	}
}

// timeOf is the time of a group, or dawn if it has none.
func (t *tally) timeOf(id uint32) int64 {
	if t.time == NoTime || t.keys.Keys()[t.time].IsNull(int(id)) {
		return dawn
	}
	return vector.Values[int64](t.keys.Keys()[t.time])[id]
}

// overgrown reports whether a trim is due. Only groups in lasting use put the next one off. If all that
// a trim kept did, windows that are written once would make each trim keep more than the last.
func (t *tally) overgrown(ctx *op.Context) bool {
	evicts := t.time != NoTime && (t.shelf != nil || t.recomputable)
	return evicts && len(t.entries) > t.settled+t.working+spare(ctx) || t.emptied > len(t.entries)/2+spare(ctx)/2
}

// survivors lists the groups that a trim would keep: those that have rows, and are of the newest
// time or have been used since the last trim. It counts those in lasting use: the newest, and those
// that were used after outliving a trim or after coming back.
func (t *tally) survivors() (ids []uint32, working int) {
	newest, canEvict := int64(dawn), t.shelf != nil || t.recomputable
	for id := range t.entries {
		newest = max(newest, t.timeOf(uint32(id)))
	}
	for i, e := range t.entries {
		id := uint32(i)
		time := t.timeOf(id)
		if !t.exists(id) || canEvict && e.marks&used == 0 && time != newest {
			continue
		}
		if ids = append(ids, id); i < t.settled || time == newest || time <= t.horizon {
			working++
		}
	}
	return ids, working
}

// age stands in for a trim that is due but would drop too few groups to be worth a checkpoint, or
// moving the rest.
func (t *tally) age(ctx *op.Context) {
	if !t.overgrown(ctx) {
		return
	}
	if staying, working := t.survivors(); 4*len(staying) > 3*len(t.entries) {
		t.startAge(working)
	}
}

func (t *tally) startAge(working int) {
	t.settled, t.working, t.emptied = len(t.entries), working, 0
	for i := range t.entries {
		t.entries[i].marks &^= used
	}
}

// trim keeps only the survivors, or if memory is short, none. It waits for a checkpoint.
func (t *tally) trim(ctx *op.Context) error {
	crowded := t.crowded(ctx)
	if !crowded && !t.overgrown(ctx) || t.shelf != nil && slices.ContainsFunc(t.entries, func(e entry) bool { return e.marks&dirty != 0 }) {
		return nil
	}
	var staying []uint32
	var working int
	if !crowded {
		staying, working = t.survivors()
	}
	t.keepOnly(staying)
	t.startAge(working)
	return t.charge()
}

// keepOnly leaves all but the listed groups cold, and renumbers those, which ascend. It moves one
// measure at a time, so that few are held twice.
func (t *tally) keepOnly(ids []uint32) {
	for i, rest := 0, ids; i < len(t.entries); i++ {
		if id := uint32(i); len(rest) > 0 && rest[0] == id {
			rest = rest[1:]
		} else if t.exists(id) {
			t.cold, t.horizon = true, max(t.horizon, t.timeOf(id))
		}
	}
	keys, entries := t.keys.Keys(), t.entries
	t.keys, t.entries = keymap.New(t.keyTypes), make([]entry, len(ids))
	vector.Gather(t.entries, entries, ids)
	var moved []uint32
	for some := range slices.Chunk(ids, vector.BatchRows) {
		moved = t.keys.Insert(keys, len(entries), some, moved)
	}
	moved = vector.Iota(moved, 0, len(ids))
	for i, function := range t.functions {
		states := function.NewStates()
		if states.Grow(len(ids)); len(ids) > 0 {
			states.Merge(moved, t.states[i], ids)
		}
		t.states[i] = states
	}
}
