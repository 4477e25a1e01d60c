package aggregate

import (
	"encoding/binary"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Partial returns the function whose result is f's state, as a BYTEA that AbsorbPartials reads.
// For each of the Fields it has a byte that is 1 for NULL, and unless so the value: as it lies in
// memory, or for text after its length as a varint.
func (f *Function) Partial() *Function {
	partial := *f
	partial.Result, partial.partial = types.Bytes, true
	partial.newKernel = func(*Function) kernel { return f.newKernel(f) }
	return &partial
}

func (s *States) finish(dst *vector.Vector, groups []uint32) error {
	if !s.function.partial {
		return s.kernel.finish(dst, groups)
	}
	fields := vector.NewBatch(s.function.Fields).Cols
	s.kernel.encode(fields, groups)
	var packed []byte
	for row := range groups {
		packed = packed[:0]
		for _, field := range fields {
			switch {
			case field.IsNull(row):
				packed = append(packed, 1)
			case field.Type.Width() > 0:
				packed = append(append(packed, 0), field.Raw(row)...)
			default:
				value := field.Bytes(row)
				packed = append(binary.AppendUvarint(append(packed, 0), uint64(len(value))), value...)
			}
		}
		dst.AppendBytes(packed)
	}
	return nil
}

var errDamagedPartial = sqlerr.New(sqlerr.Internal, "internal error: a partial aggregate is cut short")

// AbsorbPartials merges each listed row of a flat vector of Partial results, none NULL, into the
// group of the same number.
func (s *States) AbsorbPartials(partials *vector.Vector, rows []uint32) error {
	fields := vector.NewBatch(s.function.Fields).Cols
	for _, row := range rows {
		packed := partials.Bytes(int(row))
		for _, field := range fields {
			if len(packed) == 0 {
				return errDamagedPartial
			}
			isNull, width := packed[0] == 1, field.Type.Width()
			if packed = packed[1:]; isNull {
				field.AppendNulls(1)
				continue
			}
			length, skipped := uint64(width), 0
			if width == 0 {
				length, skipped = binary.Uvarint(packed)
			}
			if skipped < 0 || length > uint64(len(packed)-skipped) {
				return errDamagedPartial
			}
			field.AppendRaw(packed[skipped:][:length])
			packed = packed[skipped+int(length):]
		}
	}
	return s.Absorb(rows, fields)
}
