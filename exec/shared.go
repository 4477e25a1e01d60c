package exec

import (
	"slices"
	"sync"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// shared is one of a plan's subtrees. It runs when it is first opened, and its rows are kept until
// the execution ends, so that all its readers see the same ones.
type shared struct {
	input relation
	// reads lists the recursions around it whose last round it reads.
	reads []*recursion

	mutex sync.Mutex
	// rows is nil until it has run.
	rows *spill.Pile
}

func (b *builder) reference(rel *pb.ReferenceRel) (relation, error) {
	ordinal := int(rel.GetSubtreeOrdinal())
	if ordinal < 0 || ordinal >= len(b.subtrees) {
		return relation{}, plan.Malformed("a reference to relation %d, which does not come before it", ordinal)
	}
	if s := b.shared[ordinal]; s != nil {
		if slices.ContainsFunc(s.reads, func(r *recursion) bool { return !slices.Contains(b.recursions, r) }) {
			return relation{}, plan.Malformed("relation %d reads a recursion, and is used outside its step", ordinal)
		}
		b.rounds = append(b.rounds, s.reads...)
		return b.readShared(s), nil
	}
	subtrees, rounds := b.subtrees, len(b.rounds)
	b.subtrees = subtrees[:ordinal]
	input, err := b.rel(subtrees[ordinal].GetRel(), allRows)
	if b.subtrees = subtrees; err != nil {
		return relation{}, err
	}
	s := &shared{input: input}
	for _, r := range b.recursions {
		if slices.Contains(b.rounds[rounds:], r) {
			s.reads, r.stale = append(s.reads, r), append(r.stale, s)
		}
	}
	b.shared[ordinal] = s
	return b.readShared(s, input), nil
}

// readShared returns one reading of a subtree. In a push query that is the subtree itself, which
// shows another view at each reading. No one reader may tell it which rows to leave out.
func (b *builder) readShared(s *shared, inputs ...relation) relation {
	if b.flow != nil {
		return relation{Operator: s.input.Operator}
	}
	return b.measured(s, "Shared rows", inputs...)
}

func (s *shared) Types() []types.Type { return s.input.Types() }
func (s *shared) Stored() *op.Stored  { return nil }

func (s *shared) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.rows == nil {
		if err := s.run(ctx); err != nil {
			s.forget()
			return nil, err
		}
	}
	return s.rows.Open(ctx, need)
}

func (s *shared) run(ctx *op.Context) error {
	need := op.NeedAll(s)
	s.rows = spill.NewPile(ctx, s.Types(), need.Columns)
	return op.DeliverAll(ctx, s.input, need, s.rows.Append)
}

// forget drops the rows, while no stream is reading them.
func (s *shared) forget() {
	if s != nil && s.rows != nil {
		s.rows.Release()
		s.rows = nil
	}
}

// release gives back what the execution's shared subtrees hold.
func (b *builder) release() {
	for _, s := range b.shared {
		s.forget()
	}
}

// scalarSubquery runs a subquery while the plan is built, so that its value is a constant.
func (b *builder) scalarSubquery(rel *pb.Rel) (result expr.SubqueryResult, err error) {
	if b.flow != nil {
		return result, sqlerr.Unsupported("in a push query, a subquery in an expression")
	}
	// No round of a recursion has run yet.
	recursions := b.recursions
	b.recursions = nil
	input, err := b.rel(rel, 2)
	if b.recursions = recursions; err != nil {
		return result, err
	}
	if len(input.Types()) != 1 {
		return result, plan.Malformed("a scalar subquery of %d columns", len(input.Types()))
	}
	b.subqueries = append(b.subqueries, input.profile)
	result.Value = vector.New(input.Types()[0])
	result.Failure = op.Emit(b.execution, input.Operator, func(rows *vector.Batch) error {
		if result.Value.Len+rows.Len > 1 {
			return sqlerr.New(sqlerr.CardinalityViolation, "a subquery that is used as a value gave more than one row")
		}
		result.Value.AppendRange(rows.Cols[0], 0, 1)
		return nil
	})
	if result.Value.Len == 0 {
		result.Value.AppendNulls(1)
	}
	return result, b.execution.Interrupted()
}
