package aggregate

import (
	"slices"

	"freshet/internal/halt"
	"freshet/internal/vector"
)

// States is one aggregate's state for each of the groups [0, Len).
type States struct {
	function *Function
	kernel   kernel
	watch    halt.Watch
	len      int

	dense  denseRows
	frames *framer
	// spare holds states on their way into these.
	spare *States
	// counted is 0, 1, 2 and so on.
	counted []uint32
}

// NewStates returns the states of no groups.
func (f *Function) NewStates() *States { return &States{function: f, kernel: f.newKernel(f)} }

// Watch lets a cancellation end the work on states that keep their rows, which grows with a group.
func (s *States) Watch(watch halt.Watch) {
	if k, ok := s.kernel.(*collector); ok {
		k.sorter.Watch, k.members.watch = watch, watch
	}
	s.watch = watch
}

// sibling returns the states of no groups, of the same function and with the same watch.
func (s *States) sibling() *States {
	other := s.function.NewStates()
	other.Watch(s.watch)
	return other
}

// Len is the number of groups.
func (s *States) Len() int { return s.len }

// Grow adds groups that have no rows, until there are at least n.
func (s *States) Grow(n int) {
	if n > s.len {
		s.kernel.grow(n)
		s.len = n
	}
}

// Reset leaves n groups that have no rows, and keeps the memory.
func (s *States) Reset(n int) {
	s.kernel.reset()
	s.len = 0
	s.Grow(n)
}

// Clear makes the listed groups forget their rows.
func (s *States) Clear(groups []uint32) { s.kernel.clear(groups) }

// Update adds rows to their groups.
func (s *States) Update(rows *Rows) {
	d := &s.dense
	d.narrow(rows, s.function)
	if len(d.groups) == 0 {
		return
	}
	d.gather(rows, s.function)
	if runs, ok := s.kernel.(runAdder); ok && len(d.ends) > 0 {
		runs.addRuns(d.groups, d.ends, &d.input)
		return
	}
	d.expandRuns()
	s.kernel.add(d.groups, &d.input)
}

// Retract takes back rows that were added. The function must be Retractable.
func (s *States) Retract(rows *Rows) {
	apart := *rows
	apart.Groups = s.upTo(len(rows.Groups))
	spare := s.spareStates(len(rows.Groups))
	spare.Update(&apart)
	spare.kernel.(negator).negate()
	s.Merge(rows.Groups, spare, nil)
}

// Merge adds the rows of from's group sources[i] to groups[i], for each i in turn. Nil sources
// stand for 0, 1, 2 and so on. The states are of the same function, and from may be s if no
// group is merged with itself.
func (s *States) Merge(groups []uint32, from *States, sources []uint32) {
	if sources == nil {
		sources = s.upTo(len(groups))
	}
	s.kernel.merge(groups, from.kernel, sources[:len(groups)])
}

// Finish appends the results of the listed groups, or of all if groups is nil, to a flat vector
// of the result type. The states stay as they are.
func (s *States) Finish(dst *vector.Vector, groups []uint32) error {
	return s.finish(dst, s.orAll(groups))
}

// FinishRange is Finish for the groups [lo, hi).
func (s *States) FinishRange(dst *vector.Vector, lo, hi int) error {
	return s.finish(dst, s.upTo(hi)[lo:])
}

// Encode appends the states of the listed groups, or of all if groups is nil, to flat vectors of
// the function's Fields.
func (s *States) Encode(fields []*vector.Vector, groups []uint32) {
	s.kernel.encode(fields, s.orAll(groups))
}

// Absorb merges row i of encoded states, whose vectors may have any form, into groups[i].
func (s *States) Absorb(groups []uint32, fields []*vector.Vector) error {
	spare := s.spareStates(len(groups))
	if err := spare.kernel.decode(spare.dense.flatten(fields)); err != nil {
		return err
	}
	s.Merge(groups, spare, nil)
	return nil
}

// Footprint is the memory that the states take.
func (s *States) Footprint() int64 {
	bytes := s.kernel.footprint() + s.dense.footprint() + footprintOf(s.counted)
	if s.spare != nil {
		bytes += s.spare.Footprint()
	}
	if s.frames != nil {
		bytes += s.frames.footprint()
	}
	return bytes
}

func (s *States) spareStates(n int) *States {
	if s.spare == nil {
		s.spare = s.sibling()
	}
	s.spare.Reset(n)
	return s.spare
}

func (s *States) orAll(groups []uint32) []uint32 {
	if groups == nil {
		return s.upTo(s.len)
	}
	return groups
}

// firstNumbers spares small queries from counting.
var firstNumbers = vector.Iota(nil, 0, 4*vector.BatchRows)

// upTo returns the numbers below n, which must not be changed.
func (s *States) upTo(n int) []uint32 {
	if n <= len(firstNumbers) {
		return firstNumbers[:n:n]
	}
	s.counted = slices.Grow(s.counted, max(0, n-len(s.counted)))
	for i := len(s.counted); i < n; i++ {
		s.counted = append(s.counted, uint32(i))
	}
	return s.counted[:n:n]
}
