package lakehouse

import (
	"context"
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"freshet/exec/exectest" //nolint:depguard // It is the model of the scan contract.
	"freshet/internal/convert"
	"freshet/internal/int128"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vfs/faultfs"
	"freshet/lakehouse/filestore"
	"freshet/lakehouse/parquetscan"
)

const day = 86400e6

// harness is a lake on a simulated disk, and a model of one table. It reads the lake with
// iceberg-go's scanner, which shares no Parquet code with the writer.
type harness struct {
	*testing.T
	rng    *rand.Rand
	fs     *faultfs.FS
	budget *memory.Budget
	lake   *Lake
	model  *exectest.Table
	cuts   []scan.Cut
}

func newHarness(t *testing.T, seed uint64, model *exectest.Table) *harness {
	h := &harness{T: t, rng: exectest.Rand(t, seed), fs: faultfs.New(seed), budget: memory.NewBudget(1 << 30), model: model}
	h.open()
	return h
}

func (h *harness) options() Options {
	return Options{Store: filestore.Local(h.fs), Dir: "/lake", Owner: "owner", Schema: "public", Budget: h.budget, Cache: parquetscan.NewCache(memory.NewBudget(1 << 20))}
}

func load(ctx context.Context, options Options) (*Lake, error) {
	l, err := New(options)
	if err == nil {
		err = l.Load(ctx)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (h *harness) open() {
	var err error
	h.lake, err = load(h.Context(), h.options())
	require.NoError(h, err)
}

func (h *harness) crash() {
	h.fs = h.fs.Restart()
	h.open()
}

// readings has a time, a series and a value.
func readings() *exectest.Table {
	return exectest.NewTable("readings", []types.Field{
		{Name: "ts", Type: types.Timestamp}, {Name: "sensor", Type: types.Text}, {Name: "value", Type: types.Float64},
	}, 0, 1)
}

func (h *harness) appendReadings(rows int, days int64) {
	for range rows {
		h.model.Append(exectest.Row{h.rng.Int64N(days * day), string(rune('a' + h.rng.IntN(5))), h.rng.Float64()})
	}
}

func (h *harness) tryExport(vacuum bool) error {
	return h.lake.Export(h.Context(), Export{Source: h.model.Source(h.rng), Seq: h.model.Seq(), Cuts: h.cuts, Vacuum: vacuum, Cores: 2})
}

func (h *harness) export() { require.NoError(h, h.tryExport(false)) }
func (h *harness) vacuum() { require.NoError(h, h.tryExport(true)) }

func (h *harness) truncate() {
	h.model.Delete(func(exectest.Row) bool { return true })
	h.cuts = append(h.cuts, scan.Cut{Before: scan.NullTime, Seq: h.model.Seq()})
}

// expire exports an expiry on its own, since the model would report its rows as deleted.
func (h *harness) expire(before int64) {
	h.export()
	h.model.Delete(func(row exectest.Row) bool { return row[0] != nil && row[0].(int64) < before })
	h.cuts = append(h.cuts, scan.Cut{Before: before, Seq: h.model.Seq(), Expiry: true})
	require.NoError(h, h.lake.Export(h.Context(), Export{Source: noDeletes{h.model.Source(h.rng)}, Seq: h.model.Seq(), Cuts: h.cuts}))
}

type noDeletes struct{ scan.Source }

func (s noDeletes) Scan(ctx context.Context, request scan.Request) (scan.Scan, error) {
	if request.Deleted {
		request.After = 0
	}
	return s.Source.Scan(ctx, request)
}

func (h *harness) version() *version { return h.lake.current(h.model.Def.Id) }

// check requires the lake to hold just the model's rows.
func (h *harness) check() {
	h.Helper()
	require.Equal(h, spell(h.expected()), spell(h.scan()))
	require.Zero(h, h.budget.Used())
	require.Equal(h, 1, h.fs.OpenFiles(), "only the lock stays open")
}

// spell lets NaN equal itself, and sorts by _seq.
func spell(rows []exectest.Row) []string {
	slices.SortFunc(rows, func(a, b exectest.Row) int { return exectest.Compare(a[len(a)-1], b[len(b)-1]) })
	spelt := []string{}
	for _, row := range rows {
		spelt = append(spelt, exectest.Key(row...))
	}
	return spelt
}

// expected returns the model's rows as Iceberg should give them.
func (h *harness) expected() (rows []exectest.Row) {
	for _, stored := range h.model.Rows() {
		var row exectest.Row
		for _, column := range h.model.Def.Columns {
			switch value, t := stored[column.Id-1], column.ValueType(); {
			case hasNanos(t) && value == nil:
				row = append(row, nil, nil)
			case hasNanos(t):
				micros, nanos := new(big.Int).DivMod(big.NewInt(value.(int64)), big.NewInt(1000), new(big.Int))
				row = append(row, micros.Int64(), nanos.Int64())
			case value != nil && t == types.Interval:
				row = append(row, string(convert.AppendText(nil, exectest.Vector(t, value), 0, time.UTC)))
			case value != nil && t.Kind == types.KindDecimal && t.Width() == 8:
				row = append(row, int128.FromInt64(value.(int64)))
			default:
				row = append(row, value)
			}
		}
		rows = append(rows, append(row, stored[len(stored)-1]))
	}
	return rows
}

func (h *harness) iceberg() *table.Table {
	home := h.version().home
	hint, err := home.store.ReadAll(h.Context(), home.hintPath())
	require.NoError(h, err)
	opened, err := table.NewFromLocation(h.Context(), []string{"t"}, home.metadataDir()+"/v"+string(hint)+".metadata.json",
		func(context.Context) (iceio.IO, error) { return readOnlyIO{home}, nil }, nil)
	require.NoError(h, err)
	return opened
}

func (h *harness) scan(options ...table.ScanOption) []exectest.Row {
	return h.scanOf(h.iceberg().Metadata(), options...)
}

func (h *harness) scanOf(metadata table.Metadata, options ...table.ScanOption) (rows []exectest.Row) {
	files := func(context.Context) (iceio.IO, error) { return readOnlyIO{h.version().home}, nil }
	_, records, err := table.New([]string{"t"}, metadata, "", files, nil).Scan(options...).ToArrowRecords(h.Context())
	require.NoError(h, err)
	for record, err := range records {
		require.NoError(h, err)
		for i := range int(record.NumRows()) {
			var row exectest.Row
			for _, column := range record.Columns() {
				row = append(row, arrowValue(column, i))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func (h *harness) plannedFiles(filter iceberg.BooleanExpression) int {
	tasks, err := h.iceberg().Scan(table.WithRowFilter(filter)).PlanFiles(h.Context())
	require.NoError(h, err)
	return len(tasks)
}

type readOnlyIO struct{ home folder }

func (r readOnlyIO) Remove(string) error { panic("a reader removed a file") }

func (r readOnlyIO) Open(name string) (iceio.File, error) {
	contents, err := r.home.store.ReadAll(context.Background(), name)
	if err != nil {
		return nil, err
	}
	file, err := fstest.MapFS{"file": {Data: contents}}.Open("file")
	return file.(iceio.File), err
}

func arrowValue(column arrow.Array, i int) any {
	if column.IsNull(i) {
		return nil
	}
	switch column := column.(type) {
	case *array.Boolean:
		return column.Value(i)
	case *array.Int32:
		return int64(column.Value(i))
	case *array.Int64:
		return column.Value(i)
	case *array.Date32:
		return int64(column.Value(i))
	case *array.Timestamp:
		return int64(column.Value(i))
	case *array.Float32:
		return float64(column.Value(i))
	case *array.Float64:
		return column.Value(i)
	case *array.Decimal128:
		return types.Int128{Lo: column.Value(i).LowBits(), Hi: column.Value(i).HighBits()}
	case *array.Binary:
		return string(column.Value(i))
	}
	return strings.Clone(column.(*array.String).Value(i))
}

var everyType = []types.Type{
	types.Bool, types.Int16, types.Int32, types.Int64, types.Float32, types.Float64, types.Text, types.Bytes,
	types.Decimal(9, 2), types.Decimal(18, 0), types.Decimal(19, 4), types.Decimal(38, 9),
	types.Date, types.Timestamp, types.TimestampTZ, types.TimestampNano, types.TimestampTZNano, types.Interval,
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomValue(rng *rand.Rand, t types.Type) any {
	small := rng.Int64N(2000) - 1000
	switch {
	case rng.IntN(6) == 0:
		return nil
	case t == types.Bool:
		return small < 0
	case t.IsFloat():
		return pick(rng, float64(small)/4, float64(small)/4, float64(small), 0, math.Copysign(0, -1), math.Inf(int(small)), math.NaN())
	case t == types.Text:
		return pick(rng, "", "é", "z", "日本", "a\U0010FFFF", strings.Repeat("x", int(small+1000)))
	case t == types.Bytes:
		return string(binary.AppendVarint(nil, small))
	case t == types.Interval:
		return types.IntervalValue{Months: int32(small % 20), Days: int32(small % 7), Micros: small * 123456789}
	case t.Kind == types.KindDecimal:
		largest, _ := int128.Sub(int128.Pow10(int(t.Precision)), int128.FromInt64(1))
		smallest, _ := int128.Neg(largest)
		value := pick(rng, int128.FromInt64(small), int128.FromInt64(small), largest, smallest)
		if t.Width() == 8 {
			return int64(value.Lo)
		}
		return value
	case t.IsTimestamp():
		return small*t.TicksPerSecond()*200 + rng.Int64N(2000)
	}
	return small
}
