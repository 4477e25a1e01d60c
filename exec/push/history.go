package push

import (
	"fmt"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// history is the changes to a looked-up relation since its flow began. Each is a row of the
// relation, then its sign, which is 1 if it was added and -1 if removed, and then its stamp.
//
// The stamp has, for each input of the events, the last _seq that had been seen before the change.
// One number would not do, since a step reads each stored result at a commit of its own. With several
// inputs the stamp goes on with the sum of those and their highest. With one, its number is both.
//
// The changes of the step under way are apart. Earlier ones are in memory until a checkpoint moves
// them to the shelf. A flow with no shelves forgets the oldest instead.
type history struct {
	flow     *Flow
	relation op.Operator
	// inputs has a table for each.
	inputs []uint64
	types  []types.Type
	// These are columns. The sum is the version, which grows with each step that has seen more.
	// The highest is the reach: no event with a higher _seq came before the change.
	sign, version, reach int
	seen                 []int
	// newest is the highest reach, or 0. The changes up to the reach forgotten are gone.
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

func (f *Flow) newHistory(relation op.Operator, inputs []uint64) *history {
	sign := len(relation.Types())
	h := &history{flow: f, relation: relation, inputs: inputs, sign: sign, seen: span(sign+1, sign+1+len(inputs)), version: sign + 1, reach: sign + 1}
	if len(inputs) > 1 {
		h.version, h.reach = sign+len(inputs)+1, sign+len(inputs)+2
	}
	h.types = slices.Concat(relation.Types(), slices.Repeat([]types.Type{types.Int64}, h.reach+1-sign))
	if f.spec.Shelves != nil {
		columns := []string{"change"}
		for column := range h.types {
			columns = append(columns, fmt.Sprintf("column%d", column))
		}
		h.shelf = f.newShelf(Shelf{
			Name: fmt.Sprintf("lookup%d.frozen", len(f.histories)), Keys: 1, Frozen: true,
			Columns: columns, Types: append([]types.Type{types.Int64}, h.types...),
		})
	}
	f.histories = append(f.histories, h)
	return h
}

// open reads where the shelf ends.
func (h *history) open(ctx *op.Context) error {
	h.release()
	if h.held = newBuffer(ctx, h.types); h.shelf == nil {
		return nil
	}
	all, err := h.shelf.read()
	if err != nil {
		return err
	}
	_, shelved, err := extremes(ctx, uncounted(all), 0)
	if err != nil {
		return err
	}
	_, newest, err := extremes(ctx, uncounted(all), 1+h.reach)
	h.shelved, h.newest = max(h.shelved, shelved), max(h.newest, newest)
	return err
}

// begin starts a step.
func (h *history) begin(ctx *op.Context) (err error) {
	var version, reach int64
	stamp := make([]int64, len(h.types))
	for input, table := range h.inputs {
		after := int64(h.flow.moment.Tables[table].After)
		stamp[h.seen[input]], version, reach = after, version+after, max(reach, after)
	}
	stamp[h.version], stamp[h.reach] = version, reach
	signed := func(v view, sign int64) rows {
		changes := withConstant(inView(h.relation, v), sign)
		for _, value := range stamp[h.sign+1:] {
			changes = withConstant(changes, value)
		}
		return uncounted(changes)
	}
	if h.step, err = h.flow.gather(ctx, signed(removed, -1).plus(signed(added, 1))); !h.step.none() {
		h.newest = max(h.newest, reach)
	}
	return err
}

// unchanged is the version of the relation as it is, which no change has yet followed.
func (h *history) unchanged() int64 { return int64(len(h.inputs))*h.newest + 1 }

// since returns the changes that may have come after an event, given its highest _seq.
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
		later := h.held.Slice(first, h.held.Len)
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

// heldFrom returns the first row in memory that has some reach or a later one.
func (h *history) heldFrom(reach int64) int {
	first, _ := slices.BinarySearch(vector.Values[int64](h.held.Cols[h.reach])[:h.held.Len], reach)
	return first
}

// stored returns the shelf's rows whose reaches compare in some way with one.
func (h *history) stored(how compare.Op, reach int64) (op.Operator, error) {
	all, err := h.shelf.read()
	if err != nil {
		return nil, err
	}
	return comparing(op.Narrow(all, op.Wanted{Column: 1 + h.reach, Op: how, Values: vector.Of(types.Int64, reach)}), 1+h.reach, how, reach), nil
}

// finish follows the step's last read.
func (h *history) finish(ctx *op.Context) error {
	step, limit := h.step, ctx.Memory.Budget().Limit()/historyShare
	h.step = rows{}
	err := step.each(ctx, op.NeedAll(step.or(h.types)), func(b *op.Batch) error {
		if err := h.held.Append(b); err != nil {
			return err
		}
		switch size := h.held.Size(); {
		case size <= limit && !ctx.MustSpill(size):
		case h.shelf != nil:
			h.overflowed = true
			return h.shelve(ctx)
		case size > limit:
			h.forgotten = vector.Values[int64](h.held.Cols[h.reach])[h.held.Len/2]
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
			events = events.plus(uncounted(inView(op.NewRead(t, scan.Request{Columns: []uint32{catalogpb.SeqColumn}}, nil), kept)))
		}
	}
	oldest, _, err := extremes(ctx, events, 0)
	if err != nil {
		return err
	}
	useless, err := h.stored(compare.Less, oldest)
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
