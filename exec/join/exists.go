package join

import (
	"slices"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// existsCursor serves the joins that ask only whether a left row has a match.
type existsCursor struct {
	op.Cursor
	*searcher
	marks  vector.Vector
	result op.Batch
}

func (c *existsCursor) Next() (*op.Batch, error) { return nextJoined(c.Cursor, c.judge) }

func (c *existsCursor) judge(left *op.Batch) (*op.Batch, error) {
	c.marks.Reset(types.Bool)
	found := vector.Extend[bool](&c.marks, left.Len)
	clear(found)
	if err := c.findMatched(left, found); err != nil {
		return nil, err
	}
	c.result.Len, c.result.Sel, c.result.Cols = left.Len, left.Sel, append(c.result.Cols[:0], left.Cols...)
	if c.kind != Mark {
		c.sel = rowsWhere(found, c.kind == Semi, selectedRows(&c.all, left), c.sel)
		return c.result.Narrow(&c.result, c.sel), nil
	}
	c.result.Cols = append(c.result.Cols, &c.marks)
	if c.test == nil {
		return &c.result, nil
	}
	spans, rows := c.doubtful(left)
	if spans = slices.DeleteFunc(spans, func(s span) bool { return found[s.left] }); len(spans) == 0 {
		return &c.result, nil
	}
	return &c.result, c.search(spans, rows, c.marks.NullFlags(), func() ([]uint32, error) { return c.unknownPairs(left) })
}

// searcher looks for one match of each left row.
type searcher struct {
	*matcher
	// test is the join's Test, and residual its Residual, if it has them.
	test     *expr.Evaluator
	residual []*expr.Evaluator
	doubter  finder
	unknown  []uint32
}

func (p *probe) newSearcher() *searcher {
	s := &searcher{matcher: p.newMatcher(p.readBy())}
	if p.spec.Test != nil {
		s.test, s.residual = p.spec.Test.NewEvaluator(), s.checks[:bit(p.spec.Residual != nil)]
	}
	if p.doubts != nil {
		s.doubter = finder{keys: p.doubts.keys, columns: p.leftKeys[:len(p.spec.Keys)]}
	}
	return s
}

func (s *searcher) findMatched(left *op.Batch, found []bool) error {
	if len(s.checks) == 0 {
		rows := selectedRows(&s.all, left)
		for i, id := range s.finder.find(left) {
			found[rows[i]] = id != unmatched
		}
		return nil
	}
	return s.search(s.candidates(left), s.held.rows, found, func() ([]uint32, error) { return s.passingPairs(left, s.checks) })
}

// search flags the left rows for which some candidate passes. It tries one candidate of each, and
// then ever more of those still without, so a row costs little more than its first match.
func (s *searcher) search(spans []span, rows []uint32, found []bool, passing func() ([]uint32, error)) error {
	for quota := 1; len(spans) > 0; quota = min(4*quota, s.ctx.BatchRows) {
		for waiting := spans; len(waiting) > 0; {
			waiting = s.list(waiting, rows, quota)
			pairs, err := passing()
			if err != nil {
				return err
			}
			for _, pair := range pairs {
				found[s.leftRows[pair]] = true
			}
		}
		spans = slices.DeleteFunc(spans, func(s span) bool { return s.lo == s.hi || found[s.left] })
	}
	return nil
}

func (s *searcher) passingPairs(left *op.Batch, checks []*expr.Evaluator) ([]uint32, error) {
	b, err := s.check(left, checks)
	if b == nil {
		return nil, err
	}
	return selectedRows(&s.all, b), nil
}

// unknownPairs returns the listed pairs that match, and for which the test is NULL.
func (s *searcher) unknownPairs(left *op.Batch) ([]uint32, error) {
	b, err := s.check(left, s.residual)
	if b == nil {
		return nil, err
	}
	outcomes, err := s.test.Eval(&b.Batch.Batch, b.Sel)
	if err != nil {
		return nil, err
	}
	s.unknown = append(s.unknown[:0], selectedRows(&s.all, b)...)
	return slices.DeleteFunc(s.unknown, func(pair uint32) bool { return !outcomes.IsNull(int(pair)) }), nil
}

// doubts indexes the right rows by the keys that are no part of a test of equality. Such a test can
// be NULL only where one side has a NULL, so the rows that do come first within each key.
type doubts struct {
	index
	// suspects counts those rows, by key.
	suspects []uint32
}

func (p *probe) newDoubts() (*doubts, error) {
	right, keyCount := p.held, len(p.spec.Keys)
	rows := compare.WithoutNulls(vector.Pick(nil, right.Cols, p.strictKeys(keyCount)), vector.Iota(nil, 0, right.Len), nil)
	tested := vector.Pick(nil, right.Cols, p.rightKeys[keyCount:])
	suspects := 0
	for i, row := range rows {
		if hasNull(tested, row) {
			rows[suspects], rows[i] = row, rows[suspects]
			suspects++
		}
	}
	d := new(doubts)
	ids, err := right.number(p.ctx, &d.index, vector.Pick(nil, right.Cols, p.rightKeys[:keyCount]), rows)
	if err != nil {
		return nil, err
	}
	d.group(rows, ids, p.ctx.Watch())
	d.suspects = make([]uint32, d.keys.Len())
	for _, id := range ids[:suspects] {
		d.suspects[id]++
	}
	return d, nil
}

func hasNull(cols []*vector.Vector, row uint32) bool {
	return slices.ContainsFunc(cols, func(col *vector.Vector) bool { return col.IsNull(int(row)) })
}

// doubtful returns the candidates for which the test may be NULL, and the rows that they refer to.
func (s *searcher) doubtful(left *op.Batch) (spans []span, rows []uint32) {
	d := s.doubts
	if d == nil {
		return s.candidates(left), s.held.rows
	}
	tested := vector.Pick(nil, left.Cols, s.leftKeys[len(s.spec.Keys):])
	tested = slices.DeleteFunc(tested, func(col *vector.Vector) bool { return !col.MayHaveNulls() })
	leftRows := selectedRows(&s.all, left)
	s.spans = s.spans[:0]
	for i, id := range s.doubter.find(left) {
		switch row := leftRows[i]; {
		case id == unmatched:
		case hasNull(tested, row):
			s.spans = append(s.spans, span{row, d.starts[id], d.starts[id+1]})
		case d.suspects[id] > 0:
			s.spans = append(s.spans, span{row, d.starts[id], d.starts[id] + d.suspects[id]})
		}
	}
	return s.spans, d.rows
}
