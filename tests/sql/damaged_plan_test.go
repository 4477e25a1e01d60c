package sql_test

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

const damagedTables = `
CREATE STREAM r (ts TIMESTAMP, k INT, x DOUBLE, d NUMERIC(10,2), s TEXT, l INT[]) WITH (series = 'k');
INSERT INTO r VALUES ('2024-01-01', 1, 0.5, 1.25, 'a', '{1,2}'), ('2024-01-02', 1, NULL, 2, 'b', '{}'), ('2024-01-03', 2, 3, NULL, NULL, NULL)`

// soundQueries have between them every relation and expression that Freshet writes.
var soundQueries = []string{
	`SELECT CASE WHEN k IN (1, 2) THEN upper(s) END, d::int + 1, ts + INTERVAL '1 day', l || ARRAY[3] FROM r WHERE x < 2.5 ORDER BY d DESC LIMIT 2 OFFSET 1`,
	`SELECT k, count(DISTINCT s), sum(d) FILTER (WHERE x > 0), last(x, ts), string_agg(s, ',' ORDER BY ts), approx_quantile(x, 0.5) FROM r GROUP BY k`,
	`SELECT k, s, percentile_cont(0.5) WITHIN GROUP (ORDER BY x), time_weighted_avg(x, ts) FROM r GROUP BY ROLLUP (k, s)`,
	`SELECT lag(x, 1, 0) OVER w, ntile(2) OVER w, sum(d) FILTER (WHERE x > 0) OVER (w RANGE '1 day' PRECEDING EXCLUDE TIES) FROM r WINDOW w AS (PARTITION BY k ORDER BY ts)`,
	`SELECT a.s, b.x, a.k IN (SELECT d FROM r), (SELECT max(x) FROM r) FROM r a FULL JOIN r b ON a.k = b.k AND a.x < b.d`,
	`SELECT a.s, b.x FROM r a ASOF LEFT JOIN r b ON a.k = b.k AND a.ts > b.ts TOLERANCE '2 days'`,
	`WITH RECURSIVE c(n) AS (VALUES (1) UNION SELECT n + 1 FROM c WHERE n < 3) SELECT n FROM c EXCEPT ALL SELECT unnest(l) FROM r`,
	`SELECT time_bucket_gapfill('12 hours', ts), k, locf(avg(x)), interpolate(max(x)) FROM r WHERE ts >= '2024-01-01' AND ts < '2024-01-04' GROUP BY 1, 2`,
}

// TestDamagedPlans changes sound plans at random. Each must then run, or fail with an error that
// blames the plan.
func TestDamagedPlans(t *testing.T) {
	r := &runner{dir: t.TempDir()}
	r.open(t)
	defer func() { require.NoError(t, r.warehouse.Close()) }()
	_, err := r.session.ExecuteScript(t.Context(), damagedTables)
	require.NoError(t, err)
	var plans []*pb.Plan
	for _, sql := range soundQueries {
		encoded, err := r.serializedPlan(t.Context(), sql)
		require.NoError(t, err, sql)
		require.NoError(t, r.runPlan(t.Context(), encoded), sql)
		plans = append(plans, new(pb.Plan))
		require.NoError(t, proto.Unmarshal(encoded, plans[len(plans)-1]))
	}
	trials, ran := 3000, 0
	if os.Getenv("FRESHET_TEST_LONG") != "" {
		trials = 200_000
	}
	for seed := range trials {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		plan := proto.CloneOf(plans[seed%len(plans)])
		for range 1 + random.IntN(2) {
			damage(random, plan, plans[random.IntN(len(plans))])
		}
		encoded, err := proto.Marshal(plan)
		require.NoError(t, err)
		if err = r.runPlan(t.Context(), encoded); err == nil {
			ran++
		} else if sqlerr.CodeOf(err) == sqlerr.Internal {
			t.Errorf("seed %d: %v\n%v", seed, err, plan)
		}
	}
	require.Greater(t, ran, trials/10)
	require.Less(t, ran, trials*9/10)
}

func TestPlansPastTheLimits(t *testing.T) {
	r := &runner{dir: t.TempDir()}
	r.open(t)
	defer func() { require.NoError(t, r.warehouse.Close()) }()
	nested := func(levels int, wrap func(*pb.Rel) *pb.Rel) []byte {
		rel := &pb.Rel{RelType: &pb.Rel_Read{Read: &pb.ReadRel{
			BaseSchema: new(pb.NamedStruct), ReadType: &pb.ReadRel_VirtualTable_{VirtualTable: new(pb.ReadRel_VirtualTable)},
		}}}
		for range levels {
			rel = wrap(rel)
		}
		encoded, err := proto.Marshal(&pb.Plan{Relations: []*pb.PlanRel{{RelType: &pb.PlanRel_Root{Root: &pb.RelRoot{Input: rel}}}}})
		require.NoError(t, err)
		return encoded
	}
	fetch := func(rel *pb.Rel) *pb.Rel { return &pb.Rel{RelType: &pb.Rel_Fetch{Fetch: &pb.FetchRel{Input: rel}}} }
	cross := func(rel *pb.Rel) *pb.Rel {
		return &pb.Rel{RelType: &pb.Rel_Cross{Cross: &pb.CrossRel{Left: rel, Right: rel}}}
	}
	require.NoError(t, r.runPlan(t.Context(), nested(1500, fetch)))
	require.ErrorContains(t, r.runPlan(t.Context(), nested(2500, fetch)), "at most 4000 levels")
	require.ErrorContains(t, r.runPlan(t.Context(), nested(11, cross)), "at most")
	require.ErrorContains(t, r.runPlan(t.Context(), []byte(strings.Repeat("x", 9<<20))), "limit of 8 MiB")
}

// runPlan gives up on the rows after a while, since damage can make a series or a recursion endless.
func (r *runner) runPlan(ctx context.Context, encoded []byte) error {
	prepared, err := r.session.PrepareSubstrait(ctx, encoded)
	if err != nil {
		return err
	}
	result, err := r.session.Execute(ctx, prepared, nil)
	if err != nil {
		return err
	}
	defer result.Close()
	ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if err = result.Stream(ctx, func(*vector.Batch) error { return nil }); ctx.Err() != nil {
		return nil
	}
	return err
}

// messagesOf lists a message and all within it, in a fixed order.
func messagesOf(m protoreflect.Message) []protoreflect.Message {
	all := []protoreflect.Message{m}
	for fields, i := m.Descriptor().Fields(), 0; i < fields.Len(); i++ {
		switch field := fields.Get(i); {
		case field.Message() == nil || !m.Has(field):
		case field.IsList():
			for list, j := m.Get(field).List(), 0; j < list.Len(); j++ {
				all = append(all, messagesOf(list.Get(j).Message())...)
			}
		default:
			all = append(all, messagesOf(m.Get(field).Message())...)
		}
	}
	return all
}

// damage clears, sets or extends one field somewhere, or puts a like part of a donor in a part's place.
func damage(random *rand.Rand, target, donor proto.Message) {
	parts := messagesOf(target.ProtoReflect())
	part := parts[random.IntN(len(parts))]
	if packed, ok := part.Interface().(*anypb.Any); ok {
		if detail, err := packed.UnmarshalNew(); err == nil {
			damage(random, detail, donor)
			packed.Value, _ = proto.Marshal(detail)
			return
		}
	}
	fields := part.Descriptor().Fields()
	if fields.Len() == 0 {
		return
	}
	switch field := fields.Get(random.IntN(fields.Len())); {
	case random.IntN(3) == 0:
		likes := messagesOf(donor.ProtoReflect())
		random.Shuffle(len(likes), func(i, j int) { likes[i], likes[j] = likes[j], likes[i] })
		for _, like := range likes {
			if like.Descriptor() == part.Descriptor() {
				proto.Reset(part.Interface())
				proto.Merge(part.Interface(), like.Interface())
				break
			}
		}
	case part.Has(field) && random.IntN(3) == 0:
		part.Clear(field)
	case field.IsList():
		list := part.Mutable(field).List()
		list.Truncate(random.IntN(list.Len() + 1))
		list.Append(oddValue(random, field, list.NewElement()))
	default:
		part.Set(field, oddValue(random, field, part.NewField(field)))
	}
}

func oddValue(random *rand.Rand, field protoreflect.FieldDescriptor, empty protoreflect.Value) protoreflect.Value {
	n := []int64{0, 1, 2, 3, 4, 5, 6, 9, -1, math.MaxInt32, math.MinInt32, math.MaxInt64}[random.IntN(12)]
	switch field.Kind() {
	case protoreflect.Int32Kind:
		return protoreflect.ValueOf(int32(n))
	case protoreflect.Uint32Kind:
		return protoreflect.ValueOf(uint32(n))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOf(n)
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(protoreflect.EnumNumber(n))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(true)
	case protoreflect.StringKind:
		return protoreflect.ValueOf([]string{"sum", "rank", "lag", "first", "array_agg", "percentile_disc", "add", "and", "k"}[random.IntN(9)])
	}
	return empty
}
