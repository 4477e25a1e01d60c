package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow"
	arrowarray "github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"freshet/internal/array"
	"freshet/internal/vector"
)

// decodeList packs each list as an array.
func (c *column) decodeList(dataType arrow.DataType, data arrow.ArrayData) error {
	child := data.Children()[0]
	if err := checkRows(child.Len()); err != nil {
		return err
	}
	if c.elements == nil {
		c.elements = new(column)
	}
	if err := c.elements.decode(c.Type.Element(), child); err != nil {
		return err
	}
	switch dataType := dataType.(type) {
	case *arrow.ListType:
		return packListed[int32](c, data)
	case *arrow.FixedSizeListType:
		return c.packLists(func(row int) int { return (data.Offset() + row) * int(dataType.Len()) })
	}
	return packListed[int64](c, data)
}

func packListed[T int32 | int64](c *column, data arrow.ArrayData) error {
	offsets, err := valuesOf[T](data, c.Len+1)
	if err != nil {
		return err
	}
	return c.packLists(func(row int) int { return int(offsets[row]) })
}

func (c *column) packLists(offset func(row int) int) error {
	packed := &c.scratch
	for row := range c.Len {
		lo, hi := offset(row), offset(row+1)
		if lo < 0 || hi < lo || hi > c.elements.Len {
			return malformed("its offsets do not ascend within its %d elements", c.elements.Len)
		}
		for at := lo; at < hi && !c.IsNull(row); at++ {
			packed.Data = array.Append(packed.Data, &c.elements.Vector, at)
			if err := checkBytes(len(packed.Data)); err != nil {
				return err
			}
		}
		packed.Offsets = append(packed.Offsets, int32(len(packed.Data)))
	}
	c.Data, c.Offsets = packed.Data, packed.Offsets
	return nil
}

// wrapList unpacks the waiting arrays into a column of their elements.
func (c *pendingColumn) wrapList(field arrow.Field, validity *memory.Buffer, nulls int) (arrow.ArrayData, error) {
	v := c.values
	c.elements = &pendingColumn{values: idleVector(v.Type.Element())}
	offsets := make([]int32, v.Len+1)
	for row := range v.Len {
		if !v.IsNull(row) {
			array.Unpack(c.elements.values, v.Bytes(row))
		}
		offsets[row+1] = int32(c.elements.values.Len)
	}
	child, err := c.elements.wrap(arrow.Field{Name: field.Name, Type: field.Type.(*arrow.ListType).Elem()})
	if err != nil {
		return nil, err
	}
	buffers := []*memory.Buffer{validity, memory.NewBufferBytes(vector.Cast[byte](offsets))}
	return arrowarray.NewData(field.Type, v.Len, buffers, []arrow.ArrayData{child}, nulls, 0), nil
}
