// Package kernel holds the loops that casts and scalar functions share.
//
// A Func is a plain loop over flat or constant arguments that stops at its first failure. A
// Runner adds the rest: NULLs, selections and dictionaries. Neither is safe for concurrent use.
package kernel

import (
	"errors"
	"unsafe"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Func appends a result to out for each of the rows that its arguments have. It may be given the
// arbitrary values that lie under NULLs: it may return an error for them, but must not panic.
type Func func(out *vector.Vector, args []*vector.Vector, rows int) error

// RowError is a failure that one row is to blame for.
type RowError struct {
	Row int
	Err *sqlerr.Error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// Blame attributes a SQL error to a row.
func Blame(row int, err error) error {
	if cause, ok := errors.AsType[*sqlerr.Error](err); ok {
		return &RowError{Row: row, Err: cause}
	}
	return err
}

// Cause undoes Blame, for a caller to whom a batch's row numbers mean nothing.
func Cause(err error) error {
	if failure, ok := errors.AsType[*RowError](err); ok {
		return failure.Err
	}
	return err
}

// Values returns an argument's values and a mask such that row i is values[i&mask]. One loop
// so serves flat and constant arguments alike.
func Values[T types.Fixed](v *vector.Vector) (values []T, mask int) {
	return vector.Values[T](v), maskOf(v)
}

// Texts is Values for text, which it does not copy: row i runs from offsets[i&mask] to the next.
func Texts(v *vector.Vector) (text string, offsets []int32, mask int) {
	return unsafe.String(unsafe.SliceData(v.Data), len(v.Data)), v.Offsets, maskOf(v)
}

func maskOf(v *vector.Vector) int {
	if v.Const {
		return 0
	}
	return -1
}

// Unary applies f to each value of the first argument.
func Unary[A, R types.Fixed](f func(A) (R, error)) Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) (err error) {
		a, mask := Values[A](args[0])
		results := vector.Extend[R](out, rows)
		for i := range results {
			if results[i], err = f(a[i&mask]); err != nil {
				return Blame(i, err)
			}
		}
		return nil
	}
}

// Binary applies f to each pair of values.
func Binary[A, B, R types.Fixed](f func(A, B) (R, error)) Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) (err error) {
		a, aMask := Values[A](args[0])
		b, bMask := Values[B](args[1])
		results := vector.Extend[R](out, rows)
		for i := range results {
			if results[i], err = f(a[i&aMask], b[i&bMask]); err != nil {
				return Blame(i, err)
			}
		}
		return nil
	}
}

// Row is one row of a Func's arguments.
type Row struct {
	Args  []*vector.Vector
	Index int
}

// Get returns a fixed-width argument.
func Get[T types.Fixed](r Row, arg int) T {
	values, mask := Values[T](r.Args[arg])
	return values[r.Index&mask]
}

// Int returns a BIGINT argument.
func (r Row) Int(arg int) int64 { return Get[int64](r, arg) }

// Bytes returns an argument whose width varies, without copying it.
func (r Row) Bytes(arg int) []byte {
	v := r.Args[arg]
	return v.Bytes(r.Index & maskOf(v))
}

// Text returns a text argument without copying it. Clone it to keep it past the call.
func (r Row) Text(arg int) string {
	value := r.Bytes(arg)
	return unsafe.String(unsafe.SliceData(value), len(value))
}

// EachRow applies f, whose result has a fixed width, to each row.
func EachRow[R types.Fixed](f func(Row) (R, error)) Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) (err error) {
		results := vector.Extend[R](out, rows)
		for i := range results {
			if results[i], err = f(Row{args, i}); err != nil {
				return Blame(i, err)
			}
		}
		return nil
	}
}

// EachNullable is EachRow for an f that also says whether its result is known, or NULL.
func EachNullable[R types.Fixed](f func(Row) (R, bool, error)) Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		results := vector.Extend[R](out, rows)
		for i := range results {
			result, known, err := f(Row{args, i})
			if err != nil {
				return Blame(i, err)
			}
			if results[i] = result; !known {
				out.NullFlags()[out.Len-rows+i] = true
			}
		}
		return nil
	}
}

// MaxTextBytes limits the text that one call of a Func may build.
const MaxTextBytes = 1 << 30

// ErrTooMuchText reports a result past MaxTextBytes.
var ErrTooMuchText = sqlerr.New(sqlerr.LimitExceeded, "a function's result passed the limit of 1 GiB of text for a batch of rows")

// EachText applies f, which appends its result to the empty dst or returns nil for NULL, to
// each row.
func EachText(f func(dst []byte, r Row) ([]byte, error)) Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		if out.Reserve(rows); out.Data == nil {
			out.Data = []byte{}
		}
		for i := range rows {
			// The value is built in place, unless it outgrows the room there.
			room := out.Data[len(out.Data):]
			value, err := f(room, Row{args, i})
			switch {
			case err != nil:
				return Blame(i, err)
			case value == nil:
				out.AppendNulls(1)
			case len(out.Data)+len(value) > MaxTextBytes:
				return Blame(i, ErrTooMuchText)
			case len(value) > 0 && len(out.Nulls) == 0 && len(value) <= cap(room) && &value[0] == &room[:1][0]:
				out.Data, out.Len = out.Data[:len(out.Data)+len(value)], out.Len+1
				out.Offsets = append(out.Offsets, int32(len(out.Data)))
			default:
				out.AppendBytes(value)
			}
		}
		return nil
	}
}

// Copy is the Func that returns its first argument.
func Copy(out *vector.Vector, args []*vector.Vector, rows int) error {
	out.AppendRange(args[0], 0, rows)
	return nil
}
