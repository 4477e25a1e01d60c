package outside

import (
	"encoding/binary"
	"math"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"freshet/internal/compare"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/lakehouse/parquetscan"
)

// mayMatch is false only if a file's manifest entry shows that none of a field's values pass.
func mayMatch(file iceberg.DataFile, id int, as types.Type, p compare.Predicate) bool {
	nulls, counted := file.NullValueCounts()[id]
	switch {
	case as.IsArray():
		return true
	case p.Op == compare.IsNull:
		// A field's count leaves out the rows in which the struct around it is NULL.
		return !counted || nulls > 0 || file.ValueCounts()[id] != file.Count()
	case counted && nulls == file.Count():
		return false
	case p.Operands == nil || as == types.UUID:
		// Writers disagree on the order of UUIDs.
		return true
	}
	if nans, counted := file.NaNValueCounts()[id]; as.IsFloat() && (!counted || nans > 0) {
		return true
	}
	lo, hi := decode(file.LowerBoundValues()[id], as), decode(file.UpperBoundValues()[id], as)
	return lo == nil || hi == nil || p.MayMatch(lo, hi, 0)
}

// decode reads Iceberg's binary form of one value, or returns nil. A file from before a column was
// widened has the narrower form.
func decode(stored []byte, as types.Type) *vector.Vector {
	switch size := len(stored); {
	case stored == nil:
		return nil
	case as == types.Text || as == types.Bytes:
		return vector.OfStrings(as, string(stored))
	case as == types.Bool && size == 1:
		return vector.Of(as, stored[0] != 0)
	case as == types.UUID && size == 16, as.Kind == types.KindDecimal:
		value, _ := parquetscan.FromBigEndian(vector.OfStrings(types.Bytes, string(stored)), as) // It is nil for a wrong size.
		return value
	case size == 4:
		return decode4(binary.LittleEndian.Uint32(stored), as)
	case size == 8 && as == types.Float64:
		return vector.Of(as, math.Float64frombits(binary.LittleEndian.Uint64(stored)))
	case size == 8 && as.Physical() == types.PhysInt64:
		return vector.Of(as, int64(binary.LittleEndian.Uint64(stored)))
	}
	return nil
}

func decode4(bits uint32, as types.Type) *vector.Vector {
	switch as {
	case types.Int32, types.Date:
		return vector.Of(as, int32(bits))
	case types.Int64:
		return vector.Of(as, int64(int32(bits)))
	case types.Float32:
		return vector.Of(as, math.Float32frombits(bits))
	case types.Float64:
		return vector.Of(as, float64(math.Float32frombits(bits)))
	}
	return nil
}

// partitionValue converts what iceberg-go makes of a manifest's partition field.
func partitionValue(value any, as types.Type) (*vector.Vector, error) {
	var stored []byte
	var err error
	switch value := value.(type) {
	case int:
		stored, err = binary.Append(nil, binary.LittleEndian, int32(value))
	case string:
		stored = append([]byte{}, value...)
	case []byte:
		stored = value
	case uuid.UUID:
		stored = value[:]
	case iceberg.Literal:
		stored, err = value.MarshalBinary()
	default:
		stored, err = binary.Append(nil, binary.LittleEndian, value)
	}
	if decoded := decode(stored, as); err == nil && decoded != nil {
		return decoded, nil
	}
	return nil, sqlerr.Unsupported("the partition value %v of a column of type %s", value, as)
}
