package convert

import (
	"strings"
	"time"
	"unicode/utf8"

	"freshet/internal/calendar"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// RowError is a value that could not be converted. Its message has the value.
type RowError = kernel.RowError

// Cast fills dst, which was Reset to the target type, with src's rows in flat form. Only the rows
// in sel can fail, and the others are arbitrary.
func Cast(dst, src *vector.Vector, sel []uint32, zone *time.Location) error {
	return cast{from: src.Type, to: dst.Type, zone: zone}.into(dst, src, sel)
}

// Assign is Cast for values that will be stored. It refuses to cut text, to drop a timestamp's
// digits and to ignore its offset. Besides the Assignment casts, it reads text as any type.
func Assign(dst, src *vector.Vector, zone *time.Location) error {
	return new(Assigner).Assign(dst, src, zone)
}

// Assigner is Assign for one goroutine. It keeps its kernel for as long as the types stay the same.
type Assigner struct {
	cast   cast
	runner *kernel.Runner
}

// Assign is the function of that name.
func (a *Assigner) Assign(dst, src *vector.Vector, zone *time.Location) error {
	c := cast{from: src.Type, to: dst.Type, zone: zone, storing: true}
	if a.runner == nil || a.cast != c {
		from, to := src.Type, dst.Type
		if from.IsArray() && to.IsArray() {
			from, to = from.Element(), to.Element()
		}
		if from.Kind != types.KindText && !Allowed(from, to, Assignment) {
			return sqlerr.New(sqlerr.DatatypeMismatch, "cannot store %s as %s", src.Type, dst.Type)
		}
		if Relabels(c.from, c.to) || Check(c.from, c.to) != nil {
			return c.into(dst, src, nil)
		}
		a.cast, a.runner = c, c.runner()
	}
	return a.runner.RunInto(dst, []*vector.Vector{src}, src.Len, nil)
}

// NewRunner returns a cast that keeps its buffers between batches, and its argument's form.
func NewRunner(from, to types.Type, zone *time.Location) *kernel.Runner {
	return cast{from: from, to: to, zone: zone}.runner()
}

// Check returns the error for a cast that no context allows.
func Check(from, to types.Type) error {
	if !Allowed(from, to, Explicit) {
		return sqlerr.New(sqlerr.CannotCast, "cannot cast type %s to %s", from, to)
	}
	return nil
}

type cast struct {
	from, to types.Type
	zone     *time.Location
	storing  bool
}

func (c cast) into(dst, src *vector.Vector, sel []uint32) error {
	if Relabels(c.from, c.to) {
		dst.AppendRange(src, 0, src.Len)
		return nil
	}
	if err := Check(c.from, c.to); err != nil {
		return err
	}
	return c.runner().RunInto(dst, []*vector.Vector{src}, src.Len, sel)
}

func (c cast) runner() *kernel.Runner { return &kernel.Runner{Func: c.kernel(), Result: c.to} }

func (c cast) kernel() kernel.Func {
	switch {
	case c.from.Kind == types.KindNull:
		return func(out *vector.Vector, _ []*vector.Vector, rows int) error {
			out.AppendNulls(rows)
			return nil
		}
	case Relabels(c.from, c.to):
		return kernel.Copy
	case c.to.Kind == types.KindText:
		return kernel.EachText(c.toText)
	case c.to.IsArray():
		return c.toArray()
	case c.to.IsJSON():
		return c.toJSON()
	case c.from.Kind == types.KindText:
		return c.fromText()
	case c.from == types.JSONB:
		return c.fromJSONB()
	case c.from == types.UUID, c.to == types.UUID:
		return c.betweenUUIDAndBytes()
	case c.to == types.Time:
		return c.toClock()
	case c.from == types.Time:
		return c.clockToInterval()
	case isTime(c.to):
		return c.betweenTimes()
	}
	return c.betweenNumbers()
}

func (c cast) toText(dst []byte, r kernel.Row) ([]byte, error) {
	switch {
	case c.from.Kind != types.KindBool:
		dst = AppendText(dst, r.Args[0], r.Index, c.zone)
	case kernel.Get[bool](r, 0):
		dst = append(dst, "true"...)
	default:
		dst = append(dst, "false"...)
	}
	if c.to.Length == 0 || len(dst) <= int(c.to.Length) {
		return dst, nil
	}
	end := 0
	for n := c.to.Length; n > 0 && end < len(dst); n-- {
		_, size := utf8.DecodeRune(dst[end:])
		end += size
	}
	if c.storing && strings.Trim(string(dst[end:]), " ") != "" {
		return nil, sqlerr.New(sqlerr.StringTooLong, "value %s is too long for type %s", quote(string(dst)), c.to)
	}
	return dst[:end], nil
}

func (c cast) fromText() kernel.Func {
	switch c.to.Kind {
	case types.KindBool:
		return parsing(c, parseBool)
	case types.KindInt16:
		return parsing(c, parseInteger[int16])
	case types.KindInt32:
		return parsing(c, parseInteger[int32])
	case types.KindInt64:
		return parsing(c, parseInteger[int64])
	case types.KindFloat32:
		return parsing(c, parseFloat[float32])
	case types.KindFloat64:
		return parsing(c, parseFloat[float64])
	case types.KindDecimal:
		if c.to.Physical() == types.PhysInt128 {
			return parsing(c, func(text string) (types.Int128, fault) { return parseDecimal(text, c.to) })
		}
		return parsing(c, func(text string) (int64, fault) {
			value, f := parseDecimal(text, c.to)
			return int64(value.Lo), f
		})
	case types.KindDate:
		return parsing(c, parseDate)
	case types.KindTimestamp, types.KindTimestampTZ:
		zone := calendar.NewZone(c.zone)
		return parsing(c, func(text string) (int64, fault) { return c.parseTimestamp(text, zone) })
	case types.KindInterval:
		return parsing(c, parseInterval)
	case types.KindTime:
		return parsing(c, c.parseClock)
	case types.KindUUID:
		return parsing(c, parseUUID)
	}
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		dst, f := appendParsedBytes(dst, r.Text(0))
		return dst, c.explain(f, r)
	})
}

func parsing[T types.Fixed](c cast, parse func(string) (T, fault)) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		text, offsets, mask := kernel.Texts(args[0])
		results := vector.Extend[T](out, rows)
		for i := range results {
			value := text[offsets[i&mask]:offsets[i&mask+1]]
			if value != "" && (mayBeSpace(value[0]) || mayBeSpace(value[len(value)-1])) {
				value = strings.TrimSpace(value)
			}
			var failed fault
			if results[i], failed = parse(value); failed != none {
				return c.blame(failed, args, i)
			}
		}
		return nil
	}
}

func mayBeSpace(b byte) bool { return b <= ' ' || b >= utf8.RuneSelf }

// converting applies f to each value, and explains the first fault.
func converting[A, R types.Fixed](c cast, f func(A) (R, fault)) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		values, mask := kernel.Values[A](args[0])
		results := vector.Extend[R](out, rows)
		for i := range results {
			var failed fault
			if results[i], failed = f(values[i&mask]); failed != none {
				return c.blame(failed, args, i)
			}
		}
		return nil
	}
}
