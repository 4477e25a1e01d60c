package planner

import (
	"slices"

	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// write finishes the steps that the binder has gathered. result is nil if no rows are returned.
func (p *planning) write(result *statement.Query) (statement.Statement, error) {
	out := &statement.Write{Result: result}
	var read []*catalogpb.Table
	var parts outline
	if result != nil {
		read, parts = slices.Clone(result.Tables), outline{{plan: p.plan}}
	}
	steps := p.binder.Effects.Steps
	// Any other step could meet the same row, and would have to know.
	if len(steps) == 2 && steps[0].OnlyOverwrites {
		steps[0].OnConflict, steps[0].Overwrites = nil, true
		steps = steps[:1]
	}
	// Backwards, so that a WITH query that nothing reads is known, and left out.
	for _, step := range slices.Backward(steps) {
		if step.Action == statement.Hold && !slices.Contains(read, step.Held.Table) {
			continue
		}
		if err := p.finish(&step.Plan); err != nil {
			return nil, err
		}
		step.Rows, read = p.rows, append(read, p.rows.Tables...)
		out.Steps = append(out.Steps, new(step.Step))
		parts = slices.Insert(parts, 0, outlinePart{step: step, plan: &step.Plan})
	}
	slices.Reverse(out.Steps)
	guardRepeats(out.Steps)
	out.Locks, p.outline = locks(out.Steps, read, p.binder.Effects.Locked), parts
	return out, checkDerivedWrites(out)
}

func changesRows(step *statement.Step) bool {
	return step.Action == statement.Update || step.Action == statement.Delete
}

// guardRepeats makes steps that share a table keep track of the rows that they change.
func guardRepeats(steps []*statement.Step) {
	users := map[*catalogpb.Table]int{}
	for _, step := range steps {
		if changesRows(step) || step.OnConflict != nil {
			users[step.Table]++
		}
	}
	for _, step := range steps {
		if changesRows(step) && step.Repeats == statement.NoRepeats && users[step.Table] > 1 {
			step.Repeats = statement.SkipRepeats
		}
		if step.OnConflict != nil {
			step.KeepsKeys = findsKeysFree(step, users[step.Table])
		}
	}
}

// findsKeysFree reports whether an ON CONFLICT looks at every unique key of a table, and no other step of
// so many that change its rows, but its own DO UPDATE, can take one that it finds free.
func findsKeysFree(insert *statement.Step, steps int) bool {
	isUnwatched := func(index *catalogpb.Index) bool {
		return (index.Unique || index.Primary) && !slices.Contains(insert.OnConflict.Keys, index)
	}
	if insert.OnConflict.Pairs != nil {
		steps--
	}
	return steps == 1 && !slices.ContainsFunc(insert.Table.Indexes, isUnwatched)
}

// locks returns statement.Write's Locks. If one table needs a lock, all that are written take
// theirs with it, since locks taken in two goes could be taken in two orders.
func locks(steps []*statement.Step, read, locked []*catalogpb.Table) []*catalogpb.Table {
	needed, tables := len(locked) > 0, slices.Clone(locked)
	for _, step := range steps {
		if step.Table == nil || step.Creates {
			continue
		}
		needed = needed || changesRows(step) || step.OnConflict != nil || slices.Contains(read, step.Table)
		if !slices.Contains(tables, step.Table) {
			tables = append(tables, step.Table)
		}
	}
	if !needed {
		return nil
	}
	return tables
}
