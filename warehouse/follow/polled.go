package follow

import (
	"context"
	"slices"

	"freshet/exec"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Poll returns the declared columns of a table that has no commits, as it is now.
type Poll func(context.Context) (*vector.Batch, error)

// polled is a system table as of one poll, with the rows that have gone since the poll before.
// A row keeps its _seq for as long as none of its values changes, so a feed takes it for a stored
// table.
type polled struct {
	def *catalogpb.Table
	// Both have _seq after the declared columns. Those above after are new.
	present, gone *vector.Batch
	after, last   int64
}

func newPolled(def *catalogpb.Table) *polled {
	var columnTypes []types.Type
	for _, column := range def.Declared() {
		columnTypes = append(columnTypes, column.ValueType())
	}
	none := vector.NewBatch(append(columnTypes, types.Int64))
	return &polled{def: def, present: none, gone: none, after: 1, last: 1}
}

func (p *polled) next(rows *vector.Batch) *polled {
	declared := len(rows.Cols)
	unmatched := map[string][]uint32{}
	for row, key := range rowKeys(p.present.Cols[:declared], p.present.Len) {
		unmatched[key] = append(unmatched[key], uint32(row))
	}
	next, seqs := &polled{def: p.def, after: p.last, last: p.last}, vector.New(types.Int64)
	for _, key := range rowKeys(rows.Cols, rows.Len) {
		if same := unmatched[key]; len(same) > 0 {
			seqs.AppendRows(p.present.Cols[declared], same[:1])
			unmatched[key] = same[1:]
		} else {
			next.last++
			vector.Append(seqs, next.last)
		}
	}
	var gone []uint32
	for _, same := range unmatched {
		gone = append(gone, same...)
	}
	slices.Sort(gone)
	next.present, next.gone = &vector.Batch{Len: rows.Len, Cols: append(slices.Clip(rows.Cols), seqs)}, p.present.Picked(gone)
	return next
}

func rowKeys(columns []*vector.Vector, rows int) []string {
	packed, keys := vector.New(types.Bytes), make([]string, rows)
	compare.AppendKeys(packed, columns, nil, rows)
	for row := range keys {
		keys[row] = string(packed.Bytes(row))
	}
	return keys
}

// settled returns the same rows, with no change left to tell.
func (p *polled) settled() *polled {
	return &polled{def: p.def, present: p.present, gone: new(vector.Batch), after: p.last, last: p.last}
}

func (p *polled) input() exec.Input {
	return exec.Input{Source: p, After: uint64(p.after), Changed: p.last > p.after || p.gone.Len > 0}
}

func (p *polled) Table() *catalogpb.Table { return p.def }

func (p *polled) Estimate() scan.Estimate {
	return scan.Estimate{Rows: int64(p.present.Len), Times: scan.AllTime}
}

func (p *polled) Scan(_ context.Context, request scan.Request) (scan.Scan, error) {
	rows := p.present
	if request.Deleted {
		rows = p.gone
	} else {
		isNew := scan.Where(catalogpb.SeqColumn, compare.Greater, vector.Of(types.Int64, request.After))
		request.Filters = append(slices.Clip(request.Filters), isNew)
	}
	return scan.OfBatches(request, []*vector.Batch{rows}, p.column), nil
}

func (p *polled) column(rows *vector.Batch, id uint32) *vector.Vector {
	if id == catalogpb.SeqColumn {
		return rows.Cols[len(rows.Cols)-1]
	}
	return p.def.UnstoredColumn(rows, id)
}
