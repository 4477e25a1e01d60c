package join

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
)

const (
	// firstReachRows is about how many right rows are read beside a left row at first. Each further
	// stretch is reachGrowth times as long.
	firstReachRows, reachGrowth = 256, 4
	// searchedShare is the part of one core's share of the right rows that a search may go through.
	searchedShare = 4
)

var errFarAway = errors.New("the matches lie too far away to be searched for")

// search reads a right input that is stored by time alone, away from each left row until its key has
// been met. It takes times as if it looked back: looking forward they are complemented.
type search struct {
	*thinner
	ctx    *op.Context
	cursor op.StoredCursor
	flip   int64
	// furthest has, for each key, the least time of the rows in found.
	furthest []int64
	found    *op.Buffer
	// allowance is the number of rows that may still be read.
	allowance int
	ordinals  []int64
}

// sought is a left row.
type sought struct {
	key  uint32
	time int64
}

// openNear returns the right rows that are nearest in the gaps beside the left rows. It returns nil
// if reading them all would be quicker.
func (t *thinned) openNear(ctx *op.Context, need op.Need) (op.Stream, error) {
	if !t.join.rightIsOrderedBy(nil) {
		return nil, nil
	}
	estimate := t.Operator.Stored().Source.Estimate()
	allowance := int(estimate.Rows) / searchedShare / ctx.Cores
	if len(t.left.times)*ctx.BatchRows/2 > allowance {
		return nil, nil
	}
	need.Order = scan.SeriesOrder
	input, err := t.Operator.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	s := &search{
		thinner: t.newThinner(newFinder(input, t.join.rightKeys, t.left.keys)), ctx: ctx, cursor: input.NewCursor().(op.StoredCursor),
		flip: -int64(bit(t.join.forward)), furthest: slices.Repeat([]int64{math.MaxInt64}, t.left.keys.Len()),
		found: op.NewBuffer(ctx, t.Types(), need.Columns), allowance: allowance,
	}
	rows := float64(min(firstReachRows, ctx.BatchRows))
	latest := max(estimate.Times.Min^s.flip, estimate.Times.Max^s.flip)
	if err := s.run(latest, rows*estimate.Times.Ticks()/float64(max(1, estimate.Rows))); err != nil {
		if s.found.Release(); errors.Is(err, errFarAway) {
			err = nil
		}
		return nil, err
	}
	return op.StreamOf(ctx, &s.found.Batch, nil, s.found.Release), nil
}

// run reads each time at most once, from the latest left row down. It skips ahead only when no left
// row is waiting, so all rows between one and its match have been read. Time past the
// latest right row counts towards no reach, which would otherwise grow long before it met a row.
func (s *search) run(latest int64, firstReach float64) error {
	var ahead, waiting []sought
	for key := range uint32(s.left.keys.Len()) {
		for _, time := range s.left.times[s.left.starts[key]:s.left.starts[key+1]] {
			ahead = append(ahead, sought{key, time ^ s.flip})
		}
	}
	slices.SortFunc(ahead, func(a, b sought) int { return cmp.Compare(b.time, a.time) })
	for lo, reach := int64(math.MaxInt64), 0.0; len(ahead)+len(waiting) > 0 && lo > math.MinInt64; reach *= reachGrowth {
		hi := lo - 1
		if len(waiting) == 0 {
			hi, reach = ahead[0].time, max(1, firstReach)
		}
		from := min(hi, latest)
		if lo = from - int64(min(reach, 1<<62)); lo > from {
			lo = math.MinInt64
		}
		for ; len(ahead) > 0 && ahead[0].time >= lo; ahead = ahead[1:] {
			waiting = append(waiting, ahead[0])
		}
		s.cursor.OpenSeries(0, scan.TimeRange{Min: min(lo^s.flip, hi^s.flip), Max: max(lo^s.flip, hi^s.flip)}, scan.AllRows)
		if err := op.Each(s.ctx, s.cursor, s.take); err != nil {
			return err
		}
		waiting = slices.DeleteFunc(waiting, s.hasMatch)
	}
	return nil
}

func (s *search) hasMatch(row sought) bool {
	furthest, takesTies := s.furthest[row.key], s.join.forward == s.join.tiesAfter
	return furthest < row.time || furthest == row.time && takesTies && furthest != math.MaxInt64
}

func (s *search) take(b *op.Batch) error {
	if s.allowance -= b.Len; s.allowance < 0 || s.ctx.MustSpill(s.found.Size()) {
		return errFarAway
	}
	b, err := s.step(b)
	if b == nil {
		return err
	}
	s.ordinals = compare.Ordinals(s.ordinals, b.Cols[s.join.rightTime], b.Sel, 0)
	for i, key := range s.keys.find(b) {
		s.furthest[key] = min(s.furthest[key], s.ordinals[i]^s.flip)
	}
	return s.found.Append(b)
}
