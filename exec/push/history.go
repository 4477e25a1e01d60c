package push

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// history is the changes to a looked-up relation since its flow began. Each is a row of the
// relation, then its version, then its sign: 1 if it was added and -1 if removed. The version is
// the last _seq that an event can have which arrived before the change.
//
// The changes of the step under way are apart. Earlier ones are in memory until a checkpoint moves
// them to the shelf. A flow with no shelves forgets the oldest instead.
type history struct {
	flow     *Flow
	relation op.Operator
	types    []types.Type
	// version is the column of that name.
	version int
	// newest is the highest version, or 0. Those up to forgotten are gone.
	newest, forgotten int64

	step rows
	held *op.Buffer
	// shelf has a number before each change, and shelved is the last that was given.
	shelf   *shelf
	shelved int64
	// overflowed says that the shelf has been written since the last checkpoint.
	overflowed bool
	// settled is the size of the shelf when it was last pruned.
	settled int64
}

// historyShare is the part of the memory budget that a history may take.
const historyShare = 64

func (f *Flow) newHistory(relation op.Operator) *history {
	h := &history{flow: f, relation: relation, types: append(slices.Clip(relation.Types()), types.Int64, types.Int64), version: len(relation.Types())}
	if f.spec.Shelves != nil {
		columns := []string{"change"}
		for column := range h.version {
			columns = append(columns, fmt.Sprintf("column%d", column))
		}
		h.shelf = f.newShelf(Shelf{
			Name: fmt.Sprintf("lookup%d.frozen", len(f.histories)), Keys: 1, Frozen: true,
			Columns: append(columns, "version", "sign"), Types: append([]types.Type{types.Int64}, h.types...),
		})
	}
	f.histories = append(f.histories, h)
	return h
}

// arrivals returns the lowest and the highest _seq after which the step's events begin. They differ
// only if some come from a stored result.
func (f *Flow) arrivals() (earliest, latest int64) {
	earliest = math.MaxInt64
	for _, t := range f.tables {
		if after := int64(f.moment.Tables[t.def.Id].After); !t.lookedUp {
			earliest, latest = min(earliest, after), max(latest, after)
		}
	}
	return earliest, latest
}

// open reads where the shelf ends.
func (h *history) open(ctx *op.Context) error {
	h.release()
	if h.held = op.NewBuffer(ctx, h.types, slices.Repeat([]bool{true}, len(h.types))); h.shelf == nil {
		return nil
	}
	all, err := h.shelf.read()
	if err != nil {
		return err
	}
	return op.Emit(ctx, pick(all, []int{0, 1 + h.version}), func(b *vector.Batch) error {
		h.shelved = max(h.shelved, slices.Max(compare.Ordinals(nil, b.Cols[0], nil, 0)[:b.Len]))
		h.newest = max(h.newest, slices.Max(compare.Ordinals(nil, b.Cols[1], nil, 0)[:b.Len]))
		return nil
	})
}

// begin starts a step.
func (h *history) begin(ctx *op.Context) (err error) {
	_, version := h.flow.arrivals()
	signed := func(v view, sign int64) rows {
		return uncounted(withConstant(withConstant(inView(h.relation, v), version), sign))
	}
	if h.step, err = h.flow.gather(ctx, signed(removed, -1).plus(signed(added, 1))); !h.step.none() {
		h.newest = max(h.newest, version)
	}
	return err
}

// unchanged is the version of the relation as it is, which no change has yet followed.
func (h *history) unchanged() int64 { return h.newest + 1 }

// having returns those of some changes that have a sign.
func (h *history) having(changes op.Operator, sign int64) op.Operator {
	return comparing(changes, h.version+1, compare.Equal, sign)
}

// since returns the changes that came after an event.
func (h *history) since(ctx *op.Context, arrival int64) (rows, error) {
	if arrival > h.newest {
		return rows{}, nil
	}
	if arrival <= h.forgotten {
		return rows{}, sqlerr.New(sqlerr.LimitExceeded, "a looked-up table has changed too often for the subscription to remember what an old event met, and that event is needed again").
			WithHint("store the result with CREATE STREAM ... AS, which forgets nothing, and subscribe to that")
	}
	all := h.step
	if first := h.heldFrom(arrival); first < h.held.Len {
		later := &vector.Batch{Len: h.held.Len - first}
		for _, col := range h.held.Cols {
			later.Cols = append(later.Cols, new(col.Slice(first, h.held.Len)))
		}
		h.flow.work.Add(int64(later.Len))
		all = all.plus(uncounted(op.NewValues(later)))
	}
	if h.shelved > 0 {
		stored, err := h.stored(compare.GreaterEqual, arrival)
		if err != nil {
			return rows{}, err
		}
		all = all.plus(uncounted(pick(stored, span(1, 1+len(h.types)))))
	}
	return all, ctx.Interrupted()
}

// heldFrom returns the first row in memory that has some version or a later one.
func (h *history) heldFrom(version int64) int {
	versions := vector.Values[int64](h.held.Cols[h.version])
	return sort.Search(h.held.Len, func(row int) bool { return versions[row] >= version })
}

// stored returns the shelf's rows whose versions compare in some way with one.
func (h *history) stored(how compare.Op, version int64) (op.Operator, error) {
	all, err := h.shelf.read()
	if err != nil {
		return nil, err
	}
	return comparing(op.Narrow(all, op.Wanted{Column: 1 + h.version, Op: how, Values: vector.Of(types.Int64, version)}), 1+h.version, how, version), nil
}

// finish follows the step's last read.
func (h *history) finish(ctx *op.Context) error {
	step := h.step
	h.step = rows{}
	err := step.each(ctx, op.NeedAll(step.or(h.types)), func(b *op.Batch) error {
		if err := h.held.Append(b); err != nil {
			return err
		}
		switch size := h.held.Size(); {
		case size <= ctx.Memory.Budget().Limit()/historyShare && !ctx.MustSpill(size):
		case h.shelf != nil:
			h.overflowed = true
			return h.shelve(ctx)
		case size > ctx.Memory.Budget().Limit()/historyShare:
			h.forgotten = vector.Values[int64](h.held.Cols[h.version])[h.held.Len/2]
			h.held.Keep(vector.Iota(nil, h.heldFrom(h.forgotten+1), h.held.Len))
		}
		return nil
	})
	if err != nil || h.flow.freezing == nil {
		return err
	}
	if err := h.prune(ctx); err != nil {
		return err
	}
	return h.shelve(ctx)
}

// shelve moves the changes in memory to the shelf.
func (h *history) shelve(ctx *op.Context) error {
	numbers := vector.New(types.Int64)
	for range h.held.Len {
		h.shelved++
		vector.Append(numbers, h.shelved)
	}
	defer h.held.Discard()
	return h.shelf.write(ctx, &vector.Batch{Len: h.held.Len, Cols: append([]*vector.Vector{numbers}, h.held.Cols...)}, Upsert)
}

// eventsPerChange is how many stored events may be read, for each change on a shelf, to prune it.
const eventsPerChange = 64

// prune deletes the changes that came before every event that outlasts an expiry.
func (h *history) prune(ctx *op.Context) error {
	all, err := h.shelf.read()
	if err != nil {
		return err
	}
	size := all.Stored().Source.Estimate().Rows
	if size <= 2*h.settled || size*eventsPerChange < h.flow.storedRows() {
		return nil
	}
	var events rows
	for _, t := range h.flow.tables {
		if !t.lookedUp {
			events = events.plus(uncounted(inView(op.NewRead(t, scan.Request{Columns: []uint32{catalogpb.SeqColumn}}, func(scan.Counters) {}), kept)))
		}
	}
	oldest, _, err := extremes(ctx, events, 0)
	if err != nil {
		return err
	}
	// An event may have been written that the flow has yet to see.
	earliest, _ := h.flow.arrivals()
	useless, err := h.stored(compare.Less, min(oldest, earliest+1))
	if err != nil {
		return err
	}
	h.settled = size
	return op.Emit(ctx, useless, func(b *vector.Batch) error {
		h.settled -= int64(b.Len)
		return h.shelf.write(ctx, b, Delete)
	})
}

func (h *history) release() {
	if h.held != nil {
		h.held.Release()
	}
}
