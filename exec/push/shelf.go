package push

import (
	"context"
	"slices"

	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Shelf describes a keyed table in which a flow stores state.
type Shelf struct {
	Name string
	// Columns and Types may gain entries at their end when a measure is added to the query. Rows
	// written before then have NULL there.
	Columns []string
	Types   []types.Type
	// Keys is the number of leading columns that identify a row, NULL being a value like any other.
	Keys int
	// Frozen says that the shelf holds what cannot be had again, such as what expired rows added.
	// It changes only with the commit of a step. Any other is a checkpoint, and must be empty at a Start.
	Frozen bool
}

// Shelves is where a flow's owner keeps its shelves.
type Shelves interface {
	// Source returns what has been committed to a shelf. Its first columns are the shelf's.
	Source(name string) (scan.Source, error)
	// Write stages upserts or deletes, for the owner to commit. A delete has only its keys set.
	Write(ctx context.Context, name string, changes Changes) error
	// Flush commits what is staged, amid a step that has outgrown memory. The shelves are then no
	// checkpoint until one is committed with that step.
	Flush(ctx context.Context) error
}

type shelf struct {
	Shelf
	flow *Flow
}

func (f *Flow) newShelf(description Shelf) *shelf {
	s := &shelf{description, f}
	f.shelves = append(f.shelves, s)
	return s
}

// Shelves lists what the flow stores. The names depend only on the plan's shape.
func (f *Flow) Shelves() (list []Shelf) {
	for _, s := range f.shelves {
		list = append(list, s.Shelf)
	}
	return list
}

func (s *shelf) read() (op.Operator, error) {
	source, err := s.flow.spec.Shelves.Source(s.Name)
	if err != nil {
		return nil, err
	}
	var request scan.Request
	for _, column := range source.Table().Columns[:len(s.Types)] {
		request.Columns = append(request.Columns, column.Id)
	}
	return op.NewRead(source, request, func(done scan.Counters) { s.flow.work.Add(done.Read * blockRows) }), nil
}

func (s *shelf) write(ctx *op.Context, some *vector.Batch, change Op) error {
	if some.Len == 0 {
		return nil
	}
	return s.flow.spec.Shelves.Write(ctx, s.Name, Changes{some, change})
}

func (f *Flow) groupings() (list []*grouping) {
	for _, l := range f.leaves {
		if g, ok := l.node.(*grouping); ok {
			list = append(list, g)
		}
	}
	return list
}

// Checkpoint writes to the shelves whatever has changed since the last.
func (f *Flow) Checkpoint(ctx *op.Context) error {
	for _, s := range f.schedules {
		if err := s.checkpoint(ctx); err != nil {
			return err
		}
	}
	for _, a := range f.admissions {
		if err := a.checkpoint(ctx); err != nil {
			return err
		}
	}
	for _, h := range f.histories {
		if err := h.shelve(ctx); err != nil {
			return err
		}
		h.overflowed = false
	}
	for _, g := range f.groupings() {
		if err := g.live.shelve(ctx); err != nil {
			return err
		}
		g.live.flushed = false
	}
	return nil
}

// WantsCheckpoint reports whether a checkpoint would let the flow give back memory that is short,
// or much that it is not using, or whether idleness has opened a gate.
func (f *Flow) WantsCheckpoint(ctx *op.Context) bool {
	for _, g := range f.groupings() {
		if g.live.flushed || g.live.crowded(ctx) || g.live.overgrown(ctx) {
			return true
		}
	}
	return slices.ContainsFunc(f.schedules, func(s *schedule) bool { return s.skipped }) ||
		slices.ContainsFunc(f.histories, func(h *history) bool { return h.overflowed })
}

// Trim lets go of the groups that are not in use. With shelves it follows a committed Checkpoint.
func (f *Flow) Trim(ctx *op.Context) error {
	for _, g := range f.groupings() {
		if err := g.live.trim(ctx); err != nil {
			return err
		}
	}
	return nil
}
