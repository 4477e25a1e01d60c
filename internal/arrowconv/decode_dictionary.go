package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow"

	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// dictionary is checked once, however many batches refer to it. A new dictionary gets new
// vectors, so that consumers may cache by their address.
type dictionary struct {
	source arrow.ArrayData
	values *vector.Vector
	// withNull is values and then a NULL, made when a batch first has a NULL in place of a code.
	withNull *vector.Vector
}

func (d *dictionary) load(t types.Type, source arrow.ArrayData) error {
	if source == d.source {
		return nil
	}
	if err := checkRows(source.Len()); err != nil {
		return err
	}
	values := new(column)
	if err := values.decode(t, source); err != nil {
		return err
	}
	*d = dictionary{source: source, values: &values.Vector}
	return nil
}

func (d *dictionary) nullable() *vector.Vector {
	if d.withNull == nil {
		d.withNull = d.values.Clone()
		d.withNull.AppendNulls(1)
	}
	return d.withNull
}

func (c *column) decodeDictionary(indexType arrow.DataType, data arrow.ArrayData) error {
	if err := c.dictionary.load(c.Type, data.Dictionary()); err != nil {
		return err
	}
	switch indexType.ID() {
	case arrow.INT8:
		return copyCodes[int8](c, data)
	case arrow.UINT8:
		return copyCodes[uint8](c, data)
	case arrow.INT16:
		return copyCodes[int16](c, data)
	case arrow.UINT16:
		return copyCodes[uint16](c, data)
	case arrow.INT32, arrow.UINT32:
		return c.shareCodes(data)
	}
	return copyCodes[int64](c, data)
}

func (c *column) shareCodes(data arrow.ArrayData) error {
	codes, err := valuesOf[int32](data, c.Len)
	if err != nil {
		return err
	}
	if lo, hi := simd.MinMax(codes); len(c.Nulls) > 0 || lo < 0 || int(hi) >= c.dictionary.values.Len {
		return copyCodes[int32](c, data)
	}
	c.Dict, c.Codes = c.dictionary.values, vector.Cast[uint32](codes)
	return nil
}

func copyCodes[T int8 | uint8 | uint16 | types.Integer](c *column, data arrow.ArrayData) error {
	codes, err := valuesOf[T](data, c.Len)
	if err != nil {
		return err
	}
	nulls, size := c.Nulls, c.dictionary.values.Len
	copied := vector.Sized(c.codes, c.Len)
	for row, code := range codes {
		switch {
		case len(nulls) > 0 && nulls[row]:
			copied[row] = uint32(size)
		case uint64(code) < uint64(size):
			copied[row] = uint32(code)
		default:
			return malformed("row %d has the code %d in a dictionary of %d values", row+1, code, size)
		}
	}
	c.Dict, c.Codes, c.codes, c.Nulls = c.dictionary.values, copied, copied, nil
	if len(nulls) > 0 {
		c.Dict = c.dictionary.nullable()
	}
	return nil
}
