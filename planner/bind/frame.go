package bind

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/lookup"
)

// The bits of WindowDef.FrameOptions, from PostgreSQL's parsenodes.h. The bit for a frame's end
// is the one after that for its start.
const (
	frameWritten              = 0x1
	frameRange                = 0x2
	frameGroups               = 0x8
	frameStartUnboundedBefore = 0x20
	frameStartUnboundedAfter  = 0x80
	frameStartPreceding       = 0x800
	frameStartFollowing       = 0x2000
	frameExcludeRow           = 0x8000
	frameExcludeGroup         = 0x10000
	frameExcludeTies          = 0x20000

	frameStartsBefore = frameStartUnboundedBefore | frameStartPreceding
	frameStartsAfter  = frameStartUnboundedAfter | frameStartFollowing
	frameExclusions   = frameExcludeRow | frameExcludeGroup | frameExcludeTies
)

var (
	sides = map[int32]plan.Side{
		frameStartUnboundedBefore: plan.Preceding, frameStartPreceding: plan.Preceding,
		frameStartUnboundedAfter: plan.Following, frameStartFollowing: plan.Following,
	}
	exclusions = map[int32]plan.Exclusion{
		frameExcludeRow: plan.ExcludeCurrentRow, frameExcludeGroup: plan.ExcludeGroup, frameExcludeTies: plan.ExcludeTies,
	}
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

// frame binds the frame of a window whose keys are bound.
func (b *Binder) frame(definition *pg.WindowDef, order []ordering) logical.Frame {
	options := definition.FrameOptions
	frame := logical.Frame{Exclusion: exclusions[options&frameExclusions]}
	offset := b.frameCount
	switch {
	case options&frameGroups != 0:
		if frame.Unit = plan.UnitGroups; len(order) == 0 {
			b.failf(definition.Location, sqlerr.Windowing, "a GROUPS frame needs ORDER BY")
		}
	case options&frameRange != 0:
		frame.Unit = plan.UnitRange
		offset = func(e *logical.Expr) *logical.Expr { return b.frameDistance(e, order, definition.Location) }
	}
	bound := func(options int32, node *pg.Node) (bound logical.Bound) {
		if bound.Side = sides[options&(frameStartsBefore|frameStartsAfter)]; node != nil {
			bound.Offset = b.folded(offset(b.expr(node, context{clause: "a frame's offset"})))
		}
		return bound
	}
	frame.Start, frame.End = bound(options, definition.StartOffset), bound(options>>1, definition.EndOffset)
	// With no order, a whole partition is one group of peers.
	whole := frame.Start.Unbounded() && frame.End.Unbounded() || frame.Unit == plan.UnitRange && len(order) == 0
	if whole {
		frame.Unit, frame.Start, frame.End = plan.UnitRows, logical.WholePartition.Start, logical.WholePartition.End
	}
	return frame
}

// frameCount types the offset of a ROWS or GROUPS frame.
func (b *Binder) frameCount(e *logical.Expr) *logical.Expr {
	if !isOpen(e) && !e.Type.IsNumber() {
		return b.failf(e.Location, sqlerr.DatatypeMismatch, "a frame's offset must be a number, not %s", e.Type)
	}
	return b.coerce(e, types.Int64)
}

// frameDistance types the offset of a RANGE frame by the key along which it is measured.
func (b *Binder) frameDistance(e *logical.Expr, order []ordering, location int32) *logical.Expr {
	if len(order) != 1 {
		return b.failf(location, sqlerr.Windowing, "a RANGE frame with an offset needs exactly one ORDER BY key")
	}
	key, open := (*order[0].value).Type, isOpen(e)
	switch isTime := key.IsTimestamp() || key == types.Date || key == types.Time || key == types.Interval; {
	case isTime && (open || e.Type == types.Interval):
		return b.coerce(e, types.Interval)
	case key.IsFloat() && (open || e.Type.IsNumber()):
		return b.coerce(e, types.Float64)
	case key.IsInteger() && (open || e.Type.IsInteger()):
		return b.coerce(e, types.Int64)
	case key.Kind == types.KindDecimal && isQuoted(e):
		return b.quotedNumber(e)
	case key.Kind == types.KindDecimal && open:
		return b.coerce(e, types.Numeric)
	case key.Kind == types.KindDecimal && e.Type.IsNumber() && !e.Type.IsFloat():
		return e
	case isTime || key.IsNumber():
		return b.refuse(e.Location, "a RANGE frame with an offset of type %s along a key of type %s", e.Type, key)
	}
	return b.refuse(e.Location, "a RANGE frame with an offset along a key of type %s", key)
}
