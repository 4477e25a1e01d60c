package tslsm

import (
	"math"
	"slices"
	"sort"
	"time"

	"freshet/internal/scan"
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/storepb"
	"freshet/tslsm/tombstone"
)

// EventClock returns a table's event clock, and the writes that it has had since a pinned commit.
func (s *Snapshot) EventClock(id, after uint64) scan.EventClock {
	t := s.catalog.byID[id].table
	t.mu.Lock()
	defer t.mu.Unlock()
	through := t.writes.through(s.SeqOf(id))
	return scan.EventClock{Latest: through.latest(), Since: through[len(through.through(after)):]}
}

// noteTimes takes in the stored times of some staged rows.
func (c *change) noteTimes(times []int64, timeType types.Type, now time.Time) {
	if c.times == nil {
		c.times = &storepb.EventTimes{Oldest: math.MaxInt64, Highest: scan.NoClock}
	}
	ticks := timeType.TicksPerSecond() / 1e6
	micros := func(time int64) int64 { return (max(time, math.MinInt64+ticks) - (time%ticks+ticks)%ticks) / ticks }
	limit := now.Add(scan.FutureMargin).UnixMicro() * ticks
	oldest, highest := simd.MinMax(times)
	if c.times.Oldest = min(c.times.Oldest, micros(oldest)); highest > limit {
		highest = oldest
		for _, time := range times {
			if time <= limit {
				highest = max(highest, time)
			} else if time != scan.NullTime {
				c.times.FutureRows++
			}
		}
	}
	if highest <= limit {
		c.times.Highest = max(c.times.Highest, micros(highest))
	}
}

// writes is a table's history of its event clock, back to the oldest commit that is pinned or held.
// It is appended to or replaced, never changed.
type writes []scan.Write

func (w writes) through(seq uint64) writes {
	n := sort.Search(len(w), func(i int) bool { return w[i].Last > seq })
	return w[:n:n]
}

func (w writes) latest() (last scan.Write) {
	if len(w) > 0 {
		last = w[len(w)-1]
	}
	return last
}

// A history is pruned whenever it has grown by writesPerPruning and doubled. If it is then still
// longer than maxWrites, its older half is thinned.
const (
	writesPerPruning = 256
	maxWrites        = 1 << 15
)

// noteWrite needs t.mu.
func (t *table) noteWrite(first, last uint64, wall int64, times *storepb.EventTimes) {
	write := scan.Write{First: first, Last: last, Wall: wall, Before: scan.NoClock, Oldest: times.Oldest, Highest: times.Highest, FutureRows: times.FutureRows}
	if len(t.writes) > 0 {
		before := t.writes.latest()
		write.Wall = max(wall, before.Wall)
		write.Before, write.Highest = min(before.Highest, write.Wall), max(before.Highest, times.Highest)
		write.FutureRows += before.FutureRows
	}
	if t.writes = append(t.writes, write); len(t.writes) >= min(2*t.prunedWrites, t.prunedWrites+maxWrites/4)+writesPerPruning {
		pins := t.store.pinsOf(t, noCommit)
		if t.writes = slices.Clone(t.writes.needed(pins)); len(t.writes) > maxWrites {
			t.writes = t.writes.thinned(pins.Commits)
		}
		t.prunedWrites = len(t.writes)
	}
}

// needed starts with the last write by the oldest commit that can be read.
func (w writes) needed(pins tombstone.Pins) writes {
	return w[max(0, len(w.through(pins.Oldest()))-1):]
}

// thinned joins the older writes in pairs, but not across a pinned commit. The rows of a pair then
// count as written under the first one's clock, so none is taken for later than it was.
func (w writes) thinned(pinned []uint64) (kept writes) {
	for i := 0; i < len(w); i++ {
		write := w[i]
		if at, _ := slices.BinarySearch(pinned, write.Last); i < len(w)/2 && (at == len(pinned) || pinned[at] >= w[i+1].Last) {
			i++
			write = w[i]
			write.First, write.Before, write.Oldest = w[i-1].First, w[i-1].Before, min(w[i-1].Oldest, write.Oldest)
		}
		kept = append(kept, write)
	}
	return kept
}

// sealedWrites returns the history that the manifest is to have. The last write of a seal may have
// been pruned since, and is then all of it.
func (t *table) sealedWrites(pins tombstone.Pins) writes {
	kept := t.writes.needed(pins).through(t.sealed.seq)
	if last := t.sealed.lastWrite; last.Last > kept.latest().Last {
		return append(kept, last)
	}
	return kept
}

// writeFields is the number of a scan.Write's fields, each of which is stored as a column.
const writeFields = 7

func (w writes) record() []*storepb.Columns {
	cols := vector.NewBatch(slices.Repeat([]types.Type{types.Int64}, writeFields)).Cols
	for _, write := range w {
		for i, value := range [writeFields]int64{int64(write.First), int64(write.Last), write.Wall, write.Before, write.Oldest, write.Highest, write.FutureRows} {
			vector.Append(cols[i], value)
		}
	}
	return new(packer).packAll(0, len(w), cols...)
}

func writesOf(record []*storepb.Columns) (w writes, err error) {
	cols, err := unpackSeqs(writeFields, record)
	for row := 0; err == nil && row < len(cols[0]); row++ {
		field := func(i int) int64 { return int64(cols[i][row]) }
		w = append(w, scan.Write{First: cols[0][row], Last: cols[1][row], Wall: field(2), Before: field(3), Oldest: field(4), Highest: field(5), FutureRows: field(6)})
	}
	return w, err
}
