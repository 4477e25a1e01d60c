package follow

import (
	"context"

	"freshet/exec"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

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

func emitScan(ctx context.Context, source scan.Source, request scan.Request, change exec.ChangeOp, emit Emit) error {
	rows, err := source.Scan(ctx, request)
	if err != nil {
		return err
	}
	defer rows.Close()
	return scan.Each(rows, func(batch *scan.Batch) error { return emit(exec.Changes{Rows: &batch.Batch, Op: change}) })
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
