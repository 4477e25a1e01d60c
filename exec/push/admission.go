package push

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"freshet/exec/eventwindow"
	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

// Admit returns the rows of one table that were not past their lateness when they were written,
// with a column for their cutoff. That is NULL for a row that no window was closed to. The rows that
// were there at the start count in every window.
func (f *Flow) Admit(input op.Operator, spec *planpb.Admission) op.Operator {
	timeType := input.Types()[spec.Time]
	a := &admission{flow: f, spec: spec, input: input, timeType: timeType, grid: eventwindow.NewGrid(spec.Windowing, timeType)}
	if f.spec.Shelves != nil {
		a.shelf = f.newShelf(Shelf{
			Name: fmt.Sprintf("late%d", len(f.admissions)), Columns: []string{"first", "last", "cutoff"}, Types: slices.Repeat([]types.Type{types.Int64}, 3), Keys: 1,
		})
	}
	f.admissions = append(f.admissions, a)
	// The node is there to be advanced. The rows pass by it, since each view is that of the input.
	f.newLeaf(nil, a)
	return &extended{input: input, types: append(slices.Clip(input.Types()), timeType), plan: a.plan}
}

// admission remembers the writes that had a late row. Whether a row counts must come out the same
// whenever it is read again: when it is deleted, or when its group is rebuilt.
type admission struct {
	flow     *Flow
	spec     *planpb.Admission
	input    op.Operator
	timeType types.Type
	grid     eventwindow.Grid

	// late ascends, by _seq and by cutoff. Its entries from stored on differ from the shelf.
	late   []lateWrites
	stored int
	shelf  *shelf
	held   op.Reservation
}

// lateWrites is the rows [first, last] of some writes, to which the windows that end by cutoff were closed.
type lateWrites struct{ first, last, cutoff int64 }

var _ starter = (*admission)(nil)

func (a *admission) start(ctx *op.Context) error {
	a.release()
	a.late, a.stored, a.held = nil, 0, ctx.Reserve()
	return nil
}

func (a *admission) resume(ctx *op.Context) error {
	a.held = ctx.Reserve()
	stored, err := a.shelf.read()
	if err != nil {
		return err
	}
	err = op.Emit(ctx, stored, func(b *vector.Batch) error {
		first, last, cutoff := vector.Values[int64](b.Cols[0].Clone()), vector.Values[int64](b.Cols[1].Clone()), vector.Values[int64](b.Cols[2].Clone())
		for i := range first {
			a.late = append(a.late, lateWrites{first[i], last[i], cutoff[i]})
		}
		return nil
	})
	slices.SortFunc(a.late, func(x, y lateWrites) int { return cmp.Compare(x.first, y.first) })
	a.stored = len(a.late)
	return err
}

func (a *admission) checkpoint(ctx *op.Context) error {
	changed := vector.NewBatch(a.shelf.Types)
	for _, w := range a.late[a.stored:] {
		for i, value := range []int64{w.first, w.last, w.cutoff} {
			vector.Append(changed.Cols[i], value)
		}
	}
	changed.Len, a.stored = len(a.late)-a.stored, len(a.late)
	return a.shelf.write(ctx, changed, Upsert)
}

func (a *admission) advance(ctx *op.Context) (_, _ rows, err error) {
	table, anyLate := a.flow.moment.Tables[a.spec.TableId], false
	for i := 0; table.Changed && i < len(table.Clock.Since); i++ {
		write := table.Clock.Since[i]
		cutoff := eventwindow.Ticks(eventwindow.Add(write.Before, -a.spec.AllowanceMicros), a.timeType)
		if cutoff > dawn && a.grid.FirstEnd(eventwindow.Ticks(write.Oldest, a.timeType)) <= cutoff {
			a.remember(lateWrites{int64(max(write.First, table.After+1)), int64(write.Last), cutoff})
			anyLate = true
		}
	}
	if anyLate {
		err = cmp.Or(a.held.Resize(24*int64(cap(a.late))), a.count(ctx))
	}
	return rows{}, rows{}, err
}

// remember joins the writes to which the same windows were closed. Those between them had no late row.
func (a *admission) remember(w lateWrites) {
	if !a.grid.Sessions {
		w.cutoff = a.grid.FirstEnd(w.cutoff) - a.grid.Slide
	}
	if n := len(a.late) - 1; n >= 0 && a.late[n].cutoff == w.cutoff {
		a.late[n].last, a.stored = w.last, min(a.stored, n)
		return
	}
	a.late = append(a.late, w)
}

// count adds up the step's rows that missed some window. Only a session can tell that of its rows.
func (a *admission) count(ctx *op.Context) error {
	if a.grid.Sessions {
		return nil
	}
	fresh, judge := inView(a.input, added), judge{admission: a}
	return uncounted(fresh).each(ctx, op.NeedOnly(fresh, int(a.spec.Time), int(a.spec.Seq)), func(b *op.Batch) error {
		judge.eachLate(b, func(int, int64, int64) { a.flow.lateRows++ })
		return nil
	})
}

func (*admission) present(*op.Context, []op.Wanted) (op.Operator, error) { return nil, nil }

func (a *admission) release() { a.held.Release() }

// plan reads no column in a view that cannot have a late row.
func (a *admission) plan(ctx *op.Context) (columns []int, newStep func() extension) {
	after := a.flow.moment.Tables[a.spec.TableId].After
	if n := len(a.late); n > 0 && (viewOf(ctx) != added || a.late[n-1].last > int64(after)) {
		return []int{int(a.spec.Time), int(a.spec.Seq)}, func() extension { return (&judge{admission: a}).extend }
	}
	return constant(vector.Null(a.timeType))(ctx)
}

// judge is one cursor's buffers.
type judge struct {
	*admission
	times, seqs []int64
	cutoffs     vector.Vector
	dropped     []bool
	sel         []uint32
}

// eachLate visits the rows that count and that some window was closed to.
func (j *judge) eachLate(b *op.Batch, visit func(row int, time, cutoff int64)) {
	j.times, j.seqs = keying{time: int(j.spec.Time)}.timesOf(b, j.times), keying{time: int(j.spec.Seq)}.timesOf(b, j.seqs)
	latest := j.late[len(j.late)-1].cutoff
	for i, time := range j.times {
		if time >= latest || time == dawn {
			continue
		}
		at := sort.Search(len(j.late), func(at int) bool { return j.late[at].last >= j.seqs[i] })
		if at < len(j.late) && j.late[at].first <= j.seqs[i] && j.grid.FirstEnd(time) <= j.late[at].cutoff {
			visit(b.Row(i), time, j.late[at].cutoff)
		}
	}
}

func (j *judge) extend(b *op.Batch) (*vector.Vector, []uint32, error) {
	j.cutoffs.Reset(j.timeType)
	j.cutoffs.AppendNulls(b.Len)
	j.dropped = vector.Sized(j.dropped, b.Len)
	clear(j.dropped)
	cutoffs, nulls := vector.Values[int64](&j.cutoffs), j.cutoffs.NullFlags()
	j.eachLate(b, func(row int, time, cutoff int64) {
		cutoffs[row], nulls[row], j.dropped[row] = cutoff, false, !j.grid.Sessions && j.grid.LastEnd(time) <= cutoff
	})
	j.sel = vector.Sized(j.sel, b.Len)[:0]
	for i := range b.Count() {
		if row := b.Row(i); !j.dropped[row] {
			j.sel = append(j.sel, uint32(row))
		}
	}
	return &j.cutoffs, j.sel, nil
}
