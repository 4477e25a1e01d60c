package read

import (
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/tslsm/part"
)

// slotBuffers holds one slot's values for the batch being made.
type slotBuffers struct {
	// loaded is the values of all picked rows, or nil; it points at view or at all.
	loaded *vector.Vector
	view   vector.Vector
	all    gathered
	// kept is those of the rows that passed, if narrowed. It is nil until some row has not.
	kept     *gathered
	narrowed bool
	nulls    []bool
}

// load returns a slot's values in every picked row. One pick is not copied.
func (r *reader) load(slot int) (*vector.Vector, error) {
	b := &r.columns[slot]
	if b.loaded != nil {
		return b.loaded, nil
	}
	if slot == seriesSlot && len(r.runs) > 0 {
		b.loaded = seriesOf(&b.all.values, r.runs)
		return b.loaded, nil
	}
	if slot == seriesSlot && r.runless {
		b.loaded = r.pickedSeries(&b.all.values)
		return b.loaded, nil
	}
	b.all.reset(r.slots[slot].ValueType())
	picks := r.picks
	if len(picks) > 1 {
		copied, err := r.loadPlain(slot, &b.all.values)
		if picks = picks[copied:]; err != nil {
			return nil, err
		}
	}
	for _, pick := range picks {
		w, err := pick.at(slot, pick.lo)
		if err != nil {
			return nil, err
		}
		lo, hi := int(pick.lo-w.start), int(pick.hi-w.start)
		if len(r.picks) == 1 {
			b.view = w.values.Slice(lo, hi)
			b.loaded = &b.view
			return b.loaded, nil
		}
		b.all.addRange(w.values, lo, hi, r.picked)
	}
	b.loaded = b.all.vector()
	return b.loaded, nil
}

// loadPlain appends the leading picks that are flat, of a fixed width and free of NULLs, and returns
// their number. A merge picks a row or two at a time, so this is a loop with no call in it.
func (r *reader) loadPlain(slot int, dst *vector.Vector) (picks int, err error) {
	switch dst.Type.Width() {
	case 4:
		return loadPlain[uint32](r, slot, dst, 1)
	case 8, 16:
		return loadPlain[uint64](r, slot, dst, uint32(dst.Type.Width()/8))
	}
	return 0, nil
}

func loadPlain[T uint32 | uint64](r *reader, slot int, dst *vector.Vector, words uint32) (picks int, err error) {
	out, filled := vector.Extend[T](dst, r.picked), uint32(0)
	for ; picks < len(r.picks); picks++ {
		pick := &r.picks[picks]
		w, err := pick.at(slot, pick.lo)
		if err != nil {
			return 0, err
		}
		if !w.values.IsFlat() || len(w.values.Nulls) > 0 {
			break
		}
		values := vector.Values[T](w.values)[(pick.lo-w.start)*words : (pick.hi-w.start)*words]
		if len(values) > 8 {
			copy(out[filled:], values)
		} else {
			for i, value := range values {
				out[int(filled)+i] = value
			}
		}
		filled += uint32(len(values))
	}
	dst.Len = int(filled / words)
	dst.Data = dst.Data[:dst.Len*dst.Type.Width()]
	return picks, nil
}

// pickedSeries reads from the directories the series of every picked row.
func (r *reader) pickedSeries(dst *vector.Vector) *vector.Vector {
	dst.Reset(types.Int32)
	for _, pick := range r.picks {
		directory := pick.index.Series
		ids, entry := vector.Extend[uint32](dst, int(pick.hi-pick.lo)), directory.EntryOf(pick.lo)
		for i := range ids {
			if pick.lo+uint32(i) == directory.Ends[entry] {
				entry++
			}
			ids[i] = directory.IDs[entry]
		}
	}
	return dst
}

func seriesOf(dst *vector.Vector, runs []scan.Run) *vector.Vector {
	dst.Reset(types.Int32)
	ids, start := vector.Extend[uint32](dst, int(runs[len(runs)-1].End)), uint32(0)
	for _, run := range runs {
		fill(ids[start:run.End], run.Series)
		start = run.End
	}
	return dst
}

// fill doubles with copy, which moves a vector at a time where a loop would store one value.
func fill(ids []uint32, id uint32) {
	done := min(len(ids), 16)
	for i := range done {
		ids[i] = id
	}
	for ; done < len(ids); done *= 2 {
		copy(ids[done:], ids[:done])
	}
}

// keep returns a slot's values in the selected rows, and decodes no block that has none of them.
func (r *reader) keep(slot int, sel []uint32) (*vector.Vector, error) {
	b := &r.columns[slot]
	if b.narrowed {
		return b.kept.vector(), nil
	}
	if b.narrowed = true; b.kept == nil {
		b.kept = new(gathered)
	}
	if slot == seriesSlot && len(r.runs) > 0 {
		return seriesOf(&b.kept.values, r.runs), nil
	}
	if slot == seriesSlot && r.runless && b.loaded == nil {
		b.loaded = r.pickedSeries(&b.all.values)
	}
	b.kept.reset(r.slots[slot].ValueType())
	if b.loaded != nil {
		b.kept.addRows(b.loaded, sel, len(sel))
		return b.kept.vector(), nil
	}
	for _, list := range r.lists {
		w, err := list.at(slot, list.start)
		if err != nil {
			return nil, err
		}
		b.kept.addRows(w.values, list.rows, len(sel))
	}
	return b.kept.vector(), nil
}

// rowList is the selected rows of one pick, counted from the start of its window.
type rowList struct {
	*cursor
	start uint32
	rows  []uint32
}

// retain cuts the runs down to the selected rows, and lists those of each pick.
func (r *reader) retain(sel []uint32) {
	runs, done := r.runs[:0], 0
	for _, run := range r.runs {
		if n := gallop(done, len(sel), func(i int) bool { return sel[i] >= run.End }) - done; n > 0 {
			done += n
			runs = append(runs, scan.Run{Series: run.Series, End: uint32(done)})
		}
	}
	r.runs, r.rows, r.lists = runs, vector.Sized(r.rows, len(sel)), r.lists[:0]
	first, lo := uint32(0), 0
	for _, pick := range r.picks {
		start, end, hi := windowStart(pick.info, pick.lo), first+pick.hi-pick.lo, lo
		for ; hi < len(sel) && sel[hi] < end; hi++ {
			r.rows[hi] = sel[hi] - first + pick.lo - start
		}
		if hi > lo {
			r.lists = append(r.lists, rowList{pick.cursor, start, r.rows[lo:hi]})
		}
		first, lo = end, hi
	}
	for i := range r.columns {
		r.columns[i].narrowed = false
	}
}

// batch returns the requested columns of the picked rows in sel.
func (r *reader) batch(sel []uint32) (_ *scan.Batch, err error) {
	r.out.Len = r.picked
	if sel != nil {
		r.out.Len = len(sel)
		r.retain(sel)
	}
	for i, output := range r.outputs {
		var values *vector.Vector
		if sel == nil {
			values, err = r.load(output.slot)
		} else {
			values, err = r.keep(output.slot, sel)
		}
		if err != nil {
			return nil, err
		}
		r.views[i] = r.present(output, values)
		r.out.Cols[i] = &r.views[i]
	}
	r.out.Runs = r.runs
	return &r.out, nil
}

// present turns a slot's stored values into those of the column.
func (r *reader) present(column columnRef, values *vector.Vector) vector.Vector {
	if column.tags != nil {
		return tagged(column.tags, vector.Values[uint32](values))
	}
	view := *values
	if column.slot == timeSlot && r.nullTimes {
		r.columns[timeSlot].nulls = part.FlagNullTimes(&view, r.columns[timeSlot].nulls)
	}
	return view
}

func tagged(tags *vector.Vector, ids []uint32) vector.Vector {
	return vector.Vector{Type: tags.Type, Len: len(ids), Dict: tags, Codes: ids}
}
