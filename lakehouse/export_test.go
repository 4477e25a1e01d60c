package lakehouse

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"freshet/exec/exectest" //nolint:depguard // It is the model of the scan contract.
	"freshet/internal/memory"
	"freshet/internal/types"
	"freshet/proto/catalogpb"
)

func tableOfEveryType(timeType types.Type, series ...int) (*exectest.Table, []types.Field) {
	fields := []types.Field{{Name: "ts", Type: timeType}}
	for i, t := range everyType {
		fields = append(fields, types.Field{Name: fmt.Sprint("c", i), Type: t})
	}
	return exectest.NewTable("every type", fields, 0, series...), fields
}

func (h *harness) appendRandom(fields []types.Field, rows int) {
	for range rows {
		var row exectest.Row
		for _, field := range fields {
			row = append(row, randomValue(h.rng, field.Type))
		}
		h.model.Append(row)
	}
}

func TestRandomHistories(t *testing.T) {
	for seed := range exectest.Trials(4) {
		timeType := []types.Type{types.Timestamp, types.TimestampTZNano}[seed%2]
		model, fields := tableOfEveryType(timeType, [][]int{{7, 1}, nil, nil}[seed%3]...)
		if seed%3 == 2 {
			model.Def.Layout, model.Def.Indexes = catalogpb.Layout_LAYOUT_KEY, []*catalogpb.Index{{Columns: []uint32{4}}}
		}
		h := newHarness(t, seed, model)
		h.budget = memory.NewBudget(pick[int64](h.rng, 1<<30, budgetShare*4<<10))
		h.crash()
		for step := range 24 {
			h.appendRandom(fields, h.rng.IntN(20))
			switch h.rng.IntN(12) {
			case 0:
				h.truncate()
			case 1:
				h.vacuum()
			case 2:
				h.crash()
			case 3, 4:
				if rows := h.model.Rows(); len(rows) > 0 {
					if at, ok := pick(h.rng, rows...)[0].(int64); ok {
						h.expire(at + h.rng.Int64N(2))
					}
				}
			case 5:
				require.NoError(t, h.lake.Tidy(h.Context(), 1, time.Now().Add(2*snapshotGrace)))
			case 6, 7, 8:
				share := 1 + h.rng.IntN(10)
				h.model.Delete(func(exectest.Row) bool { return h.rng.IntN(share) == 0 })
			}
			h.export()
			if step%3 == 2 {
				h.check()
			}
		}
	}
}

// Engines skip files by these bounds, so one that is too tight loses rows without an error.
func TestBoundsAreTheLeastAndGreatestValues(t *testing.T) {
	for seed := range exectest.Trials(20) {
		model, fields := tableOfEveryType(types.Timestamp)
		model.Def.Layout, model.Def.Indexes = catalogpb.Layout_LAYOUT_KEY, []*catalogpb.Index{{Columns: []uint32{1}}}
		h := newHarness(t, seed, model)
		h.appendRandom(fields, 1+h.rng.IntN(8))
		h.export()
		file, rows := h.version().files[0], h.expected()
		for i, field := range h.iceberg().Schema().Fields() {
			var values []any
			var nans int64
			var isLong bool
			for _, row := range rows {
				if number, ok := row[i].(float64); ok && math.IsNaN(number) {
					nans++
				} else if text, ok := row[i].(string); ok && len(text) > maxBoundBytes {
					isLong = true
				}
				if row[i] != nil {
					values = append(values, row[i])
				}
			}
			require.EqualValues(t, len(rows)-len(values), file.NullValueCounts()[field.ID], field.Name)
			require.Equal(t, nans, file.NaNValueCounts()[field.ID], field.Name)
			if len(values) == 0 || nans > 0 || isLong {
				require.NotContains(t, file.LowerBoundValues(), field.ID, field.Name)
				require.NotContains(t, file.UpperBoundValues(), field.ID, field.Name)
				continue
			}
			lower, upper := decodeBound(t, field, file.LowerBoundValues()), decodeBound(t, field, file.UpperBoundValues())
			require.Equal(t, slices.MinFunc(values, exectest.Compare), lower, field.Name)
			require.Equal(t, slices.MaxFunc(values, exectest.Compare), upper, field.Name)
			require.False(t, lower == 0.0 && !math.Signbit(lower.(float64)) || upper == 0.0 && math.Signbit(upper.(float64)), "a zero bound leaves out the other zero")
		}
	}
}

func decodeBound(t *testing.T, field iceberg.NestedField, bounds map[int][]byte) any {
	literal, err := iceberg.LiteralFromBytes(field.Type, bounds[field.ID])
	require.NoError(t, err, field.Name)
	switch value := literal.Any().(type) {
	case int32:
		return int64(value)
	case iceberg.Date:
		return int64(value)
	case iceberg.Timestamp:
		return int64(value)
	case float32:
		return float64(value)
	case []byte:
		return string(value)
	case iceberg.Decimal:
		return types.Int128{Lo: value.Val.LowBits(), Hi: value.Val.HighBits()}
	}
	return literal.Any()
}

func TestFilesAreSortedAndHoldOneDay(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.appendReadings(300, 3)
	h.export()
	require.Len(t, h.lake.Files(1), 3)
	secondDay := iceberg.NewAnd(
		iceberg.GreaterThanEqual(iceberg.Reference("ts"), iceberg.Timestamp(day)), iceberg.LessThan(iceberg.Reference("ts"), iceberg.Timestamp(2*day)))
	require.Equal(t, 1, h.plannedFiles(secondDay))
	rows := h.scan(table.WithRowFilter(secondDay))
	require.Greater(t, len(rows), 50)
	require.True(t, slices.IsSortedFunc(rows, func(a, b exectest.Row) int {
		return slices.CompareFunc([]any{a[1], a[0]}, []any{b[1], b[0]}, exectest.Compare)
	}))
}

func TestASparseYearIsOneFile(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.appendReadings(5000, 365)
	h.appendReadings(thinRows, 1)
	h.export()
	require.Len(t, h.lake.Files(1), 2, "the dense day and the rest")
	h.model.Delete(func(row exectest.Row) bool { return row[2].(float64) < 0.1 })
	h.export()
	h.check()
}

func TestVacuumPoolsThinDaysAndAppliesDeletes(t *testing.T) {
	h := newHarness(t, 1, readings())
	for i := range int64(2 * maxThinDays) {
		h.model.Append(exectest.Row{i * day, "a", 1.0}, exectest.Row{i * day, "a", 2.0}, exectest.Row{i * day, "a", 3.0}, exectest.Row{i * day, "b", 4.0})
		if i%10 == 0 {
			h.export()
		}
	}
	h.model.Delete(func(row exectest.Row) bool { return row[1] == "b" })
	h.export()
	require.Len(t, h.lake.Files(1), 2*maxThinDays)
	h.vacuum()
	require.Len(t, h.lake.Files(1), 1)
	require.Nil(t, h.version().files[0].deletes)
	require.Equal(t, table.OpReplace, h.iceberg().CurrentSnapshot().Summary.Operation)
	h.check()
}

func TestTheEndsOfTime(t *testing.T) {
	for _, timeType := range []types.Type{types.Timestamp, types.TimestampNano} {
		h := newHarness(t, 1, exectest.NewTable("t", []types.Field{{Name: "ts", Type: timeType}}, 0))
		for _, at := range []any{int64(math.MinInt64), int64(-1), int64(0), int64(math.MaxInt64 - 1), nil} {
			h.model.Append(exectest.Row{at})
			h.export()
			h.model.Append(exectest.Row{at})
		}
		h.crash()
		h.vacuum()
		require.Len(t, h.lake.Files(1), 5)
		h.check()
		h.expire(0)
		h.check()
	}
}

func TestManySmallExportsStayFewFiles(t *testing.T) {
	h := newHarness(t, 1, readings())
	var written int64
	seen := map[string]bool{}
	const exports = 2*keptSnapshots + 10
	for range exports {
		h.appendReadings(10, 1)
		h.export()
		for _, file := range h.lake.Files(1) {
			if !seen[file.Name] {
				seen[file.Name], written = true, written+file.Rows
			}
		}
		require.Less(t, len(h.lake.Files(1)), 2*minJoined)
		require.LessOrEqual(t, len(h.version().manifests), maxSmallManifests)
		require.Less(t, len(h.version().metadata.Snapshots()), 2*keptSnapshots)
	}
	require.Less(t, written, int64(6*10*exports), "rows written")
	h.check()
}

func TestALargeExportStaysInItsShareOfMemory(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.budget = memory.NewBudget(budgetShare * 4 << 10)
	h.crash()
	h.appendReadings(4000, 1)
	h.export()
	files := h.lake.Files(1)
	require.GreaterOrEqual(t, len(files), minJoined)
	h.check()
	h.appendReadings(1, 1)
	h.export()
	require.Subset(t, h.lake.Files(1), files, "files that cannot be made larger were rewritten")
}

func TestDaysStayWholeWhenTheRowsPassOneBuffer(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.budget = memory.NewBudget(budgetShare * 32 << 10)
	h.crash()
	h.appendReadings(4000, 40)
	h.model.Append(exectest.Row{nil, "a", 1.0})
	h.export()
	require.Len(t, h.lake.Files(1), 41)
	require.Equal(t, 2, h.plannedFiles(iceberg.LessThan(iceberg.Reference("ts"), iceberg.Timestamp(2*day))))
	h.check()
}

func TestColumnChanges(t *testing.T) {
	h := newHarness(t, 1, readings())
	all := h.model.Def.Columns
	alter := func(change func(def *catalogpb.Table)) []File {
		h.model.Def = proto.CloneOf(h.model.Def)
		change(h.model.Def)
		h.model.Delete(func(exectest.Row) bool { return false })
		h.export()
		h.check()
		return h.lake.Files(1)
	}
	h.model.Append(exectest.Row{int64(1), "a", nil, int64(7)})
	files := alter(func(def *catalogpb.Table) { def.Columns = all[:2] })
	require.Equal(t, files, alter(func(def *catalogpb.Table) { def.Columns = all }))
	h.model.Append(exectest.Row{int64(2), "a", 1.5, int64(7)})
	files = alter(func(*catalogpb.Table) {})
	require.Equal(t, files, alter(func(def *catalogpb.Table) {
		def.Name, def.Columns[0].Name, def.Columns[2].Name = "other", "value", "ts"
	}))
	require.Equal(t, "other", h.version().def.Name)
	require.Equal(t, files, alter(func(def *catalogpb.Table) { def.Columns = def.Columns[:2] }))
	require.NotEqual(t, files, alter(func(def *catalogpb.Table) {
		def.Columns = append(def.Columns, &catalogpb.Column{Id: 4, Name: "ts", Type: catalogpb.TypeOf(types.Int16), Fill: []byte{7, 0}})
	}))
}

func TestNamesThatWouldClash(t *testing.T) {
	h := newHarness(t, 1, exectest.NewTable("../t", []types.Field{
		{Name: "ts", Type: types.TimestampNano}, {Name: "ts__ns", Type: types.Text}, {Name: "_pos", Type: types.Bool},
		{Name: "_pos_", Type: types.Bool}, {Name: "_day", Type: types.Bool},
		{Name: "TS", Type: types.Bool}, {Name: "_File", Type: types.Bool}, {Name: "_SEQ", Type: types.Bool},
	}, 0))
	h.model.Append(exectest.Row{int64(1001), "x", true, false, true, false, true, false})
	h.export()
	h.check()
	var names []string
	for _, field := range h.iceberg().Schema().Fields() {
		names = append(names, field.Name)
	}
	require.Equal(t, []string{"ts", "ts__ns_", "ts__ns", "_pos__", "_pos_", "_day_", "TS_", "_File_", "_SEQ_", "_seq"}, names)
	require.Regexp(t, `^/lake/_t-1-[0-9a-f]{8}$`, h.version().home.path)
}

func TestProducerOffsetsCommitWithTheRows(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.appendReadings(3, 1)
	require.NoError(t, h.lake.Export(t.Context(), Export{Source: h.model.Source(h.rng), Seq: 3, Producers: map[string]int64{"p0": 41}}))
	properties := h.iceberg().Properties()
	require.Equal(t, "3", properties["freshet.seq"])
	require.JSONEq(t, `{"p0": 41}`, properties["freshet.producers"])
}
