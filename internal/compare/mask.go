package compare

import (
	"encoding/binary"
	"math"

	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A mask has a bit for each stored value of a vector, and zeros past the last.

// walkedOperands is the longest In list for which a pass per operand beats a search per row.
const walkedOperands = 16

// mask returns which values of a flat vector pass, in s.mask.
func (p Predicate) mask(s *scratch, v *vector.Vector) []uint64 {
	s.mask = vector.Sized(s.mask, simd.MaskWords(v.Len))
	mask := s.mask
	switch {
	case p.Op == IsNull || p.Op == IsNotNull:
		fill(mask, v.Len)
	case p.Op != In:
		maskValues(mask, v, p.Op, p.Operands, 0)
	case p.list != nil:
		p.list.mask(mask, s, v, p.Operands)
	case p.ascending && p.Operands.Len > walkedOperands:
		clear(mask)
		for i := range v.Len {
			mask[i/64] |= uint64(bit(p.hasOperandWithin(v, v, i))) << (i & 63)
		}
	default:
		clear(mask)
		s.operandMask = vector.Sized(s.operandMask, len(mask))
		for operand := range p.Operands.Len {
			maskValues(s.operandMask, v, Equal, p.Operands, operand)
			for i, word := range s.operandMask {
				mask[i] |= word
			}
		}
	}
	if len(v.Nulls) > 0 {
		dropFlagged(mask, v.Nulls[:v.Len])
	}
	if p.Op == IsNull {
		negate(mask, v.Len)
	}
	return mask
}

func maskValues(mask []uint64, v *vector.Vector, op Op, operands *vector.Vector, operand int) {
	switch physical := v.Type.Physical(); {
	case physical == types.PhysInt16:
		maskStoredNumbers[int16](mask, v, op, operands, operand)
	case physical == types.PhysInt32:
		maskStoredNumbers[int32](mask, v, op, operands, operand)
	case physical == types.PhysInt64:
		maskStoredNumbers[int64](mask, v, op, operands, operand)
	case physical == types.PhysFloat32:
		maskStoredNumbers[float32](mask, v, op, operands, operand)
	case physical == types.PhysFloat64:
		maskStoredNumbers[float64](mask, v, op, operands, operand)
	case physical == types.PhysBytes && (op == Equal || op == NotEqual) && !Collated(v.Type):
		clear(mask)
		wanted := operands.Bytes(operand)
		for i := range v.Len {
			mask[i/64] |= uint64(bit(string(v.Bytes(i)) == string(wanted))) << (i & 63)
		}
		if op == NotEqual {
			negate(mask, v.Len)
		}
	default:
		clear(mask)
		order, outcomes := orderOf(v.Type), op.outcomes()
		for i := range v.Len {
			mask[i/64] |= uint64(outcomes.admit(order(v, i, operands, operand))) << (i & 63)
		}
	}
}

func maskStoredNumbers[T types.Number](mask []uint64, v *vector.Vector, op Op, operands *vector.Vector, operand int) {
	maskNumbers(mask, vector.Values[T](v)[:v.Len], op, vector.Values[T](operands)[operand])
}

// maskNumbers uses only =, < and <= against a number. Those are false for a NaN in IEEE 754, as
// in SQL; the other three comparisons are their negations.
func maskNumbers[T types.Number](mask []uint64, values []T, op Op, constant T) {
	base := [...]simd.Op{simd.Equal, simd.Equal, simd.Less, simd.LessEqual, simd.LessEqual, simd.Less}[op]
	negated := op == NotEqual || op == Greater || op == GreaterEqual
	switch {
	case !math.IsNaN(float64(constant)):
		simd.Compare(mask, values, base, constant)
	case base == simd.LessEqual:
		fill(mask, len(values))
	default:
		simd.Compare(mask, values, simd.LessEqual, T(math.Inf(1)))
		negated = negated != (base == simd.Equal)
	}
	if negated {
		negate(mask, len(values))
	}
}

// maskPairs returns which rows of two flat vectors, whose values have one ordinal, compare as wanted.
func (s *scratch) maskPairs(wanted outcomes, a, b *vector.Vector) []uint64 {
	s.mask = vector.Sized(s.mask, simd.MaskWords(a.Len))
	equal := wanted.admit(0)
	simd.Differ(s.mask, ViewOrdinals(&s.ordinals, a, nil), ViewOrdinals(&s.operandOrdinals, b, nil), wanted.admit(-1) != equal, wanted.admit(1) != equal)
	if equal == 1 {
		negate(s.mask, a.Len)
	}
	for _, nulls := range [...][]bool{a.Nulls, b.Nulls} {
		dropFlagged(s.mask, nulls[:min(len(nulls), a.Len)])
	}
	return s.mask
}

func fill(mask []uint64, n int) {
	clear(mask)
	negate(mask, n)
}

func negate(mask []uint64, n int) {
	for i := range mask {
		mask[i] = ^mask[i]
	}
	if n%64 != 0 {
		mask[n/64] &= 1<<(n%64) - 1
	}
}

// dropFlagged clears the bits whose flag is set.
func dropFlagged(mask []uint64, flags []bool) {
	// The product gathers the low bits of eight bytes in its top byte.
	const gatherBytes = 0x0102040810204080
	raw := vector.Cast[byte](flags)
	i := 0
	for ; i+8 <= len(raw); i += 8 {
		mask[i/64] &^= binary.LittleEndian.Uint64(raw[i:]) * gatherBytes >> 56 << (i & 63)
	}
	for ; i < len(raw); i++ {
		mask[i/64] &^= uint64(raw[i]) << (i & 63)
	}
}
