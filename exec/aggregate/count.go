package aggregate

import (
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func resolveCount(args []types.Type) *Function {
	if len(args) > 1 {
		return nil
	}
	f := &Function{
		URN: plan.URNAggregateGeneric, Result: types.Int64, Fields: []types.Type{types.Int64}, Retractable: true,
		Counts: true, family: counting, newKernel: func(*Function) kernel { return new(counter) },
	}
	for _, t := range args {
		f.Args = append(f.Args, settle(t, types.Text))
	}
	return f
}

func resolveCountRows(args []types.Type) *Function {
	if len(args) == 0 {
		return nil
	}
	f := resolveCount(nil)
	for _, t := range args {
		f.Args, f.nullable = append(f.Args, settle(t, types.Text)), append(f.nullable, true)
	}
	f.URN = plan.URNFreshet
	return f
}

type counter struct{ array[int64] }

func (k *counter) add(groups []uint32, _ *input) {
	states := k.states
	for _, g := range groups {
		states[g]++
	}
}

func (k *counter) addRuns(groups, ends []uint32, _ *input) {
	start := uint32(0)
	for run, end := range ends {
		k.states[groups[run]] += int64(end - start)
		start = end
	}
}

func (k *counter) slide(ends []uint32, width int, _ *input) bool {
	start := uint32(0)
	for _, end := range ends {
		states := k.states[start:end]
		for i := range states {
			states[i] = int64(min(i+1, width))
		}
		start = end
	}
	return true
}

func (k *counter) merge(groups []uint32, from kernel, sources []uint32) {
	states, others := k.states, from.(*counter).states
	for i, g := range groups {
		states[g] += others[sources[i]]
	}
}

func (k *counter) negate() {
	for i, n := range k.states {
		k.states[i] = -n
	}
}

func (k *counter) finish(dst *vector.Vector, groups []uint32) error {
	vector.Gather(vector.Extend[int64](dst, len(groups)), k.states, groups)
	return nil
}
