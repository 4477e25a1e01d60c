package bind

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/lookup"
)

// The bits of WindowDef.FrameOptions, from PostgreSQL's parsenodes.h. The bit for a frame's end
// is the one after that for its start.
const (
	frameWritten         = 0x1
	frameRange           = 0x2
	frameGroups          = 0x8
	frameStartUnbounded  = 0x20 | 0x80
	frameStartPreceding  = 0x800
	frameStartFollowing  = 0x2000
	frameExcludesAnyRows = 0x8000 | 0x10000 | 0x20000
)

func (b *Binder) windowClause(definitions []*pg.Node) (w windows) {
	if len(definitions) > 0 {
		w.named = map[string]*pg.WindowDef{}
	}
	for _, node := range definitions {
		definition := node.GetWindowDef()
		if w.named[definition.Name] != nil {
			b.failf(definition.Location, sqlerr.Windowing, "window %q is defined twice", definition.Name)
		}
		w.named[definition.Name] = b.refineWindow(definition, w.named)
	}
	return w
}

// completeWindow returns what follows OVER, with nothing left to a named window.
func (b *Binder) completeWindow(over *pg.WindowDef, named map[string]*pg.WindowDef) *pg.WindowDef {
	if over.Name != "" {
		return b.namedWindow(over.Name, over.Location, named)
	}
	return b.refineWindow(over, named)
}

func (b *Binder) namedWindow(name string, location int32, named map[string]*pg.WindowDef) *pg.WindowDef {
	if definition := named[name]; definition != nil {
		return definition
	}
	b.fail(location, lookup.Suggest(sqlerr.New(sqlerr.UndefinedObject, "window %q does not exist", name), name, slices.Sorted(maps.Keys(named))))
	return new(pg.WindowDef)
}

// refineWindow applies a definition to the named window that it starts from, if any.
func (b *Binder) refineWindow(definition *pg.WindowDef, named map[string]*pg.WindowDef) *pg.WindowDef {
	if definition.Refname == "" {
		return definition
	}
	base := b.namedWindow(definition.Refname, definition.Location, named)
	if len(definition.PartitionClause) > 0 || len(definition.OrderClause) > 0 && len(base.OrderClause) > 0 || base.FrameOptions&frameWritten != 0 {
		b.failf(definition.Location, sqlerr.Windowing, "the PARTITION BY, ORDER BY and frame of window %q cannot be overridden", definition.Refname)
	}
	return &pg.WindowDef{
		PartitionClause: base.PartitionClause, OrderClause: slices.Concat(base.OrderClause, definition.OrderClause),
		FrameOptions: definition.FrameOptions, StartOffset: definition.StartOffset, EndOffset: definition.EndOffset, Location: definition.Location,
	}
}

func (b *Binder) frame(definition *pg.WindowDef) logical.Frame {
	options := definition.FrameOptions
	byRange := options&frameRange != 0
	switch {
	case options&frameGroups != 0:
		b.refuse(definition.Location, "a GROUPS frame")
	case options&frameExcludesAnyRows != 0:
		b.refuse(definition.Location, "EXCLUDE in a frame")
	case byRange && (definition.StartOffset != nil || definition.EndOffset != nil):
		b.refuse(definition.Location, "a RANGE frame with an offset")
	case byRange && len(definition.OrderClause) == 0:
		return logical.WholePartition
	}
	frame := logical.Frame{Start: b.bound(options, definition.StartOffset), End: b.bound(options>>1, definition.EndOffset)}
	frame.Range = byRange && frame != logical.WholePartition
	return frame
}

// bound reads the start of a frame from its options.
func (b *Binder) bound(options int32, offset *pg.Node) logical.Bound {
	if options&(frameStartPreceding|frameStartFollowing) == 0 {
		return logical.Bound{Unbounded: options&frameStartUnbounded != 0}
	}
	count := b.rowCount(offset, "a frame's offset")
	if count == nil {
		b.failf(offset.GetAConst().GetLocation(), sqlerr.InvalidParameterValue, "a frame's offset must not be NULL")
		return logical.Bound{}
	}
	rows, ok := count.Int64()
	if !ok {
		b.refuse(count.Location, "a frame's offset that is not a constant")
	}
	if options&frameStartPreceding != 0 {
		rows = -rows
	}
	return logical.Bound{Offset: rows}
}
