package aggregate

import (
	"slices"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Summarizer builds the summary nodes that States.UpdateNodes reads. No span may be empty, and
// no node may cover a row whose time is NULL.
var Summarizer scan.Summarizer = summarizer{}

type summarizer struct{}

func (summarizer) Version() uint32 { return Version }

func (summarizer) Fields(column *catalogpb.Column) []types.Type {
	t := column.ValueType()
	fields := []types.Type{t, t}
	for _, part := range partsOf(column) {
		switch part.family {
		case summing:
			fields = append(fields, part.Fields[1:]...)
		case spreading:
			fields = append(fields, types.Float64, types.Float64)
		default:
			fields = append(fields, part.Fields[0])
		}
	}
	return fields
}

// partsOf lists the aggregates whose states make up a column's nodes, in the order of the fields.
func partsOf(column *catalogpb.Column) []*Function {
	if column.Id == catalogpb.SeqColumn {
		return nil
	}
	t := column.ValueType()
	args, layout := []types.Type{t}, layoutOf(t)
	parts := []*Function{resolveCount(args)}
	if layout.min > 0 {
		parts = append(parts, resolveExtreme(Least)(args), resolveExtreme(Greatest)(args))
	}
	if layout.sum > 0 {
		parts = append(parts, resolveSum(false)(args))
	}
	if layout.scatter > 0 {
		parts = append(parts, resolveSpread(spreadForm{})(args))
	}
	if column.Sketches && layout.quantile > 0 {
		parts = append(parts, resolveQuantile([]types.Type{t, types.Float64}))
	}
	if column.Sketches {
		parts = append(parts, resolveDistinct(args))
	}
	return parts
}

// anyFraction stands for the argument of approx_quantile, which nodes do not store.
var anyFraction = vector.Of(types.Float64, 0.0)

func (summarizer) Summarize(column *catalogpb.Column, fields []*vector.Vector, values *vector.Vector, spans []scan.Span) error {
	return buildNodes(column, fields, values, values, spans, rowStretch, func(states *States, lo, hi int, groups, ends []uint32) error {
		part, fraction := values.Slice(lo, hi), anyFraction.Repeat(0, hi-lo)
		args := []*vector.Vector{&part, &fraction}[:len(states.function.Args)]
		states.Update(&Rows{Args: args, Len: hi - lo, Groups: groups, Ends: ends})
		return nil
	})
}

// Merge copies the node of a span that has only one, as most spans of the lowest level do.
func (summarizer) Merge(column *catalogpb.Column, fields, nodes []*vector.Vector, spans []scan.Span) error {
	isSingle := func(span scan.Span) bool { return span.Hi-span.Lo == 1 }
	merged := make([]*vector.Vector, len(fields))
	for i, field := range fields {
		merged[i] = vector.New(field.Type)
	}
	if err := mergeNodes(column, merged, nodes, slices.DeleteFunc(slices.Clone(spans), isSingle)); err != nil {
		return err
	}
	var singles []uint32
	for taken := 0; len(spans) > 0; {
		for singles = singles[:0]; len(spans) > 0 && isSingle(spans[0]); spans = spans[1:] {
			singles = append(singles, spans[0].Lo)
		}
		first := taken
		for ; len(spans) > 0 && !isSingle(spans[0]); spans = spans[1:] {
			taken++
		}
		for i, field := range fields {
			field.AppendRows(nodes[i], singles)
			field.AppendRange(merged[i], first, taken)
		}
	}
	return nil
}

// mergeNodes first gathers the nodes under the spans, which then leave no gap.
func mergeNodes(column *catalogpb.Column, fields, nodes []*vector.Vector, spans []scan.Span) error {
	var listed, rowWise []uint32
	for i, span := range spans {
		spans[i].Lo = uint32(len(listed))
		for node := span.Lo; node < span.Hi; node++ {
			listed = append(listed, node)
		}
		spans[i].Hi = uint32(len(listed))
	}
	firsts, lasts := vector.New(nodes[firstField].Type), vector.New(nodes[lastField].Type)
	firsts.AppendRows(nodes[firstField], listed)
	lasts.AppendRows(nodes[lastField], listed)
	var parts vector.Batch
	gathered := -1
	return buildNodes(column, fields, firsts, lasts, spans, nodeStretch, func(states *States, lo, hi int, groups, ends []uint32) error {
		if lo != gathered {
			parts.Reset()
			parts.AppendRows(nodes, listed[lo:hi])
			gathered, rowWise = lo, ExpandRuns(groups, ends, rowWise)
		}
		return states.UpdateNodes(&Nodes{Fields: [][]*vector.Vector{parts.Cols}, Groups: rowWise})
	})
}

// The lengths of stretches, in rows and in nodes, over which the passes of the several states hit the cache.
const (
	rowStretch  = 4 * vector.BatchRows
	nodeStretch = 512
)

// buildNodes appends a node for each span. It calls update for stretches [lo, hi) of spans that
// follow each other without a gap, as runs.
func buildNodes(column *catalogpb.Column, fields []*vector.Vector, firsts, lasts *vector.Vector, spans []scan.Span, stretch uint32,
	update func(states *States, lo, hi int, groups, ends []uint32) error,
) error {
	rows := make([]uint32, len(spans))
	for i, span := range spans {
		rows[i] = span.Lo
	}
	fields[firstField].AppendRows(firsts, rows)
	for i, span := range spans {
		rows[i] = span.Hi - 1
	}
	fields[lastField].AppendRows(lasts, rows)

	var all []*States
	for _, part := range partsOf(column) {
		all = append(all, part.NewStates())
	}
	for ends := rows; len(spans) > 0; spans = spans[len(ends):] {
		lo, hi := spans[0].Lo, spans[0].Lo
		ends = ends[:0]
		for _, span := range spans {
			if span.Lo != hi || hi-lo >= stretch {
				break
			}
			hi, ends = span.Hi, append(ends, span.Hi-lo)
		}
		for _, states := range all {
			states.Reset(len(ends))
			if err := update(states, int(lo), int(hi), states.upTo(len(ends)), ends); err != nil {
				return err
			}
			states.appendToNodes(fields)
		}
	}
	return nil
}

// appendToNodes appends every state to its fields of a node.
func (s *States) appendToNodes(fields []*vector.Vector) {
	f, t := s.function, s.function.Args[0]
	switch layout := layoutOf(t); {
	case f.family == counting:
		s.Encode(fields[countField:countField+1], nil)
	case f.Pick == Least:
		s.Encode(fields[minField:minField+1], nil)
	case f.Pick == Greatest:
		s.Encode(fields[maxField:maxField+1], nil)
	case f.family == summing:
		s.Encode(append([]*vector.Vector{vector.New(types.Int64)}, fields[sumField:sumField+sumWidth(t)]...), nil)
		if t.IsFloat() {
			sums := vector.Values[float64](fields[sumField])
			for i := len(sums) - s.len; i < len(sums); i++ {
				sums[i] = shortened(sums[i], sumTolerance)
			}
		}
	case f.family == spreading:
		appendMoments(fields, t, s.kernel.(*spread).states)
	case f.family == quantiles:
		unused := vector.New(types.Float64)
		s.Encode([]*vector.Vector{fields[layout.quantile], unused, unused, unused}, nil)
	default:
		s.Encode(fields[layout.distinct:], nil)
	}
}
