package exec

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/exec/gapfill"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/exec/push"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

// These are the relations that a push query makes of other incremental ones.

// incrementalFetch returns the rows [offset, end) of a relation. They are those of its sort, or
// with none, those of any fixed order.
func (b *builder) incrementalFetch(rel *pb.Rel, offset, end int64) (relation, error) {
	sorted := rel
	for sorted.GetProject() != nil {
		sorted = sorted.GetProject().GetInput()
	}
	if sorted.GetSort() != nil {
		b.skipped = offset
		return b.rel(rel, end)
	}
	input, err := b.rel(rel, allRows)
	if err != nil {
		return relation{}, err
	}
	return b.incrementalTop(input, nil, offset, end)
}

// incrementalTop keeps the rows [offset, end). Changes have no order, so a sort that keeps every
// row does nothing.
func (b *builder) incrementalTop(input relation, keys []op.SortKey, offset, end int64) (relation, error) {
	if offset == 0 && end == allRows {
		return relation{Operator: input.Operator}, nil
	}
	return b.measured(b.flow.Slice(input.Operator, keys, offset, end), ""), nil
}

// incrementalSets is group.NewSets, as a GROUP BY for each set.
func (b *builder) incrementalSets(input relation, keys []int, sets [][]int, measures []group.Measure) (relation, error) {
	parts := make([]op.Operator, len(sets))
	for number, set := range sets {
		grouped := b.measured(b.flow.Group(input.Operator, vector.Pick(nil, keys, set), measures), "")
		var added []*expr.Expr
		var chosen []int32
		constant := func(value *vector.Vector) error {
			compiled, err := expr.Compile(plan.Literal(value, 0), nil, &b.exprs)
			chosen, added = append(chosen, int32(len(grouped.Types())+len(added))), append(added, compiled)
			return err
		}
		for place, key := range keys {
			if slices.Contains(set, place) {
				chosen = append(chosen, int32(slices.Index(set, place)))
			} else if err := constant(vector.Null(input.Types()[key])); err != nil {
				return relation{}, err
			}
		}
		for i := range measures {
			chosen = append(chosen, int32(len(set)+i))
		}
		if err := constant(vector.Of(types.Int32, int32(number))); err != nil {
			return relation{}, err
		}
		part, err := b.choose(grouped, added, chosen)
		if err != nil {
			return relation{}, err
		}
		parts[number] = part.Operator
	}
	return b.measured(op.NewUnion(parts...), ""), nil
}

// incrementalGapFill fills the gaps of each touched key again. The specification has been checked.
func (b *builder) incrementalGapFill(input, settings relation, spec *planpb.GapFill) op.Operator {
	keys := push.Columns(spec.Keys)
	return b.flow.Recompute(func(sides ...op.Operator) op.Operator {
		filled, _ := gapfill.New(sides[0], push.Present(settings.Operator), spec)
		return filled
	}, push.Side{Rows: input.Operator, Keys: keys, Outputs: keys, Time: push.NoTime})
}

// recomputedWhole runs a relation as a batch query, over the rows of its tables before and after
// each step.
func (b *builder) recomputedWhole(rel *pb.Rel) (relation, error) {
	subtrees := b.subtrees
	build := func(standIn func(*pb.ReadRel) (relation, error)) (op.Operator, error) {
		batch := &builder{env: b.env, exprs: b.exprs, subtrees: subtrees, shared: make([]*shared, len(subtrees)), standIn: standIn}
		built, err := batch.rel(rel, allRows)
		return releasing{built.Operator, batch.release}, err
	}
	var reads []*pb.ReadRel
	var sides []push.Side
	whole, err := build(func(read *pb.ReadRel) (relation, error) {
		rows, err := b.read(read)
		reads, sides = append(reads, read), append(sides, push.Side{Rows: rows.Operator, Time: push.NoTime})
		return rows, err
	})
	if err != nil {
		return relation{}, err
	}
	if len(sides) == 0 {
		return b.measured(b.flow.Unchanging(whole), ""), nil
	}
	return b.measured(b.flow.Recompute(func(inputs ...op.Operator) op.Operator {
		// What was built once can be built again.
		whole, _ := build(func(read *pb.ReadRel) (relation, error) {
			return b.measured(inputs[slices.Index(reads, read)], ""), nil
		})
		return whole
	}, sides...), ""), nil
}

// releasing is an operator whose streams give something back when they close.
type releasing struct {
	op.Operator
	release func()
}

func (r releasing) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	stream, err := r.Operator.Open(ctx, need)
	if err != nil {
		r.release()
		return nil, err
	}
	closing := &op.Closing{Stream: stream}
	closing.OnClose.Add(r.release)
	return closing, nil
}
