// Package sample reads a few stretches of a table, from which the planner learns how many values a
// column has and how many rows a condition keeps. A Sample never changes, and is safe for
// concurrent use.
package sample

import (
	"context"
	"math/rand/v2"
	"time"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

const (
	// stretches is about the number of batches that are read, from all over the table.
	stretches = 64
	// keptRows and keptBytes bound the rows on which conditions are tried.
	keptRows  = 2048
	keptBytes = 2 << 20
)

// Sample is what was seen of a table. The zero value knows nothing.
type Sample struct {
	// rows has the table's columns in order, and then _seq.
	rows     vector.Batch
	types    []types.Type
	distinct map[uint32]float64
}

// Take samples a source. The same stored rows give the same sample.
func Take(ctx context.Context, source scan.Source) (*Sample, error) {
	table, total := source.Table(), source.Estimate().Rows
	s := &Sample{distinct: map[uint32]float64{}}
	var request scan.Request
	var censuses []*census
	for _, column := range append(table.Columns[:len(table.Columns):len(table.Columns)], table.Column(catalogpb.SeqColumn)) {
		t := column.ValueType()
		request.Columns, s.types, s.rows.Cols = append(request.Columns, column.Id), append(s.types, t), append(s.rows.Cols, vector.New(t))
		censuses = append(censuses, newCensus(t))
	}
	rows, err := source.Scan(ctx, request)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	rng, seen := rand.New(rand.NewPCG(0, 0)), 0
	err = eachStretch(rows, func(b *vector.Batch) {
		// A batch stands for at least its own rows, and in a large table for a share of all.
		share := max(float64(b.Len)/float64(max(total, 1)), 1.0/stretches)
		s.keep(b, min(b.Len, int(share*keptRows)+1), rng)
		count := min(b.Len, int(share*countedRows)+1)
		lo := rng.IntN(b.Len - count + 1)
		for i, col := range b.Cols {
			censuses[i].add(new(col.Slice(lo, lo+count)))
		}
		seen += count
	})
	for i, c := range censuses {
		s.distinct[request.Columns[i]] = c.estimate(float64(seen) / float64(max(total, 1)))
	}
	return s, err
}

// eachStretch visits the first batches of morsels that are spread evenly over a scan.
func eachStretch(rows scan.Scan, visit func(*vector.Batch)) error {
	reader, morsels := rows.NewReader(), min(rows.Morsels(), stretches)
	for i := range morsels {
		reader.Open(i * rows.Morsels() / morsels)
		for range (stretches + morsels - 1) / morsels {
			b, err := reader.Next()
			if err != nil {
				return err
			}
			if b == nil {
				break
			}
			visit(&b.Batch)
		}
	}
	return nil
}

// keep adds one row at random from each of count equal parts of a batch.
func (s *Sample) keep(b *vector.Batch, count int, rng *rand.Rand) {
	for part := 0; part < count && vector.Footprint(s.rows.Cols) < keptBytes; part++ {
		lo, hi := part*b.Len/count, (part+1)*b.Len/count
		row := lo + rng.IntN(hi-lo)
		for i, col := range s.rows.Cols {
			col.AppendRange(b.Cols[i], row, row+1)
		}
		s.rows.Len++
	}
}

// Distinct guesses how many values a column has in the whole table.
func (s *Sample) Distinct(column uint32) float64 { return s.distinct[column] }

// Share guesses the share of rows for which a condition holds, which reads the table's columns and
// then _seq. It is never 0, and is not ok if there are no rows or the condition fails on them.
func (s *Sample) Share(condition *pb.Expression, functions map[uint32]string, zone *time.Location) (share float64, ok bool) {
	compiled, err := expr.Compile(condition, s.types, &expr.Env{Functions: functions, Now: time.Now(), Zone: zone})
	if err != nil || s.rows.Len == 0 {
		return 0, false
	}
	passing, err := compiled.NewEvaluator().Select(&s.rows, nil, nil)
	return max(float64(len(passing)), 0.5) / float64(s.rows.Len), err == nil
}
