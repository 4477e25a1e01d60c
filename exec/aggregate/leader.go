package aggregate

import (
	"bytes"
	"encoding/binary"

	"freshet/internal/compare"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// resolveLeader resolves first_in_order, which is the first element that array_agg would have.
func resolveLeader(args []types.Type) *Function {
	if len(args) != 1 {
		return nil
	}
	t := settle(args[0], types.Text)
	return &Function{
		URN: plan.URNFreshet, Args: []types.Type{t}, Result: t, Fields: leaderFields(t), Ordering: AsListed,
		family: unsummarized, nullable: []bool{true}, newKernel: newLeader,
	}
}

func leaderFields(value types.Type) []types.Type { return []types.Type{value, types.Bytes} }

// leader keeps the first argument of the row that comes first, or last, by keys of any types.
type leader struct {
	values cells
	// ranks holds that row's keys and then its position, as bytes that compare in their order.
	ranks cells
	order []SortKey
	// better is how a row's rank compares with the one that it replaces.
	better int

	keys       []*vector.Vector
	directions []compare.Direction
	encoded    vector.Vector
	rank       []byte
}

func newLeader(f *Function) kernel {
	k := &leader{values: newCells(f.Result), ranks: newCells(types.Bytes), order: f.order, better: -1}
	if f.Pick == Last {
		k.better = 1
	}
	for _, key := range f.order {
		k.directions = append(k.directions, key.Direction)
	}
	return k
}

func (k *leader) grow(n int)            { k.values.grow(n); k.ranks.grow(n) }
func (k *leader) reset()                { k.values.reset(); k.ranks.reset() }
func (k *leader) clear(groups []uint32) { k.values.clear(groups); k.ranks.clear(groups) }
func (k *leader) footprint() int64      { return k.values.footprint() + k.ranks.footprint() }

// claim gives a group a row's rank if that row is the better one.
func (k *leader) claim(g uint32, rank []byte) bool {
	if k.ranks.present[g] && bytes.Compare(rank, k.ranks.get(g)) != k.better {
		return false
	}
	k.ranks.set(g, rank)
	return true
}

func (k *leader) add(groups []uint32, in *input) {
	k.keys = k.keys[:0]
	for _, key := range k.order {
		k.keys = append(k.keys, in.args[key.Arg])
	}
	k.encoded.Reset(types.Bytes)
	compare.AppendKeys(&k.encoded, k.keys, k.directions, len(groups))
	for i, g := range groups {
		k.rank = binary.BigEndian.AppendUint64(append(k.rank[:0], k.encoded.Bytes(i)...), uint64(in.position)+uint64(i))
		if k.claim(g, k.rank) {
			k.values.setRow(g, in.args[0], i)
		}
	}
}

func (k *leader) merge(groups []uint32, from kernel, sources []uint32) {
	others := from.(*leader)
	for i, g := range groups {
		if others.ranks.present[sources[i]] && k.claim(g, others.ranks.get(sources[i])) {
			k.values.copyFrom(g, &others.values, sources[i])
		}
	}
}

func (k *leader) finish(dst *vector.Vector, groups []uint32) error {
	k.values.appendTo(dst, groups)
	return nil
}

func (k *leader) encode(fields []*vector.Vector, groups []uint32) {
	k.values.appendTo(fields[0], groups)
	k.ranks.appendTo(fields[1], groups)
}

func (k *leader) decode(fields []*vector.Vector) error {
	k.values.load(fields[0])
	k.ranks.load(fields[1])
	return nil
}
