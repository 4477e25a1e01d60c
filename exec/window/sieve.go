package window

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// heapSlotsPerRow bounds a sieve's memory when k is large and partitions are small: a partition
// gets its heap only once it has shown a row for that many slots.
const heapSlotsPerRow = 8

// canSieve reports whether only a partition's first rows are wanted, and can be told by a score.
func (w *Window) canSieve() bool {
	if w.first == Unbounded {
		return false
	}
	if len(w.spec.Order) == 0 {
		return !w.usesPeers()
	}
	t := w.input.Types()[w.spec.Order[0].Column]
	return compare.Words(t) > 0 || t.Kind == types.KindText
}

// sieve returns input without most of the rows that are not among their partition's first.
func (w *Window) sieve(ctx *op.Context, input op.Stream) op.Stream {
	stream := &op.Closing{}
	stream.Stream = op.Transform(input, func() op.Step {
		s := &sieve{ctx: ctx, order: w.spec.Order, k: w.first, partitioner: w.newPartitioner(ctx), held: ctx.Reserve()}
		stream.OnClose.Add(s.held.Release)
		return s.step
	})
	return stream
}

// sieve drops a row once it has seen k rows of that partition with lower scores. A score stands
// for the first sort key, so that a lower one means an earlier row; rows that tie are all kept,
// and left to the sort.
type sieve struct {
	ctx   *op.Context
	order []op.SortKey
	k     int
	// partitioner is nil once the partitions have proved too many, and every row then passes.
	partitioner *partitioner

	// bars has the kth lowest score of each partition so far, or a higher one.
	bars []int64
	// places has the end of each partition's heap, or else minus the number of its rows so far.
	places []int
	// heaps holds a max-heap of the k lowest scores for each partition that has one.
	heaps []int64
	held  op.Reservation

	arrived int64
	scores  []int64
	sel     []uint32
	mask    []uint64
	out     op.Batch
}

func (s *sieve) step(b *op.Batch) (*op.Batch, error) {
	if s.partitioner == nil {
		return b, nil
	}
	sel := s.sift(b, s.partitioner.identify(b))
	bytes := s.partitioner.footprint() + s.footprint()
	if s.ctx.MustSpill(2 * bytes * int64(s.ctx.Cores)) {
		s.partitioner, s.bars, s.places, s.heaps, bytes = nil, nil, nil, nil, 0
	}
	return s.out.Narrow(b, sel), s.held.Resize(bytes)
}

func (s *sieve) footprint() int64 {
	return 8*int64(cap(s.bars)+cap(s.places)+cap(s.heaps)+cap(s.scores)) + 4*int64(cap(s.sel))
}

// sift lists the rows of b that pass, given the partition of each that counts.
func (s *sieve) sift(b *op.Batch, ids []uint32) []uint32 {
	scores := s.score(b)[:len(ids)]
	var sel []uint32
	if s.partitioner != nil && s.partitioner.keys == nil && b.Sel == nil && len(b.Runs) > 0 && longRun*len(b.Runs) <= b.Len {
		sel = s.hopefulInRuns(b.Runs, scores)
	} else {
		sel = s.hopefulRows(ids, scores)
	}
	// Values tend to rise as they arrive, so going from the likelier end lowers the bars soonest.
	at, end, stride := 0, len(sel), 1
	if len(s.order) > 0 && s.order[0].Descending {
		at, end, stride = len(sel)-1, -1, -1
	}
	for ; at != end; at += stride {
		if i := sel[at]; scores[i] <= s.bar(ids[i]) {
			s.offer(ids[i], scores[i])
		}
	}
	sel = slices.DeleteFunc(sel, func(i uint32) bool { return scores[i] > s.bars[ids[i]] })
	if s.sel = sel; b.Sel != nil {
		vector.Gather(sel, b.Sel, sel)
	}
	return sel
}

func (s *sieve) bar(id uint32) int64 {
	if int(id) >= len(s.bars) {
		return math.MaxInt64
	}
	return s.bars[id]
}

// hopefulRows lists the scores that are not above their partition's bar.
func (s *sieve) hopefulRows(ids []uint32, scores []int64) []uint32 {
	sel := s.sel[:0]
	for i, id := range ids {
		if scores[i] <= s.bar(id) {
			sel = append(sel, uint32(i))
		}
	}
	return sel
}

// longRun is the mean length of run from which comparing each with its bar at once pays.
const longRun = 32

// hopefulInRuns is hopefulRows for partitions that are series.
func (s *sieve) hopefulInRuns(runs []scan.Run, scores []int64) []uint32 {
	sel, start := s.sel[:0], uint32(0)
	for _, run := range runs {
		s.mask = vector.Sized(s.mask, simd.MaskWords(int(run.End-start)))
		own, bar := scores[start:run.End], s.bar(run.Series)
		if part := len(own) / s.k; bar == math.MaxInt64 && part >= longRun {
			// Each of k parts has a score that is at most the highest of their lowest.
			bar = math.MinInt64
			for i := range s.k {
				bar = max(bar, simd.Min(own[i*part:][:part]))
			}
		}
		simd.Compare(s.mask, own, simd.LessEqual, bar)
		for i, word := range s.mask {
			for ; word != 0; word &= word - 1 {
				sel = append(sel, start+uint32(64*i+bits.TrailingZeros64(word)))
			}
		}
		start = run.End
	}
	return sel
}

// score returns one for each row of b that counts. With no order, it is the order of arrival.
func (s *sieve) score(b *op.Batch) []int64 {
	if len(s.order) == 0 {
		s.scores = vector.Sized(s.scores, b.Count())
		for i := range s.scores {
			s.scores[i] = s.arrived
			s.arrived++
		}
		return s.scores
	}
	key := s.order[0]
	col := b.Cols[key.Column]
	if col.Type.Kind == types.KindText {
		s.scoreText(b, col)
	} else {
		s.scores = compare.Ordinals(s.scores, col, b.Sel, 0)
	}
	scores := s.scores
	if key.Descending {
		simd.MultiplyAdd(scores, -1, -1)
	}
	if col.MayHaveNulls() {
		null := int64(math.MaxInt64)
		if key.NullsFirst {
			null = math.MinInt64
		}
		for i := range scores {
			if col.IsNull(b.Row(i)) {
				scores[i] = null
			}
		}
	}
	return scores
}

// scoreText scores by the first eight bytes.
func (s *sieve) scoreText(b *op.Batch, col *vector.Vector) {
	s.scores = vector.Sized(s.scores, b.Count())
	for i := range s.scores {
		var head [8]byte
		stored, at := col.Locate(b.Row(i))
		copy(head[:], stored.Bytes(at))
		s.scores[i] = int64(binary.BigEndian.Uint64(head[:])) ^ math.MinInt64
	}
}

// offer counts a score that is not above its partition's bar.
func (s *sieve) offer(id uint32, score int64) {
	for int(id) >= len(s.bars) {
		s.bars, s.places = append(s.bars, math.MaxInt64), append(s.places, 0)
	}
	if s.k == 1 {
		s.bars[id] = score
		return
	}
	if s.places[id] <= 0 {
		if s.places[id]--; -s.places[id]*heapSlotsPerRow < s.k {
			return
		}
		for range s.k {
			s.heaps = append(s.heaps, math.MaxInt64)
		}
		s.places[id] = len(s.heaps)
	}
	heap := s.heaps[s.places[id]-s.k : s.places[id]]
	at := 0
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1] > heap[child] {
			child++
		}
		if heap[child] <= score {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = score
	s.bars[id] = heap[0]
}
