package datafile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"freshet/internal/convert"
	"freshet/internal/message"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// epochColumn turns one file's numbers into timestamps.
type epochColumn struct {
	message.Epoch
	// found is set if the unit comes from the first value, so that the others must bear it out.
	found bool
}

// findEpoch settles the unit of a column of numbers.
func (f *file) findEpoch(ctx context.Context, position int, options Options) (*epochColumn, error) {
	field := f.fields()[position]
	if options.Epoch != "" {
		unit, known := message.EpochNamed(options.Epoch)
		if !known {
			return nil, fmt.Errorf("--epoch %q is not one of s, ms, us and ns", options.Epoch)
		}
		return &epochColumn{Epoch: unit}, nil
	}
	column := &epochColumn{Epoch: message.Epochs[0], found: true}
	err := f.read(ctx, func(rows *vector.Batch, where func(int) Place) error {
		for row := range rows.Len {
			if rows.Cols[position].IsNull(row) {
				continue
			}
			text := convert.AppendText(nil, rows.Cols[position], row, nil)
			if count, ok := new(big.Float).SetString(string(text)); ok {
				near, _ := count.Float64()
				if unit, likely := message.LikelyEpoch(near); likely {
					column.Epoch = unit
					options.Note(fmt.Sprintf("%s: column %q is read as %s since 1970 UTC", f.in.name, field.Name, column.Noun))
					return errFound
				}
			}
			return fmt.Errorf("%s, column %q: the unit of the epoch time %.40s is unclear; pass --epoch s, ms, us or ns", where(row), field.Name, text)
		}
		return nil
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return column, err
}

// convert appends to a vector of timestamps. own is the type of the numbers, which may come as text.
func (e *epochColumn) convert(dst, src *vector.Vector, own types.Type) error {
	if own.IsInteger() {
		return e.multiply(dst, src)
	}
	var text []byte
	for row := range src.Len {
		if src.IsNull(row) {
			dst.AppendNulls(1)
			continue
		}
		text = convert.AppendText(text[:0], src, row, nil)
		near, _ := strconv.ParseFloat(string(text), 64) // Ticks refuses what is no number.
		ticks, err := e.Ticks(string(text), dst.Type)
		if err := cmp.Or(e.checkLikely(near), err); err != nil {
			return &convert.RowError{Row: row, Err: err}
		}
		vector.Append(dst, ticks)
	}
	return nil
}

func (e *epochColumn) multiply(dst, src *vector.Vector) error {
	counts := vector.New(types.Int64)
	if err := convert.Assign(counts, src, nil); err != nil {
		return err
	}
	for row, count := range vector.Values[int64](counts) {
		if counts.IsNull(row) {
			dst.AppendNulls(1)
			continue
		}
		ticks, err := e.WholeTicks(count, dst.Type)
		if err := cmp.Or(e.checkLikely(float64(count)), err); err != nil {
			return &convert.RowError{Row: row, Err: err}
		}
		vector.Append(dst, ticks)
	}
	return nil
}

func (e *epochColumn) checkLikely(count float64) *sqlerr.Error {
	if e.found && !e.IsLikely(count) {
		return sqlerr.New(sqlerr.InvalidDatetime, "%.0f is not a likely time in %s, as the first value is; mend it, or pass --epoch %s", count, e.Noun, e.Name)
	}
	return nil
}
