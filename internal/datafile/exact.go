package datafile

import (
	"time"

	"freshet/internal/compare"
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// mayChangeValues reports whether SQL's assignment would silently drop a fraction or a time of day,
// or round to a floating-point type that the user did not choose.
func (all *Files) mayChangeValues(from, to types.Type) bool {
	switch {
	case to.IsInteger():
		return from.IsNumber() && !from.IsInteger()
	case to == types.Date:
		return from.IsTimestamp()
	}
	return all.inferred && to.IsFloat() && from.IsNumber() && !from.IsFloat()
}

// assignExactly refuses a value that cannot be had back from dst. own is the type of the values, which may come as text.
func assignExactly(dst, src *vector.Vector, own types.Type) error {
	given, back := vector.New(own), vector.New(own)
	if err := convert.Assign(given, src, time.UTC); err != nil {
		return err
	}
	if err := convert.Assign(dst, given, time.UTC); err != nil {
		return err
	}
	if err := convert.Cast(back, dst, nil, time.UTC); err != nil {
		return err
	}
	for row := range given.Len {
		if !given.IsNull(row) && compare.Rows(given, row, back, row) != 0 {
			changed := sqlerr.New(sqlerr.OutOfRange, "%s would become %s as %s",
				convert.AppendText(nil, given, row, time.UTC), convert.AppendText(nil, dst, row, time.UTC), dst.Type)
			return &convert.RowError{Row: row, Err: changed.WithHint("mend it, or import into a table whose column holds it")}
		}
	}
	return nil
}
