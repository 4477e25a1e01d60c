package tslsm

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"freshet/exec/exectest"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
	"freshet/tslsm/placement"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var ctx = context.Background()

// The columns of every test table. id is different in each row ever written.
const (
	tsColumn uint32 = iota + 1
	tagColumn
	keyColumn
	valueColumn
	idColumn
)

const (
	second = int64(time.Second / time.Microsecond)
	hour   = 3600 * second
	day    = 24 * hour
)

func column(id uint32, name string, t types.Type) *catalogpb.Column {
	return &catalogpb.Column{Id: id, Name: name, Type: catalogpb.TypeOf(t)}
}

func newDef(key ...uint32) *catalogpb.Table {
	def := &catalogpb.Table{
		Schema: "public", Name: "t", TimeColumn: tsColumn, SeriesColumns: []uint32{tagColumn}, LastId: 10,
		Columns: []*catalogpb.Column{
			column(tsColumn, "ts", types.Timestamp), column(tagColumn, "tag", types.Text), column(keyColumn, "k", types.Int64),
			column(valueColumn, "v", types.Int64), column(idColumn, "id", types.Int64),
		},
	}
	if len(key) > 0 {
		def.Indexes = []*catalogpb.Index{{Id: 10, Name: "t_key", Columns: key, Unique: true}}
	}
	return def
}

func batchOf(def *catalogpb.Table, rows []exectest.Row) *vector.Batch {
	columnTypes := make([]types.Type, len(def.Columns))
	for i, c := range def.Columns {
		columnTypes[i] = c.ValueType()
	}
	return exectest.Batch(columnTypes, rows)
}

// totals summarizes each integer column by its sum, and _seq by its first value.
type totals struct{}

func (totals) Version() uint32 { return 1 }

func (totals) Fields(c *catalogpb.Column) []types.Type {
	if c.ValueType().Physical() != types.PhysInt64 {
		return nil
	}
	return []types.Type{types.Int64}
}

func (totals) Summarize(c *catalogpb.Column, fields []*vector.Vector, values *vector.Vector, spans []scan.Span) error {
	for _, span := range spans {
		if c.Id == catalogpb.SeqColumn {
			span.Hi = span.Lo + 1
		}
		sum := int64(0)
		for row := span.Lo; row < span.Hi; row++ {
			if !values.IsNull(int(row)) {
				sum += vector.Values[int64](values)[row]
			}
		}
		vector.Append(fields[0], sum)
	}
	return nil
}

func (s totals) Merge(c *catalogpb.Column, fields, nodes []*vector.Vector, spans []scan.Span) error {
	return s.Summarize(c, fields, nodes[0], spans)
}

func testOptions(fs vfs.FS) Options {
	return Options{FS: fs, Dir: "/data", Budget: memory.NewBudget(1 << 30), Summarizer: totals{}}
}

func tinyPolicy(dayTicks int64) placement.Policy {
	return placement.Policy{Sparse: 8, Wide: 2000, Largest: 20000, DayTicks: dayTicks}
}

func open(t *testing.T, options Options) *Store {
	t.Helper()
	s, err := Open(options)
	require.NoError(t, err)
	return s
}

// write commits what build does, and waits for the disk.
func write(s *Store, build func(*Tx) error) error {
	tx := s.Begin()
	defer tx.Abort()
	if err := build(tx); err != nil {
		return err
	}
	receipt, err := tx.Commit(ctx)
	if err != nil {
		return err
	}
	return receipt.Wait()
}

func create(t *testing.T, s *Store, def *catalogpb.Table) (created *catalogpb.Table) {
	t.Helper()
	require.NoError(t, write(s, func(tx *Tx) error {
		created = tx.Create(def)
		return nil
	}))
	return created
}

func insert(s *Store, def *catalogpb.Table, rows ...exectest.Row) error {
	return write(s, func(tx *Tx) error { return tx.Append(ctx, def, batchOf(def, rows)) })
}

// deleteWhere removes what a filter finds under the lock, as a statement does.
func deleteWhere(tx *Tx, def *catalogpb.Table, filters ...scan.Filter) error {
	view, err := tx.Lock(ctx, def.Id)
	if err != nil {
		return err
	}
	found, err := scanRows(view.Source(def.Id), scan.Request{Columns: []uint32{catalogpb.SeqColumn}, Filters: filters})
	for _, row := range found {
		tx.Delete(def.Id, []int64{row[0].(int64)})
	}
	return err
}

func eachBatch(source scan.Source, request scan.Request, consume func(*scan.Batch)) (scan.Counters, error) {
	s, err := source.Scan(ctx, request)
	if err != nil {
		return scan.Counters{}, err
	}
	defer s.Close()
	reader := s.NewReader()
	for morsel := range s.Morsels() {
		reader.Open(morsel)
		rows := 0
		err := drain(reader, func(batch *scan.Batch) {
			rows += batch.Len
			consume(batch)
		})
		if err != nil {
			return scan.Counters{}, err
		}
		if promised, known := scan.RowsIn(s, morsel); known && promised != rows {
			return scan.Counters{}, fmt.Errorf("morsel %d has %d rows, and not %d", morsel, rows, promised)
		}
	}
	return s.Counters(), nil
}

func drain(reader scan.Reader, consume func(*scan.Batch)) error {
	for {
		batch, err := reader.Next()
		if batch == nil {
			return err
		}
		consume(batch)
	}
}

func scanRows(source scan.Source, request scan.Request) (rows []exectest.Row, err error) {
	_, err = eachBatch(source, request, func(batch *scan.Batch) { rows = append(rows, exectest.Rows(&batch.Batch)...) })
	return rows, err
}

func columnIDs(def *catalogpb.Table) (ids []uint32) {
	for _, c := range def.Columns {
		ids = append(ids, c.Id)
	}
	return ids
}

// allRows returns a table's present rows in write order.
func allRows(s *Store, id uint64, filters ...scan.Filter) ([]exectest.Row, error) {
	snapshot := s.Snapshot()
	defer snapshot.Release()
	source := snapshot.Source(id)
	rows, err := scanRows(source, scan.Request{Columns: columnIDs(source.Table()), Filters: filters, Order: scan.WriteOrder})
	return rows, err
}

func mustRows(t *testing.T, s *Store, id uint64, filters ...scan.Filter) []exectest.Row {
	t.Helper()
	rows, err := allRows(s, id, filters...)
	require.NoError(t, err)
	return rows
}

func describe(t *testing.T, s *Store, id uint64) TableInfo {
	t.Helper()
	info, err := s.Describe(ctx, id)
	require.NoError(t, err)
	return info
}
