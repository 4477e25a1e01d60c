package aggregate

import (
	"math"

	"freshet/internal/plan"
	"freshet/internal/simd"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// spreadForm tells the variances and the deviations apart.
type spreadForm struct{ sample, root bool }

func resolveSpread(form spreadForm) resolver {
	return func(args []types.Type) *Function {
		if len(args) != 1 {
			return nil
		}
		t := settle(args[0], types.Float64)
		if !t.IsNumber() {
			return nil
		}
		return &Function{
			URN: plan.URNFreshet, Args: []types.Type{t}, Result: types.Float64,
			Fields: []types.Type{types.Int64, types.Float64, types.Float64, types.Float64},
			family: spreading, newKernel: func(*Function) kernel { return &spread{spreadForm: form, scale: int(t.Scale)} },
		}
	}
}

// moments has the mean as pivot + offset, where the pivot lies among the values. Differences of
// means so keep their digits even when the values are huge and close together.
type moments struct {
	n             int64
	pivot, offset float64
	// squares is the sum of the squared distances from the mean. It is NaN if some value is not
	// finite, and otherwise infinite once it has overflowed.
	squares float64
}

// add returns how far x is from the mean before it.
func (m *moments) add(x float64) (apart float64) {
	if m.n == 0 {
		m.pivot = x
	}
	m.n++
	apart = (x - m.pivot) - m.offset
	m.offset += apart * (1 / float64(m.n))
	squares := m.squares + apart*((x-m.pivot)-m.offset)
	if !isFinite(squares) {
		if squares = math.NaN(); isFinite(x) && !math.IsNaN(m.squares) {
			squares = math.Inf(1)
		}
	}
	m.squares = squares
	return apart
}

func (m *moments) mean() float64 { return m.pivot + m.offset }

// distanceTo is how far another mean lies above this one.
func (m *moments) distanceTo(other moments) float64 {
	return (other.pivot - m.pivot) + (other.offset - m.offset)
}

var errSquaresOverflow = sqlerr.New(sqlerr.OutOfRange, "a sum of squares is out of range for type double precision")

func (m *moments) merge(other moments) {
	if m.n == 0 {
		*m = other
	} else if other.n > 0 {
		apart := m.distanceTo(other)
		shift := apart * (float64(other.n) / float64(m.n+other.n))
		squares := m.squares + (other.squares + apart*shift*float64(m.n))
		if math.IsNaN(squares) && !math.IsNaN(m.squares) && !math.IsNaN(other.squares) {
			squares = math.Inf(1)
		}
		m.squares = squares
		m.offset += shift
		m.n += other.n
	}
}

// momentsOf takes two passes, the second of which also finds the rounding error of the first.
func momentsOf(values []float64) moments {
	n := float64(len(values))
	pivot := simd.SumFloat(values) / n
	var sum0, sum1, sum2, sum3, squares0, squares1, squares2, squares3 float64
	rest := values
	for ; len(rest) >= 4; rest = rest[4:] {
		a, b, c, d := rest[0]-pivot, rest[1]-pivot, rest[2]-pivot, rest[3]-pivot
		sum0, sum1, sum2, sum3 = sum0+a, sum1+b, sum2+c, sum3+d
		squares0, squares1, squares2, squares3 = squares0+a*a, squares1+b*b, squares2+c*c, squares3+d*d
	}
	for _, x := range rest {
		sum0, squares0 = sum0+(x-pivot), squares0+(x-pivot)*(x-pivot)
	}
	sum, squares := (sum0+sum1)+(sum2+sum3), (squares0+squares1)+(squares2+squares3)
	if !isFinite(squares) {
		var m moments
		for _, x := range values {
			m.add(x)
		}
		return m
	}
	return moments{n: int64(len(values)), pivot: pivot, offset: sum / n, squares: max(0, squares-sum*(sum/n))}
}

// spread works on decimals without their point, which floats hold exactly.
type spread struct {
	array[moments]
	spreadForm
	scale  int
	floats []float64
}

func (k *spread) add(groups []uint32, in *input) {
	states, values := k.states, asFloats(in.args[0], &k.floats)[:len(groups)]
	for i, g := range groups {
		states[g].add(values[i])
	}
}

func (k *spread) addRuns(groups, ends []uint32, in *input) {
	values, start := asFloats(in.args[0], &k.floats), uint32(0)
	for run, end := range ends {
		k.states[groups[run]].merge(momentsOf(values[start:end]))
		start = end
	}
}

func (k *spread) merge(groups []uint32, from kernel, sources []uint32) {
	others := from.(*spread).states
	for i, g := range groups {
		k.states[g].merge(others[sources[i]])
	}
}

func (k *spread) finish(dst *vector.Vector, groups []uint32) error {
	out, unit := vector.Extend[float64](dst, len(groups)), math.Pow10(2*k.scale)
	for i, g := range groups {
		freedom := k.states[g].n
		if k.sample {
			freedom--
		}
		if freedom <= 0 {
			setNull(dst, len(groups), i)
			continue
		}
		if math.IsInf(k.states[g].squares, 0) {
			return errSquaresOverflow
		}
		if out[i] = k.states[g].squares / float64(freedom) / unit; k.root {
			out[i] = math.Sqrt(out[i])
		}
	}
	return nil
}
