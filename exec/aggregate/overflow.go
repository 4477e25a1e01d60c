package aggregate

import "math"

// overflowBits is the NaN that stands for a sum of finite floats which passed the range of its
// type. Keeping the fault in the sum itself lets it travel through merges, encodings and summary
// nodes, and fail only the query that asks for that sum.
const overflowBits = 0x7FF8_0BAD_F10A_7001

func hasOverflowed(sum float64) bool { return math.Float64bits(sum) == overflowBits }

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// addChecked adds two values or sums. One that is itself infinite or NaN outweighs an overflow.
func addChecked(a, b float64) float64 {
	if sum := a + b; sum*0 == 0 {
		return sum
	}
	return beyondRange(a, b)
}

func beyondRange(a, b float64) float64 {
	var sum float64
	for _, x := range [...]float64{a, b} {
		if !isFinite(x) && !hasOverflowed(x) {
			sum += x
		}
	}
	if sum == 0 {
		return math.Float64frombits(overflowBits)
	}
	return sum
}
