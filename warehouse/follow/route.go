package follow

import (
	"context"
	"fmt"
	"slices"

	"freshet/exec"
	"freshet/internal/compare"
	"freshet/internal/keymap"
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
func findRoute(ctx context.Context, feed Stepper, def *catalogpb.Table) (*route, error) {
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
	return r, nil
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
func (r *route) run(ctx context.Context, feed Stepper, pieces []piece, emit Emit) error {
	for i, p := range pieces {
		into := r.added
		if p.Op == exec.Delete {
			into = r.removed
		}
		appendRange(into, p.Rows, p.lo, p.hi)
		if i+1 < len(pieces) && !isFull(into) && (r.added.Len == 0 || pieces[i+1].Op != exec.Delete) {
			continue
		}
		if err := feed.Step(ctx, r.moment, emit); err != nil {
			return err
		}
		clearRows(r.removed)
		clearRows(r.added)
	}
	return nil
}

// router is a hub's work: it reads a table's changes once, and gives each member those with its value.
type router struct {
	id      int64
	table   uint64
	request scan.Request

	// values numbers the members' values, and wanting lists the members by those numbers.
	values  *keymap.Map
	wanting [][]*member
	ids     []uint32
	sorter  compare.Sorter
}

func (s *Site) newRouter(r *route) *router {
	return &router{
		id: s.lastComputation.Add(1), table: r.def.Id, values: keymap.New([]types.Type{r.value.Type}),
		request: scan.Request{Columns: r.columns},
	}
}

func (r *router) LookedUp() []uint64           { return nil }
func (r *router) remembers() bool              { return false }
func (r *router) standing(t *tracker) standing { return t.standing(r.id) }
func (r *router) close()                       {}

func (r *router) enrol(members []*member) {
	r.values.Reset()
	r.wanting = make([][]*member, len(members))
	for _, m := range members {
		r.ids = r.values.Insert([]*vector.Vector{m.value}, 1, nil, r.ids)
		r.wanting[r.ids[0]] = append(r.wanting[r.ids[0]], m)
	}
	r.request.Filters = []scan.Filter{{Column: r.request.Columns[0], Predicate: compare.OneOf(r.values.Keys()[0].Clone())}}
}

func (r *router) Step(ctx context.Context, to exec.Moment, emit Emit) error {
	input, removed, added := to.Tables[r.table], r.request, r.request
	if !input.Changed {
		return nil
	}
	removed.After, removed.Deleted = input.After, true
	added.After, added.Order = input.After, scan.WriteOrder
	if err := emitScan(ctx, input.Source, removed, exec.Delete, emit); err != nil {
		return err
	}
	return emitScan(ctx, input.Source, added, exec.Insert, emit)
}

func emitScan(ctx context.Context, source scan.Source, request scan.Request, op exec.ChangeOp, emit Emit) error {
	rows, err := source.Scan(ctx, request)
	if err != nil {
		return err
	}
	defer rows.Close()
	return scan.Each(rows, func(batch *scan.Batch) error { return emit(exec.Changes{Rows: &batch.Batch, Op: op}) })
}

// deal sorts the rows by value, keeping their order within each.
func (r *router) deal(changes exec.Changes, give func(*member, piece)) *vector.Batch {
	r.ids = r.values.Find(changes.Rows.Cols[:1], changes.Rows.Len, nil, r.ids)
	order := vector.Iota(nil, 0, len(r.ids))
	r.sorter.Sort(order, []*vector.Vector{vector.Of(types.Int32, r.ids...)}, nil)
	changes.Rows = changes.Rows.Picked(order)
	for lo, hi := 0, 0; lo < len(order); lo = hi {
		id := r.ids[order[lo]]
		for hi < len(order) && r.ids[order[hi]] == id {
			hi++
		}
		for _, m := range r.wanting[id] {
			give(m, piece{changes, lo, hi})
		}
	}
	return changes.Rows
}
