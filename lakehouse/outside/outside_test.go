package outside

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"freshet/internal/compare"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/lakehouse/filestore"
	"freshet/lakehouse/parquetscan"
	"freshet/proto/catalogpb"
)

// writer commits iceberg-go's transactions as numbered versions in a folder.
type writer struct {
	*testing.T
	dir      string
	version  int
	metadata table.Metadata
}

func (w *writer) path() string { return fmt.Sprintf("%s/metadata/v%d.metadata.json", w.dir, w.version) }

func (w *writer) save(metadata table.Metadata) {
	text, err := json.Marshal(metadata)
	require.NoError(w, err)
	w.metadata, w.version = metadata, w.version+1
	require.NoError(w, os.MkdirAll(w.dir+"/metadata", 0o750))
	require.NoError(w, os.WriteFile(w.path(), text, 0o600))
}

func (w *writer) LoadTable(context.Context, table.Identifier) (*table.Table, error) {
	return table.New([]string{"t"}, w.metadata, w.path(), iceio.LoadFSFunc(nil, w.dir), w), nil
}

func (w *writer) CommitTable(_ context.Context, _ table.Identifier, _ []table.Requirement, updates []table.Update) (table.Metadata, string, error) {
	next, err := table.UpdateTableMetadata(w.metadata, updates, w.path())
	require.NoError(w, err)
	w.save(next)
	return next, w.path(), nil
}

func (w *writer) change(do func(*table.Transaction) error) {
	loaded, _ := w.LoadTable(w.Context(), nil)
	tx := loaded.NewTransaction()
	require.NoError(w, do(tx))
	_, err := tx.Commit(w.Context())
	require.NoError(w, err)
}

func (w *writer) record(schema *iceberg.Schema, rows string) arrow.RecordBatch {
	fields, err := table.SchemaToArrowSchema(schema, nil, true, false)
	require.NoError(w, err)
	record, _, err := array.RecordFromJSON(arrowmemory.DefaultAllocator, fields, strings.NewReader("["+rows+"]"))
	require.NoError(w, err)
	return record
}

func only(record arrow.RecordBatch) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) { yield(record, nil) }
}

// An equality delete takes the rows of earlier commits in its partition, and NULL matches NULL.
func TestEqualityDeletes(t *testing.T) {
	schema := iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "part", Type: iceberg.PrimitiveTypes.Int32},
		iceberg.NestedField{ID: 2, Name: "key", Type: iceberg.PrimitiveTypes.String},
		iceberg.NestedField{ID: 3, Name: "n", Type: iceberg.PrimitiveTypes.Int64})
	byPart := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "part", Transform: iceberg.IdentityTransform{}})
	for seed, spec := range []*iceberg.PartitionSpec{iceberg.UnpartitionedSpec, &byPart} {
		rng, w := rand.New(rand.NewPCG(uint64(seed), 0)), &writer{T: t, dir: t.TempDir()}
		metadata, err := table.NewMetadata(schema, spec, table.UnsortedSortOrder, w.dir, nil)
		require.NoError(t, err)
		w.save(metadata)
		randomKey := func() string {
			return fmt.Sprintf(`"part": %d, "key": %s`, rng.IntN(2), []string{`"a"`, `"b"`, `""`, "null"}[rng.IntN(4)])
		}
		var live []int64
		var keys []string
		for range 6 {
			var rows []string
			for range 10 {
				n := len(keys)
				keys, live = append(keys, randomKey()), append(live, int64(n))
				rows = append(rows, fmt.Sprintf(`{%s, "n": %d}`, keys[n], n))
			}
			record := w.record(schema, strings.Join(rows, ","))
			w.change(func(tx *table.Transaction) error {
				return tx.AppendTable(t.Context(), array.NewTableFromRecords(record.Schema(), []arrow.RecordBatch{record}), 100, nil)
			})
			doomed := randomKey()
			live = slices.DeleteFunc(live, func(n int64) bool { return keys[n] == doomed })
			w.change(func(tx *table.Transaction) error {
				files, err := tx.WriteEqualityDeletes(t.Context(), []int{1, 2}, only(w.record(iceberg.NewSchema(0, schema.Fields()[:2]...), "{"+doomed+"}")))
				require.NoError(t, err)
				return tx.NewRowDelta(nil).AddDeletes(files...).Commit(t.Context())
			})
		}

		all, morsels := read(t, w.dir)
		require.Equal(t, live, all)
		last, fewer := read(t, w.dir, scan.Where(3, compare.GreaterEqual, vector.Of(types.Int64, int64(50))))
		require.Equal(t, slices.DeleteFunc(live, func(n int64) bool { return n < 50 }), last)
		require.Equal(t, morsels/6, fewer, "the manifests rule out the other files")
	}
}

// read returns the third column, sorted.
func read(t *testing.T, dir string, filters ...scan.Filter) (numbers []int64, morsels int) {
	budget := memory.NewBudget(1 << 30)
	reach := &Reach{Folders: []filestore.Confined{filestore.Confined(dir)}, Cache: parquetscan.NewCache(budget), Budget: budget}
	at := &catalogpb.Attachment{Location: dir}
	opened, err := reach.Open(t.Context(), at)
	require.NoError(t, err)
	fields, err := opened.Attach(at, nil)
	require.NoError(t, err)
	def := catalogpb.Unstored("public", "t", fields...)
	def.Attachment = at
	s, err := reach.Source(def).Scan(t.Context(), scan.Request{Columns: []uint32{3}, Filters: filters})
	require.NoError(t, err)
	require.NoError(t, scan.Each(s, func(batch *scan.Batch) error {
		numbers = append(numbers, vector.Values[int64](batch.Cols[0])...)
		return nil
	}))
	s.Close()
	reach.Cache.Close()
	require.Zero(t, budget.Used())
	return slices.Sorted(slices.Values(numbers)), s.Morsels()
}
