package halt_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/keymap"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var errCancelled = errors.New("cancelled")

// countdown is cancelled at its last look.
type countdown struct{ looks int }

func (c *countdown) Interrupted() error {
	if c.looks--; c.looks == 0 {
		return errCancelled
	}
	return nil
}

func TestLongStepsEndAtTheLookThatFindsThemCancelled(t *testing.T) {
	const rows = 16 * halt.Step
	numbers, texts := vector.New(types.Int64), vector.New(types.Text)
	for i := range int64(rows) {
		vector.Append(numbers, i*0x1e3779b97f4a7c15)
		texts.AppendBytes(numbers.Data[8*i:])
	}
	sort := func(cols ...*vector.Vector) func(halt.Watch) {
		return func(w halt.Watch) { (&compare.Sorter{Watch: w}).Sort(vector.Iota(nil, 0, rows), cols, nil) }
	}
	rehash := func(cols ...*vector.Vector) func(halt.Watch) {
		keyTypes := []types.Type{cols[0].Type, cols[0].Type}[:len(cols)]
		return func(w halt.Watch) { keymap.Watched(keyTypes, w).Insert(cols, rows, nil, nil) }
	}
	for name, step := range map[string]func(halt.Watch){
		"sort numbers": sort(numbers), "sort text": sort(texts),
		"rehash words": rehash(numbers), "rehash pairs": rehash(numbers, numbers), "rehash text": rehash(texts),
		"grow": func(w halt.Watch) { halt.GrowAhead(&w, make([]byte, 1<<22)) },
	} {
		execution := &countdown{looks: 2}
		err := func() (err error) {
			defer sqlerr.Recover(&err)
			step(halt.On(execution))
			return nil
		}()
		require.Same(t, errCancelled, err, name)
		require.Zero(t, execution.looks, name)
	}
}
