package aggregate

import (
	"freshet/internal/compare"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// resolveEdge resolves first and last: the value, NULL or not, of the row with the least or
// greatest time. Rows with no time do not count. A third argument breaks ties.
func resolveEdge(pick Pick) resolver {
	return func(args []types.Type) *Function {
		if len(args) != 2 && (len(args) != 3 || args[2] != types.Int64) {
			return nil
		}
		value, time := settle(args[0], types.Text), settle(args[1], types.TimestampTZ)
		f := &Function{
			URN: plan.URNFreshet, Args: []types.Type{value, time, types.Int64}[:len(args)], Result: value,
			Fields: []types.Type{value, types.Int64, types.Int64}, Pick: pick, family: picking,
			nullable:  []bool{true, false, true}[:len(args)],
			newKernel: func(*Function) kernel { return &edge{values: newCells(value), last: pick == Last} },
		}
		if compare.Words(time) != 1 {
			f.Fields, f.newKernel, f.order = leaderFields(value), newLeader, []SortKey{{Arg: 1}, {Arg: 2}}[:len(args)-1]
		}
		return f
	}
}

// stamp orders rows. That of a group with no rows is the zero stamp.
type stamp struct {
	time, tie int64
	seen      bool
}

type edge struct {
	stamps array[stamp]
	values cells
	last   bool

	times, ties []int64
}

func (k *edge) grow(n int)            { k.stamps.grow(n); k.values.grow(n) }
func (k *edge) reset()                { k.stamps.reset(); k.values.reset() }
func (k *edge) clear(groups []uint32) { k.stamps.clear(groups); k.values.clear(groups) }
func (k *edge) footprint() int64      { return k.stamps.footprint() + k.values.footprint() }

// claim gives a group a row's stamp if that row is the better one.
func (k *edge) claim(g uint32, time, tie int64) bool {
	s := &k.stamps.states[g]
	if later := time > s.time || time == s.time && tie >= s.tie; later != k.last && s.seen {
		return false
	}
	*s = stamp{time, tie, true}
	return true
}

func (k *edge) stampsOf(in *input) (times, ties []int64) {
	times = compare.ViewOrdinals(&k.times, in.args[1], nil)
	if len(in.args) == 3 && len(in.args[2].Nulls) == 0 {
		return times, vector.Values[int64](in.args[2])
	}
	k.ties = vector.Sized(k.ties, len(times))
	for i := range k.ties {
		if len(in.args) == 3 && !in.args[2].Nulls[i] {
			k.ties[i] = vector.Values[int64](in.args[2])[i]
		} else {
			k.ties[i] = in.position + int64(i)
		}
	}
	return times, k.ties
}

func (k *edge) add(groups []uint32, in *input) {
	times, ties := k.stampsOf(in)
	for i, g := range groups {
		if k.claim(g, times[i], ties[i]) {
			k.values.setRow(g, in.args[0], i)
		}
	}
}

func (k *edge) addRuns(groups, ends []uint32, in *input) {
	times, ties := k.stampsOf(in)
	start := 0
	for run, g := range groups {
		lo, hi, winner := start, int(ends[run]), -1
		start = hi
		switch {
		case in.ordered && k.last:
			lo = hi - 1
		case in.ordered:
			hi = lo + 1
		}
		for i := lo; i < hi; i++ {
			if k.claim(g, times[i], ties[i]) {
				winner = i
			}
		}
		if winner >= 0 {
			k.values.setRow(g, in.args[0], winner)
		}
	}
}

func (k *edge) merge(groups []uint32, from kernel, sources []uint32) {
	others := from.(*edge)
	for i, g := range groups {
		if other := others.stamps.states[sources[i]]; other.seen && k.claim(g, other.time, other.tie) {
			k.values.copyFrom(g, &others.values, sources[i])
		}
	}
}

func (k *edge) finish(dst *vector.Vector, groups []uint32) error {
	k.values.appendTo(dst, groups)
	return nil
}

func (k *edge) encode(fields []*vector.Vector, groups []uint32) {
	k.values.appendTo(fields[0], groups)
	times, ties := vector.Extend[int64](fields[1], len(groups)), vector.Extend[int64](fields[2], len(groups))
	for i, g := range groups {
		s := k.stamps.states[g]
		if times[i], ties[i] = s.time, s.tie; !s.seen {
			setNull(fields[1], len(groups), i)
		}
	}
}

func (k *edge) decode(fields []*vector.Vector) error {
	k.values.load(fields[0])
	ties := vector.Values[int64](fields[2])
	for i, time := range vector.Values[int64](fields[1]) {
		k.stamps.states[i] = stamp{time, ties[i], !fields[1].IsNull(i)}
	}
	return nil
}
