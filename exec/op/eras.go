package op

import (
	"slices"

	"freshet/internal/calendar"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// Eras is the first time of each of some stretches, which together cover all time. A table with no
// series columns is one series, which its stored order gives to one core. Its eras follow one another
// in that order, and can be read side by side.
type Eras []int64

// morselsPerStray is how many morsels there must be for each that is out of order. Where the stored
// parts overlap more, merging them costs more than their order saves.
const morselsPerStray = 8

// FindEras returns eras of about a morsel's rows each, none of which divides a bucket. That may be
// the zero Origin. It returns nil if the table has none, or if they would be slower to read than an
// unordered stream that has so many morsels.
func FindEras(ctx *Context, stored *Stored, bucket Origin, unordered int) (Eras, error) {
	if !stored.Ordered || stored.SeriesColumns > 0 || unordered < 2 {
		return nil, nil
	}
	samples, err := sampleTimes(ctx, stored, 2*unordered)
	if eras := eraStarts(samples, bucket); len(eras) > 1 && 2*len(eras) >= min(unordered, 4*ctx.Cores) {
		return eras, nil
	}
	return nil, err
}

// Open returns a stream, with a morsel for each era, of any Ordered input that has no series columns.
func (e Eras) Open(ctx *Context, input Operator, need Need) (Stream, error) {
	need.Order = scan.SeriesOrder
	stream, err := input.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	return &eraStream{Stream: stream, starts: e, progress: ctx.Progress}, nil
}

// sampleTimes returns an early time from each morsel of a table, or none if it has more than so many.
func sampleTimes(ctx *Context, stored *Stored, most int) (samples []int64, err error) {
	time := stored.Source.Table().TimeColumn
	filters := slices.DeleteFunc(slices.Clone(stored.Filters), func(f scan.Filter) bool { return f.Column != time })
	times, err := stored.Source.Scan(ctx.Context, scan.Request{Columns: []uint32{time}, Filters: filters})
	if err != nil {
		return nil, err
	}
	defer times.Close()
	if times.Morsels() > most {
		return nil, nil
	}
	reader := times.NewReader()
	for morsel := range times.Morsels() {
		reader.Open(morsel)
		b, err := reader.Next()
		if err != nil {
			return nil, err
		}
		// The very first rows are those that came late.
		if b != nil && !b.Cols[0].IsNull(b.Len-1) {
			values, at := b.Cols[0].Locate(b.Len - 1)
			samples = append(samples, vector.Values[int64](values)[at])
		}
	}
	return samples, nil
}

func eraStarts(samples []int64, bucket Origin) Eras {
	// Times this far out could overflow below.
	const far = scan.NullTime / 4
	starts, width, strays := []int64{scan.AllTime.Min}, max(1, bucket.Width), 0
	for i := 1; i < len(samples) && width < far; i++ {
		if time, phase := samples[i], bucket.Start%width; time < samples[i-1] {
			strays++
		} else if -far < time && time < far {
			starts = append(starts, calendar.Bucket(time-phase, width)*width+phase)
		}
	}
	if strays*morselsPerStray > len(samples) {
		return nil
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

type eraStream struct {
	Stream
	starts   Eras
	progress *Progress
	tally    tally
}

func (e *eraStream) Morsels() int { return len(e.starts) }

func (e *eraStream) NewCursor() Cursor {
	return &eraCursor{StoredCursor: e.Stream.NewCursor().(StoredCursor), stream: e}
}

type eraCursor struct {
	StoredCursor
	stream *eraStream
	visit  visit
}

func (c *eraCursor) Open(morsel int) {
	starts := c.stream.starts
	times := scan.TimeRange{Min: starts[morsel], Max: scan.NullTime}
	if morsel+1 < len(starts) {
		times.Max = starts[morsel+1] - 1
	}
	c.visit.begin(c.stream.progress, &c.stream.tally, len(starts))
	c.OpenSeries(0, times, scan.AllRows)
}

func (c *eraCursor) Next() (*Batch, error) {
	b, err := c.StoredCursor.Next()
	if b == nil {
		c.visit.end()
	}
	return b, err
}
