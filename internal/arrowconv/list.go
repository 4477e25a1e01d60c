package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow"
	arrowarray "github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"freshet/internal/array"
	"freshet/internal/vector"
)

// extents gives the first element of a row's list, and the one after its last.
type extents func(row int) (lo, hi int)

func (e extents) of(row, elements int) (lo, hi int, err error) {
	if lo, hi = e(row); lo < 0 || hi < lo || hi > elements {
		err = malformed("its offsets do not ascend within its %d elements", elements)
	}
	return lo, hi, err
}

func extentsOf(dataType arrow.DataType, data arrow.ArrayData) (extents, error) {
	switch dataType := dataType.(type) {
	case *arrow.FixedSizeListType:
		size := int(dataType.Len())
		return func(row int) (int, int) { return (data.Offset() + row) * size, (data.Offset() + row + 1) * size }, nil
	case *arrow.ListType:
		return listedExtents[int32](data)
	case *arrow.ListViewType:
		return viewedExtents[int32](data)
	case *arrow.LargeListViewType:
		return viewedExtents[int64](data)
	}
	return listedExtents[int64](data)
}

func listedExtents[T int32 | int64](data arrow.ArrayData) (extents, error) {
	offsets, err := valuesOf[T](data, data.Len()+1)
	return func(row int) (int, int) { return int(offsets[row]), int(offsets[row+1]) }, err
}

func viewedExtents[T int32 | int64](data arrow.ArrayData) (extents, error) {
	offsets, err := valuesOf[T](data, data.Len())
	if err != nil {
		return nil, err
	}
	sizes, err := viewBuffer[T](data, 2, data.Len())
	return func(row int) (int, int) { return int(offsets[row]), int(offsets[row]) + int(sizes[row]) }, err
}

// decodeList packs each list as an array, or spells it as JSON if that is the column's type.
func (c *column) decodeList(dataType arrow.DataType, data arrow.ArrayData) error {
	if err := c.decodeChildren(data.Children(), 0); err != nil {
		return err
	}
	extent, err := extentsOf(dataType, data)
	if err != nil {
		return err
	}
	elements := &c.children[0].Vector
	return c.buildRows(func(dst []byte, row int) ([]byte, error) {
		lo, hi, err := extent.of(row, elements.Len)
		if err == nil && c.Type.IsJSON() {
			return appendJSONParts(dst, "[]", lo, hi, func(dst []byte, at int) ([]byte, error) { return c.appendChild(dst, 0, at), nil })
		}
		for at := lo; at < hi && err == nil; at++ {
			dst = array.Append(dst, elements, at)
			err = checkBytes(len(dst))
		}
		return dst, err
	})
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
