package aggregate

import (
	"freshet/internal/compare"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

type bitOperation uint8

const (
	bitAnd bitOperation = iota
	bitOr
	bitXor
)

func resolveBitwise(operation bitOperation) resolver {
	return func(args []types.Type) *Function {
		if len(args) != 1 || !settle(args[0], types.Int32).IsInteger() {
			return nil
		}
		t := settle(args[0], types.Int32)
		return &Function{
			URN: plan.URNFreshet, Args: []types.Type{t}, Result: t, Fields: []types.Type{types.Int64, types.Int64},
			IgnoresRepeats: operation != bitXor, family: unsummarized,
			newKernel: func(*Function) kernel { return &bitwise{operation: operation} },
		}
	}
}

type bitState struct{ n, bits int64 }

type bitwise struct {
	array[bitState]
	operation bitOperation
	widened   []int64
}

func (k *bitwise) fold(s *bitState, other bitState) {
	switch {
	case other.n == 0:
	case k.operation == bitXor:
		s.bits ^= other.bits
	case k.operation == bitOr || s.n == 0:
		s.bits |= other.bits
	default:
		s.bits &= other.bits
	}
	s.n += other.n
}

func (k *bitwise) add(groups []uint32, in *input) {
	for i, bits := range compare.ViewOrdinals(&k.widened, in.args[0], nil) {
		k.fold(&k.states[groups[i]], bitState{1, bits})
	}
}

func (k *bitwise) merge(groups []uint32, from kernel, sources []uint32) {
	others := from.(*bitwise).states
	for i, g := range groups {
		k.fold(&k.states[g], others[sources[i]])
	}
}

func (k *bitwise) finish(dst *vector.Vector, groups []uint32) error {
	switch dst.Type {
	case types.Int16:
		finishBits[int16](dst, k.states, groups)
	case types.Int32:
		finishBits[int32](dst, k.states, groups)
	default:
		finishBits[int64](dst, k.states, groups)
	}
	return nil
}

func finishBits[T types.Integer](dst *vector.Vector, states []bitState, groups []uint32) {
	out := vector.Extend[T](dst, len(groups))
	for i, g := range groups {
		if out[i] = T(states[g].bits); states[g].n == 0 {
			setNull(dst, len(groups), i)
		}
	}
}
