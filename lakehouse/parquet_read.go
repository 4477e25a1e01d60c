package lakehouse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"

	"freshet/internal/scan"
)

// readIntegers returns one integer or timestamp field of a file, with scan.NullTime for NULL.
func readIntegers(ctx context.Context, home folder, file iceberg.DataFile, id int) ([]int64, error) {
	in, err := home.store.Open(ctx, file.FilePath())
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return func() ([]int64, error) {
		opened, err := parquet.OpenFile(in, file.FileSizeBytes(), parquet.ReadBufferSize(1<<20), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err != nil {
			return nil, err
		}
		columns := opened.Root().Columns()
		at := slices.IndexFunc(columns, func(c *parquet.Column) bool { return c.ID() == id })
		if at < 0 {
			return nil, fmt.Errorf("it has no field %d", id)
		}
		numbers := make([]int64, 0, file.Count())
		for _, group := range opened.RowGroups() {
			if numbers, err = appendIntegers(numbers, group.ColumnChunks()[at]); err != nil {
				return nil, err
			}
		}
		if int64(len(numbers)) != file.Count() {
			return nil, fmt.Errorf("it has %d rows where its manifest says %d", len(numbers), file.Count())
		}
		return numbers, nil
	}()
}

func appendIntegers(numbers []int64, chunk parquet.ColumnChunk) ([]int64, error) {
	reader := parquet.NewColumnChunkValueReader(chunk)
	defer reader.Close()
	values := make([]parquet.Value, valuesAtOnce)
	for {
		n, err := reader.ReadValues(values)
		for i := range values[:n] {
			if values[i].IsNull() {
				numbers = append(numbers, scan.NullTime)
			} else {
				numbers = append(numbers, values[i].Int64())
			}
		}
		if errors.Is(err, io.EOF) {
			return numbers, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
