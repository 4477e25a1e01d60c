package kafka

import (
	"math"
	"regexp"
	"slices"
	"strconv"

	"freshet/internal/connect"
)

// share is the partitions that a source reads: those in any of its runs, or all if it has none.
type share []run

// run is every step-th partition from first to last.
type run struct{ first, last, step int32 }

var (
	runEntry    = regexp.MustCompile(`^(\d{1,9})(?:\s*-\s*(\d{1,9})|\s+mod\s+(\d{1,9}))?$`)
	offsetEntry = regexp.MustCompile(`^(\d{1,9})\s*:\s*(\d{1,18})$`)
)

// parseShare reads a list such as "0, 4-7" or "1 mod 2".
func parseShare(link connect.Link) (s share, _ error) {
	for _, entry := range link.List("partitions") {
		parts := runEntry.FindStringSubmatch(entry)
		if parts == nil {
			return nil, connect.Invalid("partitions has %q, which is none of a number, a range as in 4-7, and a remainder as in 1 mod 2", entry)
		}
		r := run{first: number[int32](parts[1]), last: number[int32](parts[1]), step: 1}
		switch {
		case parts[2] != "":
			r.last = number[int32](parts[2])
		case parts[3] != "":
			r.last, r.step = math.MaxInt32, number[int32](parts[3])
		}
		if r.last < r.first || parts[3] != "" && r.step <= r.first {
			return nil, connect.Invalid("partitions has %q, which names no partition", entry)
		}
		s = append(s, r)
	}
	if len(s) == 0 && link.Options["partitions"] != "" {
		return nil, connect.Invalid("partitions names no partition")
	}
	return s, nil
}

// number reads digits that are known to fit.
func number[T int32 | int64](digits string) T {
	value, _ := strconv.ParseInt(digits, 10, 64)
	return T(value)
}

func (s share) has(partition int32) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(r run) bool {
		return r.first <= partition && partition <= r.last && (partition-r.first)%r.step == 0
	})
}

// beyond finds a partition that is named outright, and that a topic of so many lacks.
func (s share) beyond(count int32) (int32, bool) {
	for _, r := range s {
		if r.last >= count && r.last != math.MaxInt32 {
			return r.last, true
		}
	}
	return 0, false
}

// parseOffsets reads a list such as "0:1200, 3:77".
func parseOffsets(link connect.Link, wanted share) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	for _, entry := range link.List("start_offsets") {
		parts := offsetEntry.FindStringSubmatch(entry)
		if parts == nil {
			return nil, connect.Invalid("start_offsets has %q, which is not partition:offset", entry)
		}
		partition := number[int32](parts[1])
		if !wanted.has(partition) {
			return nil, connect.Invalid("start_offsets has partition %d, which is not among partitions", partition)
		}
		offsets[partition] = number[int64](parts[2])
	}
	return offsets, nil
}
