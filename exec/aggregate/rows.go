package aggregate

import (
	"slices"

	"freshet/internal/vector"
)

// Rows is a batch on its way into states.
type Rows struct {
	// Args have the function's types, any form, and Len rows.
	Args []*vector.Vector
	Len  int
	// Sel lists the rows that are selected, those of each group ascending, and is nil when all are.
	Sel []uint32
	// Filter, unless nil, leaves out those of the Len rows where it is not true.
	Filter *vector.Vector
	// Groups is the group of each selected row, or of each run if there are Ends.
	Groups []uint32
	// Ends, unless empty, cuts the selected rows into runs: run i stops after Ends[i] of them.
	// No run is empty.
	Ends []uint32
	// Ordered promises that each run ascends by the arguments by which first and last pick.
	Ordered bool
	// Position orders the rows that tie in every key of a function that depends on their order.
	// It should be the number of rows that came before these.
	Position int64
}

// denseRows brings Rows into the one shape that kernels take, so that none of them has to know
// of selections, filters, NULLs or vector forms.
type denseRows struct {
	input
	// sel, groups and ends are as in Rows, without the rows that are skipped.
	sel, groups, ends []uint32

	strict                            []*vector.Vector
	skip                              []bool
	keptSel, keptGroups, keptEnds, at []uint32
	expanded                          []uint32
	vectors                           []vector.Vector
}

func (d *denseRows) footprint() int64 {
	bytes := footprintOf(d.skip)
	for _, list := range [...][]uint32{d.keptSel, d.keptGroups, d.keptEnds, d.at, d.expanded} {
		bytes += footprintOf(list)
	}
	for i := range d.vectors {
		bytes += d.vectors[i].Footprint()
	}
	return bytes
}

// doubtful lists the arguments that may have a NULL which makes a row not count.
func (d *denseRows) doubtful(args []*vector.Vector, f *Function) []*vector.Vector {
	d.strict = d.strict[:0]
	for i, arg := range args {
		if arg.MayHaveNulls() && (f.nullable == nil || !f.nullable[i]) {
			d.strict = append(d.strict, arg)
		}
	}
	return d.strict
}

// skipped flags the rows that do not count. It is nil if there are none.
func (d *denseRows) skipped(rows *Rows, f *Function) []bool {
	strict := d.doubtful(rows.Args, f)
	if rows.Filter == nil && len(strict) == 0 {
		return nil
	}
	d.skip = grown(d.skip[:0], rows.Len)
	for _, arg := range strict {
		flagNulls(d.skip, arg)
	}
	if filter := rows.Filter; filter != nil {
		flagNulls(d.skip, filter)
		passes := vector.Values[uint8](d.flatten([]*vector.Vector{filter})[0])
		for row, flag := range vector.Cast[uint8](d.skip) {
			d.skip[row] = flag|(passes[row]^1) != 0
		}
	}
	if !slices.Contains(d.skip, true) {
		return nil
	}
	return d.skip
}

func flagNulls(flags []bool, v *vector.Vector) {
	switch {
	case !v.MayHaveNulls():
	case v.IsFlat():
		bytes := vector.Cast[uint8](flags)
		for row, null := range vector.Cast[uint8](v.Nulls) {
			bytes[row] |= null
		}
	default:
		for row := range flags {
			flags[row] = flags[row] || v.IsNull(row)
		}
	}
}

// selected returns sel with nil spelt out.
func (d *denseRows) selected(rows *Rows) []uint32 {
	if d.sel != nil {
		return d.sel
	}
	if len(d.at) < rows.Len {
		d.at = vector.Iota(d.at, 0, rows.Len)
	}
	return d.at[:rows.Len]
}

func (d *denseRows) narrow(rows *Rows, f *Function) {
	d.sel, d.groups, d.ends = rows.Sel, rows.Groups, rows.Ends
	skip := vector.Cast[uint8](d.skipped(rows, f))
	if skip == nil {
		return
	}
	sel := d.selected(rows)
	d.keptSel, d.keptGroups = vector.Sized(d.keptSel, len(sel)), vector.Sized(d.keptGroups, len(d.groups))
	keptSel, keptGroups, kept := d.keptSel, d.keptGroups, 0
	if len(d.ends) == 0 {
		for i, row := range sel {
			keptSel[kept], keptGroups[kept] = row, d.groups[i]
			kept += int(skip[row] ^ 1)
		}
		d.sel, d.groups = keptSel[:kept], keptGroups[:kept]
		return
	}
	d.keptEnds = d.keptEnds[:0]
	start := uint32(0)
	for run, end := range d.ends {
		before := kept
		for _, row := range sel[start:end] {
			keptSel[kept] = row
			kept += int(skip[row] ^ 1)
		}
		if start = end; kept > before {
			keptGroups[len(d.keptEnds)] = d.groups[run]
			d.keptEnds = append(d.keptEnds, uint32(kept))
		}
	}
	d.sel, d.groups, d.ends = keptSel[:kept], keptGroups[:len(d.keptEnds)], d.keptEnds
}

// gather sets input to the arguments of the rows in sel.
func (d *denseRows) gather(rows *Rows, f *Function) {
	d.ordered, d.position = rows.Ordered, rows.Position
	switch {
	case f.family == counting:
	case d.sel == nil:
		d.flatten(rows.Args)
	default:
		d.prepare(len(rows.Args))
		for i, arg := range rows.Args {
			d.args[i] = &d.vectors[i]
			d.args[i].Reset(arg.Type)
			d.args[i].AppendRows(arg, d.sel)
		}
	}
}

func (d *denseRows) prepare(args int) {
	d.args = vector.Sized(d.args, args)
	d.vectors = grown(d.vectors, max(args, len(d.vectors)))
}

func (d *denseRows) flatten(args []*vector.Vector) []*vector.Vector {
	if !slices.ContainsFunc(args, func(v *vector.Vector) bool { return !v.IsFlat() }) {
		d.args = append(d.args[:0], args...)
		return d.args
	}
	d.prepare(len(args))
	for i, arg := range args {
		d.args[i] = arg.Flat(&d.vectors[i])
	}
	return d.args
}

func (d *denseRows) expandRuns() {
	if len(d.ends) > 0 {
		d.expanded = ExpandRuns(d.groups, d.ends, d.expanded)
		d.groups, d.ends = d.expanded, nil
	}
}

// ExpandRuns returns the group of each row, given those of one or more runs.
func ExpandRuns(groups, ends, out []uint32) []uint32 {
	out = vector.Sized(out, int(ends[len(ends)-1]))
	start := uint32(0)
	for run, end := range ends {
		for i := start; i < end; i++ {
			out[i] = groups[run]
		}
		start = end
	}
	return out
}
