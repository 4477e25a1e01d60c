package read

import (
	"bytes"
	"context"
	"math/bits"
	"slices"

	"freshet/internal/halt"
	"freshet/internal/kernel"
	"freshet/internal/simd"
	"freshet/internal/vector"
	"freshet/tslsm/part"
)

// place is where the row of a key lies. Its part counts from 1, and is 0 if there is none.
type place struct {
	part, row uint32
	seq       uint64
}

// locate finds, among some parts, the row that counts for each of some ascending whole keys. A key
// has at most one, so its search ends there. That is mostly in the last part that has the key.
func (t *Tree) locate(ctx context.Context, parts []part.Part, keys *vector.Vector, places []place) error {
	probes, candidates := make([]part.Probe, keys.Len), make([]uint32, keys.Len)
	for i := range probes {
		probes[i] = part.ProbeOf(keys.Bytes(i))
	}
	pending := vector.Iota(nil, 0, keys.Len)
	for at := len(parts) - 1; at >= 0 && len(pending) > 0; at-- {
		index, err := parts[at].Index()
		if err != nil {
			return err
		}
		sought := index.Select(probes, pending, candidates)
		if len(sought) == 0 {
			continue
		}
		s := searcher{ctx: ctx, tree: t, part: parts[at], info: parts[at].Info(), index: index}
		if err := s.findAll(keys, probes, sought, uint32(at+1), places); err != nil {
			return err
		}
		left := 0
		for _, i := range pending {
			if pending[left] = i; places[i].part == 0 {
				left++
			}
		}
		pending = pending[:left]
	}
	return nil
}

// searcher finds ascending keys in one part.
type searcher struct {
	ctx   context.Context
	tree  *Tree
	part  part.Part
	info  *part.Info
	index *part.Index
	// windows is on the columns that lead the shape.
	windows [part.KeyAt + 1]window
	// block and row are the first of each that start after the last key.
	block, row int
	// end is past the rows of all the keys.
	end int
}

func (s *searcher) findAll(keys *vector.Vector, probes []part.Probe, sought []uint32, number uint32, places []place) (err error) {
	defer func() {
		for i := range s.windows {
			s.windows[i].close()
		}
	}()
	if s.end = s.info.Rows; s.index.Chains == nil && len(sought) > 1 {
		if err := s.narrow(keys.Bytes(int(sought[0])), keys.Bytes(int(sought[len(sought)-1])), len(sought)); err != nil {
			return err
		}
	}
	for done, i := range sought {
		found := place{part: number}
		if s.index.Chains != nil {
			found.row, found.seq, err = s.findChained(keys.Bytes(int(i)), probes[i])
		} else {
			found.row, found.seq, err = s.findSorted(keys.Bytes(int(i)), len(sought)-done)
		}
		if err != nil {
			return err
		}
		if found.seq != 0 {
			places[i] = found
		}
	}
	return nil
}

// A search that misses the cache costs about as much as streaming linesPerSearch lines into it, of
// which it holds mostLines.
const (
	lineBytes      = 64
	linesPerSearch = 32
	mostLines      = 8 << 10
)

// narrow finds the rows among which so many keys lie, and fetches those in memory ahead if the keys lie close.
func (s *searcher) narrow(first, last []byte, count int) error {
	if firsts := s.index.Firsts; !s.info.Whole {
		s.block = firstAbove(firsts, 0, firsts.Len, firsts.Len, first)
		s.row, s.end = int(s.info.Start(max(0, s.block-1))), int(s.info.Start(firstAbove(firsts, s.block, firsts.Len, firsts.Len, last)))
		return nil
	}
	keys, _, err := s.at(part.KeyAt, 0)
	if err != nil {
		return err
	}
	s.row = firstAbove(keys, 0, keys.Len, keys.Len, first)
	s.end = firstAbove(keys, s.row, keys.Len, keys.Len, last)
	offsets := keys.Offsets[s.row : s.end+1]
	if data := keys.Data[offsets[0]:offsets[len(offsets)-1]]; len(data)/lineBytes <= min(linesPerSearch*count, mostLines) {
		prefetchAll(vector.Cast[byte](offsets))
		prefetchAll(data)
	}
	return nil
}

func prefetchAll(data []byte) {
	var lines [64]uint32
	for i := range lines {
		lines[i] = uint32(i * lineBytes)
	}
	for some := range slices.Chunk(data, len(lines)*lineBytes) {
		simd.Prefetch(some, lines[:(len(some)+lineBytes-1)/lineBytes])
	}
}

// findChained, like findSorted, returns a _seq of 0 if no row with the key counts.
func (s *searcher) findChained(key []byte, probe part.Probe) (uint32, uint64, error) {
	for row := range s.index.Chains.Rows(key, probe) {
		if _, seq, err := s.try(row, key); seq != 0 || err != nil {
			return row, seq, err
		}
	}
	return 0, 0, nil
}

// findSorted is told how many keys are left, so that it knows about how far on the next lies.
func (s *searcher) findSorted(key []byte, left int) (uint32, uint64, error) {
	lo, hi, stride := s.row, s.end, (s.end-s.row)/left
	if !s.info.Whole {
		if s.block = firstAbove(s.index.Firsts, s.block, s.index.Firsts.Len, stride/part.BlockRows, key); s.block == 0 {
			return 0, 0, nil
		}
		lo, hi = max(lo, int(s.info.Start(s.block-1))), int(s.info.Start(s.block))
	}
	if lo < hi {
		keys, at, err := s.at(part.KeyAt, uint32(lo))
		if err != nil {
			return 0, 0, err
		}
		s.row = lo - at + firstAbove(keys, at, at+hi-lo, stride, key)
	}
	for row := s.row - 1; row >= 0; row-- {
		if hasKey, seq, err := s.try(uint32(row), key); !hasKey || seq != 0 || err != nil {
			return uint32(row), seq, err
		}
	}
	return 0, 0, nil
}

// firstAbove returns the first of the ascending keys [lo, hi) that is above a key, or hi. It is
// expected about a stride on.
func firstAbove(keys *vector.Vector, lo, hi, stride int, key []byte) int {
	for step := 1 << bits.Len(uint(stride)); lo+step <= hi; step *= 2 {
		if bytes.Compare(keys.Bytes(lo+step-1), key) > 0 {
			hi = lo + step - 1
			break
		}
		lo += step
	}
	for lo < hi {
		if middle := (lo + hi) / 2; bytes.Compare(keys.Bytes(middle), key) > 0 {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo
}

// try reports whether a row has a key, and returns its _seq if it also counts.
func (s *searcher) try(row uint32, key []byte) (hasKey bool, seq uint64, err error) {
	values, at, err := s.at(part.KeyAt, row)
	if err != nil || !bytes.Equal(values.Bytes(at), key) {
		return false, 0, err
	}
	if values, at, err = s.at(part.SeqAt, row); err != nil {
		return false, 0, err
	}
	seq, time := vector.Values[uint64](values)[at], int64(0)
	if len(s.tree.Hidden.Cuts) > 0 {
		if values, at, err = s.at(part.TimeAt, row); err != nil {
			return false, 0, err
		}
		time = vector.Values[int64](values)[at]
	}
	if seq <= s.tree.After || seq > s.tree.Through || s.tree.Hidden.removes(time, seq) {
		seq = 0
	}
	return true, seq, nil
}

// at returns the values around a row in one of the leading columns, and its place among them.
func (s *searcher) at(column int, row uint32) (_ *vector.Vector, at int, err error) {
	w := &s.windows[column]
	if !w.holds(row) {
		err = w.move(s.ctx, s.part, s.tree.Shape.Columns[column], row)
	}
	return w.values, int(row - w.start), err
}

// byPart sorts the places that were found. It returns their numbers, and where those of each part end.
func byPart(places []place, parts int) (found []uint32, ends []uint32) {
	ids := make([]uint32, len(places))
	for i, p := range places {
		ids[i] = p.part
	}
	sorted, starts := kernel.SortByID(nil, nil, nil, ids, parts+1, halt.Watch{})
	missing, ends := starts[1], starts[2:]
	for i := range ends {
		ends[i] -= missing
	}
	return sorted[missing:], ends
}
