package exec

import (
	"math"
	"slices"

	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
)

// sliceGrowth is how many times further each slice of time reaches than the one before.
const sliceGrowth = 8

// bucketedGroups is a GROUP BY that can stop early when its consumer wants only the groups of the
// newest or oldest time buckets. It then groups widening slices of time until it has enough
// rows. Slices meet at the borders of buckets, so each group lies whole within one.
type bucketedGroups struct {
	op.Operator
	input    *sliced
	keys     []int
	measures []group.Measure

	// bucket has no Width unless only the first limit rows, by that bucket, are wanted.
	bucket     op.Origin
	descending bool
	limit      int64
}

func newBucketedGroups(input op.Operator, keys []int, measures []group.Measure) *bucketedGroups {
	g := &bucketedGroups{input: &sliced{Operator: input}, keys: keys, measures: measures}
	g.Operator = group.New(g.input, keys, measures)
	return g
}

// keepFirst says that the consumer sorts by a column first, and keeps limit rows.
func (g *bucketedGroups) keepFirst(column int, descending bool, limit int64) {
	stored := g.input.Stored()
	if column < len(g.keys) && stored != nil && stored.Columns[g.keys[column]].Role == op.Bucket && !stored.MayLackTime() {
		g.bucket, g.descending, g.limit = stored.Columns[g.keys[column]], descending, limit
	}
}

func (g *bucketedGroups) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	if g.bucket.Width == 0 {
		return g.Operator.Open(ctx, need)
	}
	rows := op.NewBuffer(ctx, g.Types(), need.Columns)
	for _, g.input.filters = range g.slices() {
		if err := rows.AppendAll(ctx, g.Operator, need); err != nil {
			rows.Release()
			return nil, err
		}
		if int64(rows.Len) >= g.limit {
			break
		}
	}
	return op.StreamOf(ctx, &rows.Batch, nil, rows.Release), nil
}

// slices returns the filters of each slice. The last has all the time that the others leave.
func (g *bucketedGroups) slices() [][]scan.Filter {
	if g.descending {
		return g.input.Stored().Slices(g.borders(), compare.GreaterEqual, compare.Less)
	}
	return g.input.Stored().Slices(g.borders(), compare.Less, compare.GreaterEqual)
}

// borders returns starts of buckets, ever further from the end that is wanted.
func (g *bucketedGroups) borders() (borders []int64) {
	// Times this far out could overflow below, and are simply read in one slice.
	const far = math.MaxInt64 / 4
	times, width := g.input.Stored().Times(), g.bucket.Width
	if times.Min > times.Max || times.Min < -far || times.Max > far || width > far {
		return nil
	}
	edge, step := times.Min, width
	if g.descending {
		edge, step = times.Max, -width
	}
	edge -= ((edge-g.bucket.Start%width)%width + width) % width
	for buckets, most := max(1, g.limit), (times.Max-times.Min)/width/2; buckets <= most; buckets *= sliceGrowth {
		borders = append(borders, edge+buckets*step)
		if buckets > most/sliceGrowth {
			break
		}
	}
	return borders
}

// sliced is a stored operator with further filters.
type sliced struct {
	op.Operator
	filters []scan.Filter
}

func (s *sliced) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	need.Filters = append(slices.Clip(need.Filters), s.filters...)
	return s.Operator.Open(ctx, need)
}
