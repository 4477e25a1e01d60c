package window

import (
	"freshet/internal/types"
	"freshet/internal/vector"
)

// RowNumber counts a partition's rows from 1.
func RowNumber() Call {
	return Call{result: types.Int64, numbers: true, ranks: true, newEvaluator: stateless(func(out *vector.Vector, s *stretch) {
		for _, p := range s.parts {
			numbers := vector.Extend[int64](out, p.hi-p.lo)
			for i := range numbers {
				numbers[i] = int64(p.lo - p.first + 1 + i)
			}
		}
	}).new}
}

// Rank is the row number of a row's first peer.
func Rank() Call {
	return Call{result: types.Int64, numbers: true, ranks: true, reach: reach{peers: true}, newEvaluator: byPeers(func(p, g part) int64 {
		return int64(g.first - p.first + 1)
	}).new}
}

// DenseRank counts a partition's groups of peers from 1.
func DenseRank() Call {
	return Call{result: types.Int64, ranks: true, reach: reach{peers: true}, newEvaluator: func() evaluator {
		var groups int64
		return byPeers(func(p, g part) int64 {
			if g.lo == p.first {
				groups = 0
			}
			if g.lo == g.first {
				groups++
			}
			return groups
		})
	}}
}

// PercentRank is the share of a partition's other rows that come before a row's peers.
func PercentRank() Call {
	return Call{result: types.Float64, reach: reach{ahead: Unbounded, peers: true}, newEvaluator: byPeers(func(p, g part) float64 {
		return float64(g.first-p.first) / float64(max(1, p.end-p.first-1))
	}).new}
}

// CumeDist is the share of a partition that comes before a row or ties with it.
func CumeDist() Call {
	return Call{result: types.Float64, reach: reach{ahead: Unbounded, peers: true}, newEvaluator: byPeers(func(p, g part) float64 {
		return float64(g.end-p.first) / float64(p.end-p.first)
	}).new}
}

// byPeers gives each group of peers, g, in a part of a partition, p, one value.
func byPeers[T int64 | float64](value func(p, g part) T) stateless {
	return func(out *vector.Vector, s *stretch) {
		values := vector.Extend[T](out, s.hi-s.lo)
		for _, p := range s.parts {
			for g := s.group(p, p.lo); g.lo < p.hi; g = s.group(p, g.hi) {
				fill(values[g.lo-s.lo:g.hi-s.lo], value(p, g))
			}
		}
	}
}

// Ntile divides a partition into a positive number of tiles, the first of which may have one row
// more than the others, and numbers them from 1.
func Ntile(tiles int64) Call {
	count := clamp(tiles)
	return Call{result: types.Int64, reach: reach{ahead: Unbounded}, newEvaluator: stateless(func(out *vector.Vector, s *stretch) {
		for _, p := range s.parts {
			size, larger := (p.end-p.first)/count, (p.end-p.first)%count
			numbers := vector.Extend[int64](out, p.hi-p.lo)
			for i := range numbers {
				if row := p.lo - p.first + i; row < larger*(size+1) {
					numbers[i] = int64(row/(size+1) + 1)
				} else {
					numbers[i] = int64((row-larger)/size + 1)
				}
			}
		}
	}).new}
}
