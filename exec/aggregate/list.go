package aggregate

import (
	packed "freshet/internal/array"
	"freshet/internal/halt"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func resolveArray(args []types.Type) *Function {
	if len(args) != 1 || args[0].IsArray() {
		return nil
	}
	t := settle(args[0], types.Text)
	return collection{args: []types.Type{t}, result: types.ArrayOf(t), ordering: AsListed, nullable: []bool{true}, reduce: reduceToArray}.function()
}

func reduceToArray(dst *vector.Vector, m *members) error {
	m.buffer = m.buffer[:0]
	for lo, hi := range m.watch.Steps(len(m.rows)) {
		m.unpacked.Reset(m.args[0].Type)
		m.unpacked.AppendRows(m.args[0], m.rows[lo:hi])
		m.buffer = packed.Pack(halt.GrowAhead(&m.watch, m.buffer), &m.unpacked, 0, hi-lo)
	}
	dst.AppendBytes(m.buffer)
	return nil
}

func resolveJoin(args []types.Type) *Function {
	if len(args) != 2 {
		return nil
	}
	t := types.Type{Kind: settle(args[0], settle(args[1], types.Text)).Kind}
	if t != types.Text && t != types.Bytes || settle(args[1], t).Kind != t.Kind {
		return nil
	}
	return collection{args: []types.Type{t, t}, result: t, ordering: AsListed, nullable: []bool{false, true}, reduce: reduceToJoined}.function()
}

func reduceToJoined(dst *vector.Vector, m *members) error {
	values, separators, joined := m.args[0], m.args[1], m.buffer[:0]
	for i, row := range m.rows {
		if m.watch.Spend(1); i > 0 && !separators.IsNull(int(row)) {
			joined = append(joined, separators.Bytes(int(row))...)
		}
		joined = append(halt.GrowAhead(&m.watch, joined), values.Bytes(int(row))...)
	}
	m.buffer = joined
	dst.AppendBytes(joined)
	return nil
}
