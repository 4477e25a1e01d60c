package follow

import (
	"context"
	"fmt"
	"slices"

	"freshet/exec"
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// route is how a filter and projection that wants one value of a column gets its rows from a scan
// that it shares with those that want other values. It is the table that its feed then reads.
type route struct {
	def *catalogpb.Table
	// columns starts with the one that is compared with value.
	columns []uint32
	value   *vector.Vector
	// shown has the place among columns of each of the result's, if the query does no more than
	// compare that value and show stored columns. New rows then need no feed.
	shown    []int
	addition exec.ChangeOp
	picked   vector.Batch

	removed, added *vector.Batch
	moment         exec.Moment
}

// probe is an empty table that notes how it is read.
type probe struct {
	def      *catalogpb.Table
	requests []scan.Request
}

func (p *probe) Table() *catalogpb.Table { return p.def }
func (p *probe) Estimate() scan.Estimate { return scan.Estimate{Times: scan.AllTime} }

func (p *probe) Scan(_ context.Context, request scan.Request) (scan.Scan, error) {
	p.requests = append(p.requests, request)
	return scan.None{Def: p.def}, nil
}

func changedTable(source scan.Source) exec.Moment {
	return exec.Moment{Tables: map[uint64]exec.Input{source.Table().Id: {Source: source, After: 1, Changed: true}}}
}

// findRoute steps a stateless feed of one table over no rows, to see what it asks for. It returns
// nil unless that is one scan of each sign, with an equality.
func findRoute(ctx context.Context, feed *exec.Feed, def *catalogpb.Table) (*route, error) {
	p := &probe{def: def}
	if err := feed.Step(ctx, changedTable(p), func(exec.Changes) error { return nil }); err != nil {
		return nil, err
	}
	if len(p.requests) != 2 || p.requests[0].Deleted == p.requests[1].Deleted {
		return nil, nil
	}
	r := &route{def: def}
	for _, filter := range p.requests[0].Filters {
		if filter.Op == compare.Equal && (r.value == nil || def.IsSeries(filter.Column) && !def.IsSeries(r.columns[0])) {
			r.columns, r.value = []uint32{filter.Column}, filter.Operands
		}
	}
	if r.value == nil {
		return nil, nil
	}
	for _, request := range p.requests {
		r.need(request.Columns...)
		for _, filter := range request.Filters {
			r.need(filter.Column)
		}
	}
	columnTypes := make([]types.Type, len(r.columns))
	for i, id := range r.columns {
		columnTypes[i] = def.Column(id).ValueType()
	}
	r.removed, r.added, r.moment = vector.NewBatch(columnTypes), vector.NewBatch(columnTypes), changedTable(r)
	r.shown, r.addition = r.placesOf(feed.Stored()), feed.Addition()
	return r, nil
}

func (r *route) placesOf(result *op.Stored) (places []int) {
	if result == nil || !result.Exact || len(result.Filters) != 1 {
		return nil
	}
	for _, column := range result.Columns {
		if !slices.Contains([]op.Role{op.Value, op.Series, op.Time, op.Seq}, column.Role) {
			return nil
		}
		places = append(places, slices.Index(r.columns, column.ID))
	}
	return places
}

func (r *route) need(ids ...uint32) {
	for _, id := range ids {
		if !slices.Contains(r.columns, id) {
			r.columns = append(r.columns, id)
		}
	}
}

// key is the same for routes that one scan serves.
func (r *route) key() string { return fmt.Sprint("route ", r.def.Id, r.columns) }

func (r *route) Table() *catalogpb.Table { return r.def }
func (r *route) Estimate() scan.Estimate { return scan.Estimate{Times: scan.AllTime} }

func (r *route) Scan(_ context.Context, request scan.Request) (scan.Scan, error) {
	rows := r.added
	if request.Deleted {
		rows = r.removed
	}
	if rows.Len == 0 {
		return scan.None{Def: r.def}, nil
	}
	return scan.OfBatches(request, []*vector.Batch{rows}, r.column), nil
}

func (r *route) column(rows *vector.Batch, id uint32) *vector.Vector {
	return rows.Cols[slices.Index(r.columns, id)]
}

// run steps a feed over routed rows, in as few steps as keep each removal after the row's addition.
func (r *route) run(ctx context.Context, feed Stepper, pieces []piece, out *sender) error {
	if r.shown != nil && !slices.ContainsFunc(pieces, func(p piece) bool { return p.Op == exec.Delete }) {
		return r.show(pieces, out)
	}
	for i, p := range pieces {
		into := r.added
		if p.Op == exec.Delete {
			into = r.removed
		}
		appendRange(into, p.Rows, p.lo, p.hi)
		if i+1 < len(pieces) && !isFull(into) && (r.added.Len == 0 || pieces[i+1].Op != exec.Delete) {
			continue
		}
		if err := feed.Step(ctx, r.moment, out.add); err != nil {
			return err
		}
		clearRows(r.removed)
		clearRows(r.added)
	}
	return nil
}

func (r *route) show(added []piece, out *sender) error {
	defer func() { clear(r.picked.Cols) }()
	for _, p := range added {
		r.picked.Cols = vector.Pick(r.picked.Cols, p.Rows.Cols, r.shown)
		if err := out.addPiece(piece{exec.Changes{Rows: &r.picked, Op: r.addition}, p.lo, p.hi}); err != nil {
			return err
		}
	}
	return nil
}
