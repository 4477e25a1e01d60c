package cli

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/spf13/cobra"

	"freshet/internal/arrowconv"
	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/parse"
)

func exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "export QUERY FILE",
		Short:   "Write a query's rows to a CSV or Parquet file",
		Long:    "Write a query's rows to a file whose name ends in .csv or .parquet. It appears only once it is whole.",
		Example: `  freshet export "SELECT * FROM readings WHERE sid = 7" readings.parquet`,
		Args:    cobra.ExactArgs(2),
	}
	server := connectFlags(command.Flags())
	verbatim := verbatimFlag(command.Flags())
	overwrite := command.Flags().Bool("overwrite", false, "replace the file if it exists")
	command.RunE = func(command *cobra.Command, args []string) error {
		sql, path := args[0], args[1]
		write := map[string]func(io.Writer, *resultRows) error{
			".parquet": writeParquet,
			".csv": func(out io.Writer, rows *resultRows) error {
				return printRows(out, rows, csvOptions{verbatim: *verbatim, notes: command.ErrOrStderr()}.format)
			},
		}[strings.ToLower(filepath.Ext(path))]
		if write == nil {
			return fmt.Errorf("%s: the file's name must end in .csv or .parquet", path)
		}
		if _, err := os.Lstat(path); err == nil && !*overwrite {
			return fmt.Errorf("%s exists; pass --overwrite to replace it", path)
		}
		ctx, stop := untilInterrupted(command.Context())
		defer stop()
		c, err := server.connect(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		if err := c.checkReturnsRows(ctx, sql); err != nil {
			return err
		}
		var rows *resultRows
		err = replaceFile(path, func(out io.Writer) (err error) {
			if rows, err = c.query(ctx, sql); err != nil {
				return placed(err, sql, 0)
			}
			return write(out, rows)
		})
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		_, err = fmt.Fprintf(command.OutOrStdout(), "Exported %s to %s\n", countOf(rows.count, "row"), printable(path))
		return err
	}
	return command
}

// checkReturnsRows runs nothing, so that a DELETE given by mistake does no harm.
func (c client) checkReturnsRows(ctx context.Context, sql string) error {
	if statements, err := parse.Split(sql); err == nil && len(statements) != 1 {
		return errors.New("export takes exactly one query")
	}
	prepared, err := c.Prepare(ctx, sql)
	if err != nil {
		return placed(err, sql, 0)
	}
	if schema := prepared.DatasetSchema(); schema == nil || schema.NumFields() == 0 {
		err = errors.New("the statement returns no rows, so it was not run; export takes a query")
	}
	return errors.Join(err, prepared.Close(ctx))
}

// replaceFile leaves the path as it was unless write succeeds.
func replaceFile(path string, write func(io.Writer) error) error {
	partial := filepath.Join(filepath.Dir(path), ".freshet-export-"+rand.Text())
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(partial)
	defer file.Close()
	if old, err := os.Stat(path); err == nil {
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(file, 1<<20)
	if err := write(out); err != nil {
		return err
	}
	if err := errors.Join(out.Flush(), file.Sync()); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// parquetType spells out intervals, which Parquet holds only to the millisecond and with no sign.
func parquetType(t types.Type) types.Type {
	switch {
	case t.IsArray():
		return types.ArrayOf(parquetType(t.Element()))
	case t.Kind == types.KindInterval, t.Kind == types.KindNull:
		return types.Text
	}
	return t
}

func writeParquet(out io.Writer, rows *resultRows) error {
	// groupBytes bounds memory, since a row group is held until it is whole.
	const groupBytes = 128 << 20
	fields := slices.Clone(rows.fields)
	for i, field := range fields {
		if slices.ContainsFunc(fields[:i], func(f types.Field) bool { return f.Name == field.Name }) {
			return fmt.Errorf("two columns are named %q, which Parquet's readers refuse; rename one with AS", field.Name)
		}
		fields[i].Type = parquetType(field.Type)
	}
	schema := arrowconv.Schema(fields, rows.zone)
	writer, err := pqarrow.NewFileWriter(schema, out,
		parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Zstd)), pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	if err != nil {
		return err
	}
	var encoder *arrowconv.Encoder
	held := 0
	encoder = arrowconv.NewEncoder(schema, func(record arrow.RecordBatch) error {
		// The batch is never given back, as the writer may keep pointers into it.
		encoder.Lend()
		if held += arrowconv.MessageBytes; held > groupBytes {
			writer.NewBufferedRowGroup()
			held = 0
		}
		return writer.WriteBuffered(record)
	})
	err = rows.each(func(batch *vector.Batch) error {
		converted := &vector.Batch{Len: batch.Len, Cols: slices.Clone(batch.Cols)}
		for i, column := range batch.Cols {
			if column.Type != fields[i].Type {
				converted.Cols[i] = vector.New(fields[i].Type)
				if err := convert.Cast(converted.Cols[i], column, nil, rows.zone); err != nil {
					return err
				}
			}
		}
		return encoder.Add(converted)
	})
	if err != nil {
		return err
	}
	return errors.Join(encoder.Flush(), writer.Close())
}
