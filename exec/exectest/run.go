package exectest

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs/faultfs"
	"freshet/proto/catalogpb"
)

// Rand returns a generator whose seed a failing test prints.
func Rand(t testing.TB, seed uint64) *rand.Rand {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d", seed)
		}
	})
	return rand.New(rand.NewPCG(seed, 0))
}

// Context returns an execution with a random batch size and number of cores. The test fails if
// any memory is still charged to it at the end.
func Context(t testing.TB, rng *rand.Rand) *op.Context {
	ctx := op.NewContext(t.Context(), memory.NewBudget(1<<30).NewAccount())
	ctx.BatchRows, ctx.Cores = []int{1, 3, 16, vector.BatchRows}[rng.IntN(4)], 1+rng.IntN(4)
	t.Cleanup(func() { require.Zero(t, ctx.Memory.Held(), "bytes still charged") })
	return ctx
}

// Spilling is Context for an execution whose operators spill past a random size, often at once.
// The test fails if a temporary file is still open at the end.
func Spilling(t testing.TB, rng *rand.Rand) *op.Context {
	disk := faultfs.New(rng.Uint64())
	folder, err := spill.OpenFolder(disk, "spill")
	require.NoError(t, err)
	t.Cleanup(func() { require.Empty(t, disk.OpenFiles(), "temporary files still open") })
	ctx := Context(t, rng)
	ctx.Spill, ctx.SpillBytes = folder, 1<<rng.IntN(14)
	return ctx
}

// Run returns all of an operator's rows, in order.
func Run(t testing.TB, ctx *op.Context, o op.Operator) []Row {
	t.Helper()
	rows, err := Try(ctx, o, op.NeedAll(o))
	require.NoError(t, err)
	return rows
}

// Try returns an operator's rows, in order, with nil in the columns that are not needed.
func Try(ctx *op.Context, o op.Operator, need op.Need) ([]Row, error) {
	all, err := op.Collect(ctx, o, need)
	if err != nil {
		return nil, err
	}
	defer all.Release()
	return Rows(&all.Batch), nil
}

// Sorted returns rows ordered by all their columns, to compare results that have no order.
func Sorted(rows []Row) []Row {
	sorted := append([]Row{}, rows...)
	slices.SortFunc(sorted, func(a, b Row) int { return slices.CompareFunc(a, b, Compare) })
	return sorted
}

// Read returns the operator that scans a source's columns and then _seq.
func Read(source scan.Source, filters ...scan.Filter) op.Operator {
	request := scan.Request{Filters: filters}
	for _, column := range source.Table().Columns {
		request.Columns = append(request.Columns, column.Id)
	}
	request.Columns = append(request.Columns, catalogpb.SeqColumn)
	return op.NewRead(source, request, nil)
}

// Input returns an operator that gives rows in order, in random morsels, batches and vector
// forms, among other rows that are not selected.
func Input(rng *rand.Rand, columnTypes []types.Type, rows []Row) op.Operator {
	in := &input{types: columnTypes}
	for _, morsel := range cut(rng, rows, 4) {
		var batches []*op.Batch
		for _, part := range cut(rng, morsel, 3) {
			b := new(op.Batch)
			if rng.IntN(2) == 0 {
				part, b.Sel = scatter(rng, part, rows)
			}
			b.Len = len(part)
			for i, t := range columnTypes {
				b.Cols = append(b.Cols, reshape(rng, t, column(part, i)))
			}
			batches = append(batches, b)
		}
		in.morsels = append(in.morsels, batches)
	}
	return in
}

// cut divides items into roughly the given number of parts, none empty.
func cut[T any](rng *rand.Rand, items []T, parts int) (pieces [][]T) {
	longest := 1 + 2*len(items)/parts
	for len(items) > 0 {
		n := min(len(items), 1+rng.IntN(longest))
		pieces, items = append(pieces, items[:n]), items[n:]
	}
	return pieces
}

func scatter(rng *rand.Rand, rows, others []Row) (mixed []Row, sel []uint32) {
	for _, row := range rows {
		sel, mixed = append(sel, uint32(len(mixed))), append(mixed, row)
		for rng.IntN(3) == 0 {
			mixed = append(mixed, others[rng.IntN(len(others))])
			if rng.IntN(2) == 0 {
				last := len(mixed) - 1
				at := sel[len(sel)-1]
				mixed[at], mixed[last], sel[len(sel)-1] = mixed[last], mixed[at], uint32(last)
			}
		}
	}
	return mixed, sel
}

type input struct {
	types   []types.Type
	morsels [][]*op.Batch
	need    op.Need
}

func (in *input) Types() []types.Type  { return in.types }
func (in *input) Stored() *op.Stored   { return nil }
func (in *input) Morsels() int         { return len(in.morsels) }
func (in *input) NewCursor() op.Cursor { return &inputCursor{input: in} }
func (in *input) Close()               {}

func (in *input) Open(_ *op.Context, need op.Need) (op.Stream, error) {
	return &input{types: in.types, morsels: in.morsels, need: need}, nil
}

type inputCursor struct {
	*input
	rest []*op.Batch
}

func (c *inputCursor) Open(morsel int) { c.rest = c.morsels[morsel] }

func (c *inputCursor) Next() (*op.Batch, error) {
	if len(c.rest) == 0 {
		return nil, nil
	}
	b := *c.rest[0]
	c.rest, b.Cols = c.rest[1:], slices.Clone(b.Cols)
	for i, needed := range c.need.Columns {
		if !needed {
			b.Cols[i] = nil
		}
	}
	return &b, nil
}

// Trials is the number of random cases to run: usual, fewer with -short, and far more in a long run.
func Trials(usual int) uint64 {
	switch {
	case os.Getenv("FRESHET_TEST_LONG") != "":
		return 8 * uint64(usual)
	case testing.Short():
		return uint64(usual+3) / 4
	}
	return uint64(usual)
}

// Thinned returns o without the rows that keep refuses, left in place but not selected. It is
// stored, though not exactly, if o is.
func Thinned(o op.Operator, keep func(Row) bool) op.Operator { return &thinned{o, keep} }

type thinned struct {
	op.Operator
	keep func(Row) bool
}

func (t *thinned) Stored() *op.Stored {
	if t.Operator.Stored() == nil {
		return nil
	}
	stored := *t.Operator.Stored()
	stored.Exact = false
	return &stored
}

func (t *thinned) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	need.Columns, need.Summaries = op.NeedAll(t).Columns, nil
	input, err := t.Operator.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	return op.Transform(input, func() op.Step {
		return func(b *op.Batch) (*op.Batch, error) {
			var sel []uint32
			rows := Rows(&b.Batch.Batch)
			for i := range b.Count() {
				if t.keep(rows[b.Row(i)]) {
					sel = append(sel, uint32(b.Row(i)))
				}
			}
			return new(op.Batch).Narrow(b, sel), nil
		}
	}), nil
}
