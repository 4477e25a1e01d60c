package push

import (
	"fmt"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A group's row on a shelf has its keys, the time first, so that the groups of one period lie
// together. Then come the number of its rows, the number of measures that it knows, and the
// encoded fields of each measure.

func (s *shape) describe(name string, frozen bool) Shelf {
	shelf := Shelf{Name: name, Keys: len(s.keyTypes), Frozen: frozen}
	add := func(column string, t types.Type) {
		shelf.Columns, shelf.Types = append(shelf.Columns, column), append(shelf.Types, t)
	}
	for _, key := range s.storedKeys() {
		add(fmt.Sprintf("key%d", key), s.keyTypes[key])
	}
	add("rows", types.Int64)
	add("measures", types.Int32)
	for i, function := range s.functions {
		for j, t := range function.Fields {
			add(fmt.Sprintf("%s%d_%d", function.Name, i, j), t)
		}
	}
	return shelf
}

// storedKeys lists the keys as a shelf has them.
func (s *shape) storedKeys() []int {
	keys := span(0, len(s.keyTypes))
	if s.time == NoTime {
		return keys
	}
	return slices.Insert(slices.Delete(keys, s.time, s.time+1), 0, s.time)
}

// keyPlaces lists the column of a shelf that has each key.
func (s *shape) keyPlaces() (places []int) {
	stored := s.storedKeys()
	for key := range s.keyTypes {
		places = append(places, slices.Index(stored, key))
	}
	return places
}

// shelve writes the dirty groups.
func (t *tally) shelve(ctx *op.Context) error {
	var lists [Delete + 1][]uint32
	for i := range t.entries {
		switch e := &t.entries[i]; {
		case e.marks&dirty == 0:
		case e.rows != 0 || t.shelf.Frozen:
			lists[Upsert], e.marks = append(lists[Upsert], uint32(i)), e.marks&^dirty|shelved
		case e.marks&shelved != 0:
			lists[Delete], e.marks = append(lists[Delete], uint32(i)), e.marks&^(dirty|shelved)
		default:
			e.marks &^= dirty
		}
	}
	out := vector.NewBatch(t.shelf.Types)
	for change, ids := range lists {
		for some := range slices.Chunk(ids, ctx.BatchRows) {
			t.encode(out, some)
			if err := t.shelf.write(ctx, out, Op(change)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tally) encode(out *vector.Batch, ids []uint32) {
	out.Reset()
	out.Len = len(ids)
	for i, key := range t.storedKeys() {
		out.Cols[i].AppendRows(t.keys.Keys()[key], ids)
	}
	rest := out.Cols[len(t.keyTypes):]
	counts, known := vector.Extend[int64](rest[0], len(ids)), vector.Extend[int32](rest[1], len(ids))
	for i, id := range ids {
		counts[i], known[i] = t.entries[id].rows, int32(len(t.functions))-int32(t.entries[id].unknown)
	}
	rest = rest[2:]
	for i, function := range t.functions {
		t.states[i].Encode(rest[:len(function.Fields)], ids)
		rest = rest[len(function.Fields):]
	}
}

// absorb adds each of a shelf's rows to its group.
func (t *tally) absorb(b *op.Batch, ids []uint32) error {
	rest := b.Cols[len(t.keyTypes):]
	counts, known := compare.Ordinals(nil, rest[0], b.Sel, 0), compare.Ordinals(nil, rest[1], b.Sel, 0)
	for i, id := range ids {
		e := &t.entries[id]
		e.rows, e.unknown = e.rows+counts[i], max(e.unknown, uint16(len(t.functions)-int(known[i])))
		t.someUnknown = t.someUnknown || e.unknown > 0
	}
	rest = rest[2:]
	var sel, groups []uint32
	for measure, function := range t.functions {
		sel, groups = sel[:0], groups[:0]
		for i, id := range ids {
			if int(known[i]) > measure {
				sel, groups = append(sel, uint32(b.Row(i))), append(groups, id)
			}
		}
		fields := vector.NewBatch(function.Fields).Cols
		for i, field := range fields {
			field.AppendRows(rest[i], sel)
		}
		if rest = rest[len(fields):]; len(groups) > 0 {
			if err := t.states[measure].Absorb(groups, fields); err != nil {
				return err
			}
		}
	}
	return nil
}

// absorbFrom adds to the listed groups what a shelf has for them, and gives those some marks.
func (t *tally) absorbFrom(ctx *op.Context, from *shelf, ids []uint32, found marks) error {
	all, err := from.read()
	if err != nil {
		return err
	}
	places := t.keyPlaces()
	near := uncounted(narrowed(all, wishesFor(t.keys.Keys(), ids, places)))
	return t.eachOf(ctx, near, op.NeedAll(near), places, ids, func(b *op.Batch, groups []uint32) error {
		t.mark(groups, found)
		return t.absorb(b, groups)
	})
}

// eachOf gives consume those of some rows that belong to the listed groups, which ascend.
func (t *tally) eachOf(ctx *op.Context, some rows, need op.Need, keys []int, ids []uint32, consume func(*op.Batch, []uint32) error) error {
	var found, sel []uint32
	var wanted op.Batch
	// Groups that are listed together are mostly new ones, which follow each other.
	first, last := ids[0], ids[len(ids)-1]
	listed := func(id uint32) bool {
		if id < first || id > last || int(last-first) < len(ids) {
			return id >= first && id <= last
		}
		_, ok := slices.BinarySearch(ids, id)
		return ok
	}
	return some.each(ctx, need, func(b *op.Batch) error {
		found, sel = t.find(b, keys, found), sel[:0]
		for i, id := range found {
			if listed(id) {
				found[len(sel)], sel = id, append(sel, uint32(b.Row(i)))
			}
		}
		if len(sel) == 0 {
			return nil
		}
		return consume(wanted.Narrow(b, sel), found[:len(sel)])
	})
}

// findHorizon reads from the shelf whether there are cold groups, and how late they go.
func (t *tally) findHorizon(ctx *op.Context) error {
	all, err := t.shelf.read()
	if err != nil {
		return err
	}
	if t.cold = all.Stored().Source.Estimate().Rows > 0; !t.cold || t.time == NoTime {
		return nil
	}
	_, newest, err := extremes(ctx, uncounted(all), 0)
	t.horizon = max(t.horizon, newest)
	return err
}
