package aggregate

import (
	"math"
	"math/bits"

	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/vector"
)

// Span is the rows [Lo[i], Hi[i]) for each of some frames, and is empty where Lo[i] >= Hi[i].
type Span struct{ Lo, Hi []int }

// Ranker gives a median or percentile of frames that overlap. It sorts the rows once, and keeps the
// ranks of a frame's rows in a set, so a frame costs only the rows in which it differs from the last.
type Ranker struct {
	function *Function
	dense    denseRows
	sorter   compare.Sorter
	members  members
	ranked   rankedRows
	// counted has, for each row and for their end, the number of earlier rows that count.
	counted []uint32
	ranks   []uint32
}

// NewRanker returns nil unless the function's result depends only on the values at a few ranks.
func (f *Function) NewRanker() *Ranker {
	if !f.Ranks() {
		return nil
	}
	return &Ranker{function: f}
}

// Ranks reports whether the function has a Ranker.
func (f *Function) Ranks() bool { return f.byRank != nil && !f.partial }

// Footprint is the ranker's working memory.
func (r *Ranker) Footprint() int64 {
	return r.dense.footprint() + footprintOf(r.counted) + footprintOf(r.ranks) + int64(cap(r.ranked.sorted))*(5+compare.SortBytesPerRow)
}

// Finish appends to dst the result of each frame, which is made of spans that share no row. The
// spans number rows from base. Of rows it reads Args, Len and Filter.
func (r *Ranker) Finish(dst *vector.Vector, rows *Rows, base int, spans []Span, watch halt.Watch) error {
	r.sorter.Watch = watch
	r.rank(rows)
	type places struct{ lo, hi uint32 }
	held, wanted := make([]places, len(spans)), make([]places, len(spans))
	// flip adds or removes the rows of one span that another lacks.
	flip := func(of, but places, by int32) {
		for _, part := range [...]places{{of.lo, min(of.hi, but.lo)}, {max(of.lo, but.hi), of.hi}} {
			for place := part.lo; place < part.hi; place++ {
				watch.Spend(1)
				r.ranked.flip(r.ranks[place], by)
			}
		}
	}
	for frame := range spans[0].Lo {
		first := uint32(math.MaxUint32)
		for i, span := range spans {
			if wanted[i] = (places{}); span.Lo[frame] < span.Hi[frame] {
				wanted[i] = places{r.counted[span.Lo[frame]-base], r.counted[span.Hi[frame]-base]}
			}
			if flip(held[i], wanted[i], -1); wanted[i].lo < wanted[i].hi {
				first = min(first, wanted[i].lo)
			}
		}
		for i := range spans {
			flip(wanted[i], held[i], 1)
		}
		if copy(held, wanted); r.ranked.len == 0 {
			dst.AppendNulls(1)
			continue
		}
		if args := r.members.args; r.function.HasSetting {
			r.members.setting = args[len(args)-1].Raw(int(first))
		}
		if err := r.function.byRank(dst, &r.members); err != nil {
			return err
		}
	}
	return nil
}

// rank sorts the rows that count, and empties the set.
func (r *Ranker) rank(rows *Rows) {
	skipped := r.dense.skipped(rows, r.function)
	r.counted, r.dense.sel = vector.Sized(r.counted, rows.Len+1), r.ranks[:0]
	for row := range rows.Len {
		if r.counted[row] = uint32(len(r.dense.sel)); skipped == nil || !skipped[row] {
			r.dense.sel = append(r.dense.sel, uint32(row))
		}
	}
	count := len(r.dense.sel)
	r.counted[rows.Len], r.ranks = uint32(count), r.dense.sel
	r.ranked.reset(count)
	if count == 0 {
		return
	}
	r.dense.gather(rows, r.function)
	r.members.args, r.members.frame = r.dense.args, &r.ranked
	r.sorter.Sort(r.ranked.sorted, r.members.args[:1], []compare.Direction{r.function.order[0].Direction})
	for rank, row := range r.ranked.sorted {
		r.ranks[row] = uint32(rank)
	}
}

// rankedRows is a subset of some sorted rows, whose members can be found by their place among themselves.
type rankedRows struct {
	sorted []uint32
	len    int
	// words has a bit for each of sorted, and sums is a Fenwick tree of their counts, indexed from 1.
	words []uint64
	sums  []int32
	found []uint32
}

func (s *rankedRows) reset(rows int) {
	words := 1 << bits.Len(uint(rows/64))
	s.sorted, s.len = vector.Iota(s.sorted, 0, rows), 0
	s.words, s.sums = vector.Sized(s.words, words), vector.Sized(s.sums, words)
	clear(s.words)
	clear(s.sums)
}

// flip adds a rank that is absent, by 1, or removes one that is present, by -1.
func (s *rankedRows) flip(rank uint32, by int32) {
	s.words[rank/64] ^= 1 << (rank % 64)
	s.len += int(by)
	for i := int(rank/64) + 1; i < len(s.sums); i += i & -i {
		s.sums[i] += by
	}
}

// between returns the members [lo, hi), in order. They are valid until the next call.
func (s *rankedRows) between(lo, hi int) []uint32 {
	s.found = s.found[:0]
	for place := lo; place < hi; place++ {
		word, left := 0, int32(place)
		for step := len(s.sums) / 2; step > 0; step /= 2 {
			sum := s.sums[word+step]
			passed := ^((left - sum) >> 31)
			word, left = word+step&int(passed), left-sum&passed
		}
		set := s.words[word]
		for range left {
			set &= set - 1
		}
		s.found = append(s.found, s.sorted[64*word+bits.TrailingZeros64(set)])
	}
	return s.found
}
