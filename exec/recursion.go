package exec

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/proto/planpb"
)

func (b *builder) recursion(inputs []*pb.Rel, spec *planpb.Recursion) (relation, error) {
	if len(inputs) != 2 {
		return relation{}, plan.Malformed("a recursion has %d inputs", len(inputs))
	}
	first, err := b.rel(inputs[0], allRows)
	if err != nil {
		return relation{}, err
	}
	r := &recursion{spec: spec, first: first.Operator}
	b.recursions = append(b.recursions, r)
	step, err := b.rel(inputs[1], allRows)
	if b.recursions = b.recursions[:len(b.recursions)-1]; err != nil {
		return relation{}, err
	}
	if r.step = step.Operator; !slices.Equal(first.Types(), step.Types()) {
		return relation{}, plan.Malformed("the inputs of a recursion differ in their types")
	}
	return b.measured(r, "Recursion", first, step), nil
}

func (b *builder) working(spec *planpb.Working) (relation, error) {
	for _, r := range slices.Backward(b.recursions) {
		if r.spec.GetId() == spec.GetRecursion() {
			b.rounds = append(b.rounds, r)
			return b.measured(working{r}, "Last round"), nil
		}
	}
	return relation{}, plan.Malformed("recursion %d is read outside its own step", spec.GetRecursion())
}

// recursion gives first's rows, then runs step on the rows of the round before until there are
// none. A round runs only when its rows are asked for, so a LIMIT ends an endless recursion.
// It is open at most once at a time.
type recursion struct {
	spec        *planpb.Recursion
	first, step op.Operator
	// last is the rows that step reads, and stale the shared subtrees that are made from them.
	last  *op.Buffer
	stale []*shared
}

func (r *recursion) Types() []types.Type { return r.first.Types() }
func (r *recursion) Stored() *op.Stored  { return nil }

func (r *recursion) Open(ctx *op.Context, _ op.Need) (op.Stream, error) {
	all := op.NeedAll(r).Columns
	r.last = op.NewBuffer(ctx, r.Types(), all)
	s := &recursionStream{recursion: r, ctx: ctx, source: r.first, next: op.NewBuffer(ctx, r.Types(), all), held: ctx.Reserve()}
	if r.spec.GetDistinct() {
		s.seen = keymap.Watched(r.Types(), ctx.Watch())
	}
	return s, nil
}

// recursionStream is one morsel, and that morsel's one cursor.
type recursionStream struct {
	*recursion
	ctx *op.Context
	// source gives the next round, which is gathered in next.
	source op.Operator
	next   *op.Buffer
	// sent counts the rows of last that have been returned.
	sent int
	out  op.Batch

	seen       *keymap.Map
	held       op.Reservation
	ids, fresh []uint32
}

func (s *recursionStream) Morsels() int         { return 1 }
func (s *recursionStream) NewCursor() op.Cursor { return s }
func (s *recursionStream) Open(int)             {}

func (s *recursionStream) Close() {
	s.last.Release()
	s.next.Release()
	s.held.Release()
}

func (s *recursionStream) Next() (*op.Batch, error) {
	if s.sent == s.last.Len {
		if err := s.advance(); err != nil || s.last.Len == 0 {
			return nil, err
		}
	}
	lo, hi := s.sent, min(s.last.Len, s.sent+s.ctx.BatchRows)
	s.sent, s.out.Len, s.out.Cols = hi, hi-lo, s.out.Cols[:0]
	for _, column := range s.last.Cols {
		s.out.Cols = append(s.out.Cols, new(column.Slice(lo, hi)))
	}
	return &s.out, nil
}

func (s *recursionStream) advance() error {
	if err := s.ctx.Interrupted(); err != nil || s.source == nil {
		return err
	}
	for _, rows := range s.stale {
		rows.forget()
	}
	s.next.Reset()
	if err := op.DeliverAll(s.ctx, s.source, op.NeedAll(s.source), s.keep); err != nil {
		return err
	}
	if s.last, s.next, s.sent, s.source = s.next, s.last, 0, s.step; s.last.Len == 0 {
		s.source = nil
	}
	return nil
}

func (s *recursionStream) keep(b *op.Batch) error {
	if s.seen == nil {
		return s.next.Append(b)
	}
	// Ids are given in order of first sight, so a row is new if it has the next one.
	unseen := uint32(s.seen.Len())
	s.ids, s.fresh = s.seen.Insert(b.Cols, b.Len, b.Sel, s.ids), s.fresh[:0]
	for i, id := range s.ids {
		if id == unseen {
			s.fresh, unseen = append(s.fresh, uint32(b.Row(i))), unseen+1
		}
	}
	if err := s.held.Resize(s.seen.Footprint()); err != nil || len(s.fresh) == 0 {
		return err
	}
	return s.next.Append(new(op.Batch).Narrow(b, s.fresh))
}

// working reads a recursion's last round.
type working struct{ *recursion }

func (w working) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	return op.NewValues(&w.last.Batch).Open(ctx, need)
}
