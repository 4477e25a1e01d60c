package function

import (
	"time"

	"freshet/internal/calendar"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var bucketFunctions = []*Function{
	{
		Name: "time_bucket",
		Description: "The start of the bucket that holds a time. Buckets count from Monday 2000-01-03, or for months from January 2000, " +
			"unless an origin or an offset follows; of an origin for months, only the month counts. " +
			"A timestamptz is bucketed in UTC unless a time zone is named, and then an hour that daylight saving repeats has buckets of its own.",
		Example: "time_bucket('15 minutes', timestamp '2024-03-01 10:44:59')", Gives: "2024-03-01 10:30:00",
		overloads: bucketedBy(readTimeBucket,
			takes(interval, timestamptz), takes(interval, timestamptz, timestamptz), takes(interval, timestamptz, interval),
			takes(interval, timestamptz, text), takes(interval, timestamptz, text, timestamptz),
			takes(interval, timestamptz, text, interval), takes(interval, timestamptz, text, timestamptz, interval),
			takes(interval, timestamp), takes(interval, timestamp, timestamp), takes(interval, timestamp, interval),
			takes(interval, date), takes(interval, date, date), takes(interval, date, interval),
			takes(bigint, bigint), takes(bigint, bigint, bigint),
		),
	},
	{
		Name: "date_bin", Description: "The start of the bucket that holds a time, counting from an origin.",
		Example: "date_bin('1 hour', timestamp '2024-03-01 10:20', timestamp '2000-01-01 00:30')", Gives: "2024-03-01 09:30:00",
		overloads: bucketedBy(readDateBin, takes(interval, timestamptz, timestamptz), takes(interval, timestamp, timestamp)),
	},
	{
		Name: "date_trunc",
		Description: "The start of the microsecond, millisecond, second, minute, hour, day, week, month, quarter, year, decade, century " +
			"or millennium, in the session's time zone unless one is named.",
		Example: "date_trunc('week', timestamp '2024-03-01 10:20')", Gives: "2024-02-26 00:00:00", readsZone: true,
		overloads: append(bucketedBy(readDateTrunc, takes(text, timestamptz), takes(text, timestamptz, text), takes(text, timestamp)),
			takes(text, interval).gives(interval, truncateIntervals)),
	},
}

// bucketInput is the argument that every function of this file rounds down.
const bucketInput = 1

func bucketedBy(read func(call, kernel.Row) (Buckets, error), signatures ...signature) (overloads []overload) {
	build := func(c call) kernel.Func {
		return configured(bucketInput, func(settings kernel.Row) (kernel.Func, error) {
			b, err := read(c, settings)
			return b.kernel(c.Result), err
		})
	}
	for _, s := range signatures {
		o := s.gives(s[bucketInput], build)
		o.bucketing = read
		overloads = append(overloads, o)
	}
	return overloads
}

// Buckets describes a call that rounds one argument down, in the same way for every row. It takes
// the arguments that are constants, and nil for the others.
func (r *Resolved) Buckets(constants []*vector.Vector, zone *time.Location) (input int, buckets Buckets, ok bool) {
	if r.overload.bucketing == nil || r.Result == types.Date {
		return 0, buckets, false
	}
	for i, constant := range constants {
		if i != bucketInput && (constant == nil || constant.IsNull(0)) {
			return 0, buckets, false
		}
	}
	buckets, err := r.overload.bucketing(call{Resolved: r, location: zone}, kernel.Row{Args: constants})
	return bucketInput, buckets, err == nil
}

var errBucketWidth = sqlerr.New(sqlerr.InvalidParameterValue, "a bucket's width must be greater than zero")

func readTimeBucket(c call, r kernel.Row) (Buckets, error) {
	if c.Result == types.Int64 {
		b := Buckets{width: r.Int(0)}
		if b.width <= 0 {
			return b, errBucketWidth
		}
		if len(r.Args) > 2 {
			_, b.start = calendar.Split(r.Int(2), b.width)
		}
		return b, nil
	}
	spec := bucketSpec{width: kernel.Get[types.IntervalValue](r, 0), perSecond: c.Result.TicksPerSecond()}
	spec.origin = mondayIn2000 * spec.perSecond
	for i := bucketInput + 1; i < len(r.Args); i++ {
		var err error
		switch c.Args[i].Kind {
		case types.KindText:
			spec.location, err = calendar.LoadZoneOrOffset(r.Text(i))
		case types.KindInterval:
			spec.offset = kernel.Get[types.IntervalValue](r, i)
		case types.KindDate:
			spec.origin, err = checkTimestamp(calendar.Join(int64(kernel.Get[int32](r, i)), calendar.MicrosPerDay, 0))
		default:
			spec.origin, err = checkTimestamp(calendar.NewZone(spec.location).ToWall(r.Int(i), spec.perSecond))
		}
		if err != nil {
			return Buckets{}, err
		}
	}
	if c.Result == types.Date && spec.width.Micros%calendar.MicrosPerDay != 0 {
		return Buckets{}, sqlerr.New(sqlerr.InvalidParameterValue, "a bucket of dates must be whole days")
	}
	return spec.prepare()
}

func readDateBin(c call, r kernel.Row) (Buckets, error) {
	width := kernel.Get[types.IntervalValue](r, 0)
	if width.Months != 0 {
		return Buckets{}, sqlerr.Unsupported("date_bin with months or years").WithHint("use time_bucket")
	}
	return bucketSpec{width: width, origin: r.Int(2), perSecond: c.Result.TicksPerSecond()}.prepare()
}

func readDateTrunc(c call, r kernel.Row) (b Buckets, err error) {
	unit, ok := calendar.ParseUnit(r.Text(0))
	if !ok {
		return b, unknownUnit(r.Text(0), c.Result)
	}
	origin := mondayIn2000
	if unit >= calendar.Century {
		origin = calendar.Days(2001, 1, 1) * calendar.SecondsPerDay
	}
	spec := bucketSpec{width: unit.Length(), origin: origin * c.Result.TicksPerSecond(), perSecond: c.Result.TicksPerSecond()}
	if isInstant(c.Result) {
		spec.location = c.location
	}
	if len(r.Args) > 2 {
		if spec.location, err = calendar.LoadZoneOrOffset(r.Text(2)); err != nil {
			return b, err
		}
	}
	return spec.prepare()
}

func unknownUnit(name string, t types.Type) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "unit %.64q not recognized for type %s", name, t)
}

var mondayIn2000 = calendar.Days(2000, 1, 3) * calendar.SecondsPerDay
