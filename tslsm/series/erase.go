package series

import (
	"encoding/binary"
	"slices"
	"strconv"

	"freshet/internal/keymap"
	"freshet/internal/vector"
)

// Ids are dense and tags distinct, so a series cannot be removed. It is erased by giving it tags
// that say nothing: NULLs, and in one column a number that no other series has there.

// firstStandIn is far from the numbers that people give to things.
const firstStandIn = 1<<30 + 1<<20 + 7

// carrier returns the place of a column with room for any number of stand-ins, or -1.
func (t *Tags) carrier() int {
	return slices.IndexFunc(t.Cols, func(col *vector.Vector) bool {
		return col.Type.Width() >= 4 || col.Type.Width() == 0 && !col.Type.IsArray()
	})
}

// Erasable reports whether the series columns can hold stand-ins.
func (t *Tags) Erasable() bool { return t.carrier() >= 0 }

// Erase keeps one series for each flag, erases those whose flag is false, and forgets the rest. It
// does so only if store, which is given the new tags, succeeds; no write begins meanwhile. While
// one is under way it does nothing, and is false.
func (r *Registry) Erase(keep []bool, store func(tags []*vector.Vector) error) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.writers > 0 {
		return false, nil
	}
	old := r.Tags()
	tags, standIn := make([]*vector.Vector, len(old.Cols)), make([]*vector.Vector, len(old.Cols))
	for i, col := range old.Cols {
		tags[i], standIn[i] = vector.New(col.Type), vector.Null(col.Type)
	}
	carrier, number := standIn[old.carrier()], uint64(firstStandIn)
	for id, kept := range keep {
		from, row := old.Cols, id
		for taken := !kept; taken; number++ {
			setNumber(carrier, number)
			from, row, taken = standIn, 0, r.ids.Find(standIn, 1, nil, nil)[0] != keymap.Missing
		}
		for i, col := range tags {
			col.AppendRange(from[i], row, row+1)
		}
	}
	if err := store(tags); err != nil {
		return false, err
	}
	r.restart(tags, len(keep))
	return true, nil
}

func setNumber(v *vector.Vector, number uint64) {
	if v.Reset(v.Type); v.Type.Width() == 0 {
		v.AppendBytes(strconv.AppendUint(nil, number, 10))
		return
	}
	value := vector.Extend[byte](v, 1)
	clear(value)
	copy(value, binary.LittleEndian.AppendUint64(nil, number))
}

// Clear forgets every series, for recovery to add them again.
func (r *Registry) Clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.restart(r.Tags().Cols, 0)
}
