package aggregate

import (
	"cmp"
	"math"

	"freshet/internal/int128"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// A summary node holds these fields of a column, as many as its type has use for:
//
//	first, last       every column, and all that _seq has; NULL if that row's value is
//	count             of the values that are not NULL
//	min, max          types of fixed width
//	sum               numbers and intervals; the fields of the state of sum after its count
//	scatter, residue  numbers; see below
//	quantile sketch   numbers, on request
//	distinct sketch   on request
//
// The state of a variance does not pack: its mean and its squares are quotients. But scatter, the
// count times the squares, has just twice as many decimals as the values. And residue, by which
// the mean differs from sum/count, is 0 unless the values are huge and close together.
const (
	firstField = iota
	lastField
	countField
	minField
	maxField
	sumField
)

// nodeLayout is the positions of the fields that move with the type. Each is 0 if it is absent.
type nodeLayout struct{ min, sum, scatter, quantile, distinct int }

func layoutOf(t types.Type) nodeLayout {
	switch {
	case t.Width() == 0:
		return nodeLayout{distinct: minField}
	case t == types.Interval:
		return nodeLayout{min: minField, sum: sumField, distinct: sumField + sumWidth(t)}
	case t.IsNumber():
		scatter := sumField + sumWidth(t)
		return nodeLayout{min: minField, sum: sumField, scatter: scatter, quantile: scatter + 2, distinct: scatter + 3}
	}
	return nodeLayout{min: minField, distinct: sumField}
}

func sumWidth(t types.Type) int { return len(sumFields(t)) - 1 }

// InNodes reports whether summary nodes can stand for the rows of a column that is f's first
// argument. For first and last, the others must be the table's time and _seq.
func (f *Function) InNodes(column *catalogpb.Column) bool {
	switch {
	case f.family == unsummarized:
		return false
	case column.Id == catalogpb.SeqColumn:
		return f.Pick == First || f.Pick == Last
	case f.Pick == Least || f.Pick == Greatest:
		return layoutOf(f.Args[0]).min > 0
	case f.family == quantiles:
		return column.Sketches && f.Args[0].IsNumber()
	case f.family == counting:
		return len(f.Args) == 1 && f.nullable == nil
	case f.family == distincts:
		return column.Sketches
	}
	return true
}

// Nodes is a batch of summary nodes on its way into states.
type Nodes struct {
	// Fields holds the node fields of each argument that is a column.
	Fields [][]*vector.Vector
	// Fraction is the second argument of approx_quantile, as one row, and otherwise nil.
	Fraction *vector.Vector
	// Rows is the number of rows under each node, and Groups their group.
	Rows   []int64
	Groups []uint32
}

// UpdateNodes adds the rows under nodes to their groups.
func (s *States) UpdateNodes(nodes *Nodes) error {
	f, groups := s.function, nodes.Groups
	if len(f.Args) == 0 {
		return s.Absorb(groups, []*vector.Vector{vector.Of(types.Int64, nodes.Rows...)})
	}
	fields := nodes.Fields[0]
	if f.family == picking {
		field := [...]int{Least: minField, Greatest: maxField, First: firstField, Last: lastField}[f.Pick]
		args := make([]*vector.Vector, len(nodes.Fields))
		for i := range args {
			args[i] = nodes.Fields[i][field]
		}
		s.Update(&Rows{Args: args, Len: len(groups), Groups: groups})
		return nil
	}
	state := []*vector.Vector{fields[countField]}
	switch layout := layoutOf(f.Args[0]); f.family {
	case summing:
		state = append(state, fields[sumField:sumField+len(f.Fields)-1]...)
	case spreading:
		state = append(state, momentsOfNodes(fields, f.Args[0])...)
	case quantiles:
		fraction := cmp.Or(nodes.Fraction, anyFraction).Repeat(0, len(groups))
		state = []*vector.Vector{fields[layout.quantile], floatVector(fields[minField]), floatVector(fields[maxField]), &fraction}
	case distincts:
		state[0] = fields[layout.distinct]
	}
	return s.Absorb(groups, state)
}

func flat(v *vector.Vector) *vector.Vector { return v.Flat(new(vector.Vector)) }

func floatVector(v *vector.Vector) *vector.Vector {
	return vector.Of(types.Float64, asFloats(flat(v), new([]float64))...)
}

// pivotsOf returns sum/count of the nodes from lo on, or min where that is not finite.
func pivotsOf(fields []*vector.Vector, t types.Type, lo int) []float64 {
	tail := func(field int) *vector.Vector {
		part := fields[field].Slice(lo, fields[field].Len)
		return flat(&part)
	}
	sums, least := asFloats(tail(sumField), new([]float64)), asFloats(tail(minField), new([]float64))
	var highs []types.Int128
	if t.Physical() == types.PhysInt128 {
		highs = vector.Values[types.Int128](tail(sumField + 1))
	}
	pivots := make([]float64, len(sums))
	for i, n := range vector.Values[int64](tail(countField)) {
		sum := sums[i]
		if highs != nil {
			sum += math.Ldexp(int128.ToFloat(highs[i]), 64)
		}
		if !isFinite(sum) {
			pivots[i] = least[i]
		} else if n > 0 {
			pivots[i] = sum / float64(n)
		}
	}
	return pivots
}

// momentsOfNodes returns the encoded state of a variance, after its count.
func momentsOfNodes(fields []*vector.Vector, t types.Type) []*vector.Vector {
	scatter := layoutOf(t).scatter
	squares := fields[scatter].Clone()
	values := vector.Values[float64](squares)
	for i, n := range vector.Values[int64](flat(fields[countField])) {
		if values[i] < 0 {
			values[i] = -values[i]
		} else if n > 0 {
			values[i] /= float64(n)
		}
	}
	return []*vector.Vector{vector.Of(types.Float64, pivotsOf(fields, t, 0)...), fields[scatter+1], squares}
}

// appendMoments completes the last nodes of fields, whose count, min and sum are there.
func appendMoments(fields []*vector.Vector, t types.Type, states []moments) {
	field := layoutOf(t).scatter
	pivots := pivotsOf(fields, t, fields[field].Len)
	scatters, residues := vector.Extend[float64](fields[field], len(states)), vector.Extend[float64](fields[field+1], len(states))
	for i, m := range states {
		// Squares too large to multiply are stored as they are, and told apart by a minus sign.
		if scatters[i] = shortened(m.squares*float64(m.n), scatterTolerance); math.IsInf(scatters[i], 0) {
			scatters[i] = -m.squares
		}
		residues[i] = (m.pivot - pivots[i]) + m.offset
		if math.Abs(residues[i]) <= residueTolerance*math.Sqrt(m.squares/float64(m.n)) {
			residues[i] = 0
		}
	}
}

// How far a stored field may be from the computed one. The first two are relative, and near the
// rounding error of computing it; the last is in standard deviations.
const (
	sumTolerance     = 0x1p-49
	scatterTolerance = 0x1p-46
	residueTolerance = 1e-12
)

// shortened returns the decimal with the fewest digits that is within tolerance of x, or x if
// all are long. It removes the rounding noise that would keep a sum of decimals from packing.
func shortened(x, tolerance float64) float64 {
	const mostDecimals, mostDigits = 1e12, 1e13
	for unit := 1.0; unit <= mostDecimals && math.Abs(x)*unit < mostDigits; unit *= 10 {
		if short := math.RoundToEven(x*unit) / unit; math.Abs(short-x) <= tolerance*math.Abs(x) {
			return short
		}
	}
	return x
}
