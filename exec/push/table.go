package push

import (
	"context"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Table returns the leaf for one reading of a table. Its rows are found by the ids in def.
func (f *Flow) Table(def *catalogpb.Table) scan.Source {
	t := &table{flow: f, def: def}
	f.tables = append(f.tables, t)
	return t
}

// table is a source whose scans show the view that their context asks for.
type table struct {
	flow *Flow
	def  *catalogpb.Table
	// lookedUp says that this reading is below the right side of a lookup.
	lookedUp bool
}

func (t *table) Table() *catalogpb.Table { return t.def }

// Estimate rules out no time between steps, since operators are built once for every later commit.
func (t *table) Estimate() scan.Estimate {
	if input, ok := t.flow.moment.Tables[t.def.Id]; ok {
		return input.Source.Estimate()
	}
	return scan.Estimate{Times: scan.AllTime}
}

func (t *table) Scan(ctx context.Context, request scan.Request) (scan.Scan, error) {
	input, ok := t.flow.moment.Tables[t.def.Id]
	if !ok {
		return nil, sqlerr.New(sqlerr.Internal, "internal error: a push query was not given the table %q", t.def.Name)
	}
	v := viewOf(ctx)
	request.Filters, request.Index = slices.Clip(request.Filters), 0
	switch expiring := t.flow.freezing; {
	case expiring != nil && expiring.table == t.def.Id:
		return t.scanExpiring(ctx, input.Source, request, expiring.before)
	case !input.Changed && (v == removed || v == added):
		return scan.None{Def: t.def}, nil
	case v == removed || v == added:
		request.After, request.Deleted = input.After, v == removed
		// A lookup must learn of rows that expire. With shelves it does so from Freeze.
		request.Expired = v == removed && t.lookedUp && t.flow.spec.Shelves == nil
	case v == kept && input.Changed:
		request.Filters = append(request.Filters, scan.Where(catalogpb.SeqColumn, compare.LessEqual, vector.Of(types.Int64, int64(input.After))))
	}
	if v == present || v == kept {
		request.Index = indexFor(input.Source.Table(), request.Filters)
	}
	if t.flow.spec.InWriteOrder && !t.flow.reorders && (v == present || v == added) && !t.lookedUp {
		request.Order = scan.WriteOrder
	}
	s, err := input.Source.Scan(ctx, request)
	if err != nil {
		return nil, err
	}
	return &countedScan{s, t.flow}, nil
}

// indexFor chooses anew for each scan, since most filters come from the rows of a step, and
// indexes come and go under a lasting query.
func indexFor(def *catalogpb.Table, filters []scan.Filter) uint32 {
	named := func(column uint32) bool {
		return slices.ContainsFunc(filters, func(filter scan.Filter) bool {
			return filter.Column == column && (filter.Op == compare.Equal || filter.Op == compare.In)
		})
	}
	for _, index := range def.Indexes {
		if first := index.Columns[0]; named(first) && first != def.TimeColumn && !def.IsSeries(first) {
			return index.Id
		}
	}
	return 0
}

// blockRows is about the number of rows in one of the blocks that a scan counts.
const blockRows = 1024

// countedScan adds what it has read to the flow's work.
type countedScan struct {
	scan.Scan
	flow *Flow
}

func (c *countedScan) Close() {
	c.flow.work.Add(c.Counters().Read * blockRows)
	c.Scan.Close()
}

// storedRows is the size of all the tables that the flow reads.
func (f *Flow) storedRows() (count int64) {
	for _, input := range f.moment.Tables {
		count += input.Source.Estimate().Rows
	}
	return count
}
