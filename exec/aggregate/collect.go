package aggregate

import (
	"encoding/binary"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// collection describes an aggregate that has no smaller state than its rows.
type collection struct {
	args     []types.Type
	result   types.Type
	ordering Ordering
	nullable []bool
	// hasSetting is the function's HasSetting. The setting is kept once for each group.
	hasSetting bool
	// selects says that reduce reads only a few rows, by members.ranked, and so may get them unsorted.
	selects bool
	// reduce appends the result of a group that has rows.
	reduce func(dst *vector.Vector, m *members) error
}

func (c collection) function() *Function {
	f := &Function{
		URN: plan.URNFreshet, Args: c.args, Result: c.result, Fields: []types.Type{types.Bytes}, Ordering: c.ordering,
		HasSetting: c.hasSetting, family: unsummarized, nullable: c.nullable, newKernel: c.newCollector,
	}
	switch c.ordering {
	case ByValue:
		f.order = []SortKey{{Arg: 0}}
	case ByTime:
		f.order = []SortKey{{Arg: 1}}
	}
	if c.selects {
		f.byRank = c.reduce
	}
	if c.hasSetting {
		f.Fields = append(f.Fields, c.args[len(c.args)-1])
	}
	return f
}

// members is the rows of one group.
type members struct {
	// rows lists, in the function's order, places in args.
	args      []*vector.Vector
	rows      []uint32
	setting   []byte
	selection selection
	watch     halt.Watch
	// frame, unless nil, stands for rows. Only len and ranked read it.
	frame *rankedRows
	// The rest is working memory.
	buffer          []byte
	unpacked, found vector.Vector
	jsonScratch
}

// gather is AppendRows for as many rows as a group may have.
func (m *members) gather(dst, src *vector.Vector, rows []uint32) {
	for lo, hi := range m.watch.Steps(len(rows)) {
		dst.GrowAhead(&m.watch)
		dst.AppendRows(src, rows[lo:hi])
	}
}

// collector keeps the rows of all groups in one set of columns, in order of arrival. Each row
// names the one before it in its group.
type collector struct {
	collection
	// columns has one for each argument, which stays empty for the setting, and then the rows'
	// positions unless rows that tie are alike. stored lists those in use.
	columns, stored []*vector.Vector
	previous        []uint32
	chains          array[chain]
	settings        cells
	// dropped counts the rows of cleared groups.
	dropped int

	keys       []*vector.Vector
	directions []compare.Direction
	sorter     compare.Sorter
	members    members
	listed     []uint32
	walks      []walk
}

type chain struct{ newest, len uint32 }

func (c collection) newCollector(f *Function) kernel {
	k := &collector{collection: c}
	for i, t := range f.Args {
		if k.columns = append(k.columns, vector.New(t)); k.isSetting(i) {
			k.settings = newCells(t)
		} else {
			k.stored = append(k.stored, k.columns[i])
		}
	}
	for _, key := range f.order {
		k.keys, k.directions = append(k.keys, k.columns[key.Arg]), append(k.directions, key.Direction)
	}
	if c.ordering != ByValue {
		positions := vector.New(types.Int64)
		k.columns, k.stored = append(k.columns, positions), append(k.stored, positions)
		k.keys, k.directions = append(k.keys, positions), append(k.directions, compare.Direction{})
	}
	k.members.args = k.columns
	return k
}

func (k *collector) isSetting(arg int) bool { return k.hasSetting && arg == len(k.args)-1 }

func (k *collector) grow(n int) {
	if k.chains.grow(n); k.hasSetting {
		k.settings.grow(n)
	}
}

func (k *collector) reset() {
	k.chains.reset()
	k.settings.reset()
	k.previous, k.dropped = k.previous[:0], 0
	for _, column := range k.stored {
		column.Reset(column.Type)
	}
}

// footprint includes what it takes to list and sort the rows, so that finishing needs no more.
func (k *collector) footprint() int64 {
	bytes := k.chains.footprint() + k.settings.footprint() + footprintOf(k.previous) + vector.Footprint(k.stored)
	return bytes + int64(len(k.previous)/max(1, len(k.chains.states)))*(4+compare.SortBytesPerRow)
}

// clear drops the rows of cleared groups once they outnumber both the others and the groups.
func (k *collector) clear(groups []uint32) {
	for _, g := range groups {
		k.dropped += int(k.chains.states[g].len)
		k.chains.states[g] = chain{}
	}
	if 2*k.dropped <= len(k.previous)+len(k.chains.states) {
		return
	}
	all := vector.Iota(nil, 0, len(k.chains.states))
	rows, chains := k.list(all), slices.Clone(k.chains.states)
	for _, column := range k.stored {
		kept := vector.New(column.Type)
		kept.AppendRows(column, rows)
		*column = *kept
	}
	k.previous, k.dropped = k.previous[:0], 0
	clear(k.chains.states)
	for g, old := range chains {
		k.link(uint32(g), old.len)
	}
}

// link makes the next n rows a group's newest.
func (k *collector) link(g, n uint32) {
	c, row := &k.chains.states[g], uint32(len(k.previous))
	for c.len += n; n > 0; n, row = n-1, row+1 {
		k.members.watch.Spend(1)
		k.previous, c.newest = append(halt.GrowAhead(&k.members.watch, k.previous), c.newest), row
	}
}

func (k *collector) add(groups []uint32, in *input) {
	k.growAhead()
	for i, arg := range in.args {
		if !k.isSetting(i) {
			k.columns[i].AppendRange(arg, 0, len(groups))
			continue
		}
		for row, g := range groups {
			if k.chains.states[g].len == 0 {
				k.settings.setRow(g, arg, row)
			}
		}
	}
	if len(k.columns) > len(in.args) {
		positions := vector.Extend[int64](k.columns[len(in.args)], len(groups))
		for i := range positions {
			positions[i] = in.position + int64(i)
		}
	}
	at := len(k.previous)
	k.previous = grown(k.previous, at+len(groups))
	for i, g := range groups {
		c := &k.chains.states[g]
		k.previous[at+i], *c = c.newest, chain{uint32(at + i), c.len + 1}
	}
}

func (k *collector) growAhead() {
	for _, column := range k.stored {
		column.GrowAhead(&k.members.watch)
	}
	k.previous = halt.GrowAhead(&k.members.watch, k.previous)
}

// walk is a chain being listed: row goes just before end, down to start.
type walk struct {
	row        uint32
	start, end int
}

// list returns the rows of each group in turn, oldest first. It follows many chains a step at a
// time, so that their cache misses overlap.
func (k *collector) list(groups []uint32) []uint32 {
	walks, total := k.walks[:0], 0
	for _, g := range groups {
		if c := k.chains.states[g]; c.len > 0 {
			walks = append(walks, walk{c.newest, total, total + int(c.len)})
			total += int(c.len)
		}
	}
	k.walks, k.listed = walks, vector.Sized(k.listed, total)
	for len(walks) > 0 {
		k.members.watch.Spend(len(walks))
		unfinished := walks[:0]
		for _, w := range walks {
			w.end--
			if k.listed[w.end], w.row = w.row, k.previous[w.row]; w.end > w.start {
				unfinished = append(unfinished, w)
			}
		}
		walks = unfinished
	}
	return k.listed
}

// walkedTogether is the most chains that are listed at once.
const walkedTogether = 64

// each gives visit the rows of each group in turn. They are valid until it returns.
func (k *collector) each(groups []uint32, visit func(g uint32, rows []uint32) error) error {
	for part := range slices.Chunk(groups, walkedTogether) {
		rows := k.list(part)
		for _, g := range part {
			n := k.chains.states[g].len
			if err := visit(g, rows[:n]); err != nil {
				return err
			}
			rows = rows[n:]
		}
	}
	return nil
}

// mostCopies bounds the rows that a merge adds beyond those of its source. Only window frames
// take a row more than once, and they would grow with the square of their length.
const mostCopies = 1 << 23

// merge panics past mostCopies, as a vector does past its size.
func (k *collector) merge(groups []uint32, from kernel, sources []uint32) {
	others, step := from.(*collector), walkedTogether
	most := len(k.previous) + len(others.previous) + mostCopies
	if others == k {
		// A source may have been a group earlier in the list.
		step = 1
	}
	for lo := 0; lo < len(groups); lo += step {
		part := sources[lo:min(lo+step, len(sources))]
		rows := others.list(part)
		if len(k.previous)+len(rows) > most {
			panic(sqlerr.New(sqlerr.LimitExceeded, "the frames of an aggregate that keeps its rows are too long").WithHint("shorten them, or use the whole partition"))
		}
		for i, column := range k.stored {
			k.members.gather(column, new(*others.stored[i]), rows)
		}
		for i, source := range part {
			if n := others.chains.states[source].len; n > 0 {
				if k.link(groups[lo+i], n); k.hasSetting {
					k.settings.copyFrom(groups[lo+i], &others.settings, source)
				}
			}
		}
	}
}

func (k *collector) finish(dst *vector.Vector, groups []uint32) error {
	return k.each(groups, func(g uint32, rows []uint32) error {
		if len(rows) == 0 {
			dst.AppendNulls(1)
			return nil
		}
		if k.members.selection.keys = k.members.selection.keys[:0]; k.selects && compare.Words(k.args[0]) == 1 {
			k.members.startSelection(rows, k.directions[0].Descending)
		} else {
			k.sorter.Sort(rows, k.keys, k.directions)
		}
		if k.members.rows = rows; k.hasSetting {
			k.members.setting = k.settings.get(g)
		}
		return k.reduce(dst, &k.members)
	})
}

// An encoded state is its rows in turn, each with a value of every stored column:
//
//	uvarint: 0 for NULL, or else the value's size plus 1 | the value
func (k *collector) encode(fields []*vector.Vector, groups []uint32) {
	encoded := k.members.buffer
	_ = k.each(groups, func(_ uint32, rows []uint32) error {
		encoded = encoded[:0]
		for _, row := range rows {
			k.members.watch.Spend(1)
			for _, column := range k.stored {
				if column.IsNull(int(row)) {
					encoded = append(encoded, 0)
					continue
				}
				value := column.Raw(int(row))
				encoded = append(binary.AppendUvarint(encoded, uint64(len(value))+1), value...)
			}
		}
		fields[0].AppendBytes(encoded)
		return nil
	})
	if k.members.buffer = encoded; k.hasSetting {
		k.settings.appendTo(fields[1], groups)
	}
}

func (k *collector) decode(fields []*vector.Vector) error {
	if k.hasSetting {
		k.settings.load(fields[1])
	}
	for g := range fields[0].Len {
		for encoded := fields[0].Bytes(g); len(encoded) > 0; k.link(uint32(g), 1) {
			for _, column := range k.stored {
				var ok bool
				if encoded, ok = decodeValue(column, encoded); !ok {
					return sqlerr.New(sqlerr.Corrupt, "the stored rows of an aggregate are damaged")
				}
			}
		}
	}
	return nil
}

func decodeValue(dst *vector.Vector, encoded []byte) (rest []byte, ok bool) {
	mark, at := binary.Uvarint(encoded)
	width, size := uint64(dst.Type.Width()), mark-1
	switch {
	case at <= 0:
		return nil, false
	case mark == 0:
		dst.AppendNulls(1)
		return encoded[at:], true
	case size > uint64(len(encoded)-at) || width > 0 && size != width:
		return nil, false
	}
	dst.AppendRaw(encoded[at:][:size])
	return encoded[at:][size:], true
}
