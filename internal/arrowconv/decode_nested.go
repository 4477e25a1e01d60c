package arrowconv

import (
	"sort"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"freshet/internal/convert"
	"freshet/internal/jsonb"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// nestedType is JSON for a struct or a map all of whose parts have a SQL type.
func nestedType(parts ...arrow.Field) (types.Type, bool) {
	for _, part := range parts {
		if _, ok := sqlType(part.Type); !ok || !utf8.ValidString(part.Name) {
			return types.Type{}, false
		}
	}
	return types.JSON, true
}

// decodeChildren decodes the arrays that a nested one is made of. Each needs some rows at least.
func (c *column) decodeChildren(children []arrow.ArrayData, rows int) error {
	if c.children == nil {
		c.children = make([]column, len(children))
	}
	for i, child := range children {
		if child.Len() < rows {
			return malformed("a child of %d rows is too short for %d", child.Len(), rows)
		}
		if err := checkRows(child.Len()); err != nil {
			return err
		}
		t, _ := sqlType(child.DataType())
		if err := c.children[i].decode(t, child); err != nil {
			return err
		}
	}
	return nil
}

// buildRows fills the column with what each row that is not NULL appends to its bytes.
func (c *column) buildRows(appendRow func(dst []byte, row int) ([]byte, error)) (err error) {
	built := &c.scratch
	for row := range c.Len {
		if !c.IsNull(row) {
			if built.Data, err = appendRow(built.Data, row); err != nil {
				return err
			}
		}
		built.Offsets = append(built.Offsets, int32(len(built.Data)))
	}
	c.Data, c.Offsets = built.Data, built.Offsets
	return nil
}

// appendJSONParts writes parts lo to hi between two brackets.
func appendJSONParts(dst []byte, brackets string, lo, hi int, appendPart func(dst []byte, at int) ([]byte, error)) (_ []byte, err error) {
	dst = append(dst, brackets[0])
	for at := lo; at < hi; at++ {
		if at > lo {
			dst = append(dst, ',')
		}
		if dst, err = appendPart(dst, at); err != nil {
			return nil, err
		}
		if err := checkBytes(len(dst)); err != nil {
			return nil, err
		}
	}
	return append(dst, brackets[1]), nil
}

func (c *column) appendChild(dst []byte, child, row int) []byte {
	return convert.AppendJSON(dst, &c.children[child].Vector, row, time.UTC)
}

// decodeStruct makes an object of each row.
func (c *column) decodeStruct(dataType *arrow.StructType, data arrow.ArrayData) error {
	if err := c.decodeChildren(data.Children(), data.Offset()+c.Len); err != nil {
		return err
	}
	keys := make([][]byte, dataType.NumFields())
	for i := range keys {
		keys[i] = append(jsonb.AppendQuoted(nil, []byte(dataType.Field(i).Name)), ':')
	}
	return c.buildRows(func(dst []byte, row int) ([]byte, error) {
		return appendJSONParts(dst, "{}", 0, len(keys), func(dst []byte, field int) ([]byte, error) {
			return c.appendChild(append(dst, keys[field]...), field, data.Offset()+row), nil
		})
	})
}

// decodeMap makes an object of each row, whose keys are the map's as text.
func (c *column) decodeMap(data arrow.ArrayData) error {
	entries := data.Children()[0]
	if err := c.decodeChildren(entries.Children(), entries.Offset()+entries.Len()); err != nil {
		return err
	}
	extent, err := listedExtents[int32](data)
	if err != nil {
		return err
	}
	return c.buildRows(func(dst []byte, row int) ([]byte, error) {
		lo, hi, err := extent.of(row, entries.Len())
		if err != nil {
			return nil, err
		}
		return appendJSONParts(dst, "{}", entries.Offset()+lo, entries.Offset()+hi, func(dst []byte, at int) ([]byte, error) {
			dst, err := convert.AppendJSONKey(dst, &c.children[0].Vector, at, time.UTC)
			return c.appendChild(append(dst, ':'), 1, at), err
		})
	})
}

// decodeRuns writes run-end encoded values out in full.
func (c *column) decodeRuns(data arrow.ArrayData) error {
	runs := data.Children()[0].Len()
	if err := c.decodeChildren(data.Children(), runs); err != nil {
		return err
	}
	wide := vector.New(types.Int64)
	if err := convert.Cast(wide, &c.children[0].Vector, nil, time.UTC); err != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "malformed Arrow data: the ends of its runs: %w", err)
	}
	ends, values := vector.Values[int64](wide), &c.children[1].Vector
	run := sort.Search(runs, func(run int) bool { return ends[run] > int64(data.Offset()) })
	for row := range c.Len {
		if run < runs && ends[run] <= int64(data.Offset()+row) {
			run++
		}
		if run == runs || ends[run] <= int64(data.Offset()+row) {
			return malformed("its runs do not ascend to its %d rows", c.Len)
		}
		c.scratch.AppendRange(values, run, run+1)
		if err := checkBytes(len(c.scratch.Data)); err != nil {
			return err
		}
	}
	c.Vector = c.scratch
	return nil
}
