package message

import (
	"errors"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// Sift finds the rows on which some work fails, where that work stops at its first failure. It
// tries all the rows, and then each half of a range that fails. So good rows cost one try, and
// each row ends, in order, either in a range that passes or in fail.
func Sift(rows int, try func(lo, hi int) error, fail func(row int, err error)) {
	var sift func(lo, hi int)
	sift = func(lo, hi int) {
		switch err := try(lo, hi); {
		case err == nil:
		case hi-lo == 1:
			fail(lo, err)
		default:
			sift(lo, (lo+hi)/2)
			sift((lo+hi)/2, hi)
		}
	}
	if rows > 0 {
		sift(0, rows)
	}
}

// Assign is convert.Assign in UTC, which is the zone of every message.
func Assign(dst, src *vector.Vector) error { return convert.Assign(dst, src, nil) }

// ConvertEach fills an empty vector by a conversion. A value that it refuses becomes a NULL, and a
// fault that names the column.
func ConvertEach(dst, src *vector.Vector, conversion func(dst, src *vector.Vector) error, column string, faults []Fault) []Fault {
	t := dst.Type
	if conversion(dst, src) == nil {
		return faults
	}
	dst.Reset(t)
	var part vector.Vector
	Sift(src.Len, func(lo, hi int) error {
		part.Reset(t)
		err := conversion(&part, new(src.Slice(lo, hi)))
		if err == nil {
			dst.AppendRange(&part, 0, hi-lo)
		}
		return err
	}, func(row int, err error) {
		if failed, ok := errors.AsType[*convert.RowError](err); ok {
			err = failed.Err
		}
		dst.AppendNulls(1)
		faults = append(faults, Fault{row, inColumn(column, err)})
	})
	return faults
}

func inColumn(name string, err error) error {
	return sqlerr.New(sqlerr.CodeOf(err), "column %q: %w", name, err)
}
