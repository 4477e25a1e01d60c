package plan

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Frame is the rows around the current one that a window function sees. E is an expression.
type Frame[E any] struct {
	Unit       FrameUnit
	Start, End Bound[E]
	Exclusion  Exclusion
}

// FrameUnit is what a frame's offsets measure. With any but UnitRows, the current row stands for its peers.
type FrameUnit uint8

// The units.
const (
	UnitRows FrameUnit = iota
	UnitRange
	UnitGroups
)

func (u FrameUnit) String() string { return [...]string{"ROWS", "RANGE", "GROUPS"}[u] }

// Bound is an end of a frame.
type Bound[E any] struct {
	Side Side
	// Offset reads no column. It is nil for the current row, and for the partition's edge.
	Offset *E
}

// Side is where a bound lies from the current row.
type Side int8

// The sides.
const (
	Preceding Side = iota - 1
	Current
	Following
)

// Unbounded reports whether the bound is the partition's edge.
func (b Bound[E]) Unbounded() bool { return b.Side != Current && b.Offset == nil }

// Exclusion is the rows that a frame leaves out.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNone Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

var exclusionNames = []string{"NO OTHERS", "CURRENT ROW", "GROUP", "TIES"}

func (x Exclusion) String() string { return exclusionNames[x] }

// SeesPeers reports whether the frame depends on which rows tie in the window's order.
func (f Frame[E]) SeesPeers() bool { return f.Unit != UnitRows || f.Exclusion >= ExcludeGroup }

// HasDistance reports whether a bound is measured in the values of the window's one sort key.
func (f Frame[E]) HasDistance() bool {
	return f.Unit == UnitRange && (f.Start.Offset != nil || f.End.Offset != nil)
}

// MapFrame returns a frame with its offsets converted.
func MapFrame[From, To any](f Frame[From], convert func(*From) *To) Frame[To] {
	bound := func(b Bound[From]) Bound[To] {
		if b.Offset == nil {
			return Bound[To]{Side: b.Side}
		}
		return Bound[To]{Side: b.Side, Offset: convert(b.Offset)}
	}
	return Frame[To]{Unit: f.Unit, Start: bound(f.Start), End: bound(f.End), Exclusion: f.Exclusion}
}

// WindowCall is what a window function is applied to.
//
// Substrait has only ROWS and RANGE frames with offsets that are positive integers. The rest is
// written as options, which a consumer that does not know them must refuse:
//
//	unit: GROUPS                       replaces the bounds type
//	exclude: CURRENT ROW | GROUP | TIES
//	start, end: PRECEDING | FOLLOWING  replaces a bound, whose offset is an added argument
//	filter: TRUE                       keeps the rows in which an added argument is true
//
// The added arguments follow the function's own, in the order of their options.
type WindowCall struct {
	Args  []*pb.FunctionArgument
	Frame Frame[pb.Expression]
	// Filter may be nil.
	Filter *pb.Expression
}

type (
	windowFunction = pb.ConsistentPartitionWindowRel_WindowRelFunction
	windowBound    = pb.Expression_WindowFunction_Bound
)

var sideNames = map[Side]string{Preceding: "PRECEDING", Following: "FOLLOWING"}

// WriteTo sets a function's arguments, options and bounds.
func (c WindowCall) WriteTo(out *windowFunction) {
	out.Arguments, out.BoundsType = c.Args, pb.Expression_WindowFunction_BOUNDS_TYPE_RANGE
	option := func(name, value string, argument *pb.Expression) {
		out.Options = append(out.Options, &pb.FunctionOption{Name: name, Preference: []string{value}})
		if argument != nil {
			out.Arguments = append(out.Arguments, &pb.FunctionArgument{ArgType: &pb.FunctionArgument_Value{Value: argument}})
		}
	}
	switch c.Frame.Unit {
	case UnitRows:
		out.BoundsType = pb.Expression_WindowFunction_BOUNDS_TYPE_ROWS
	case UnitGroups:
		option("unit", UnitGroups.String(), nil)
	}
	if c.Frame.Exclusion != ExcludeNone {
		option("exclude", c.Frame.Exclusion.String(), nil)
	}
	if out.LowerBound = standardBound(c.Frame.Start); out.LowerBound == nil {
		option("start", sideNames[c.Frame.Start.Side], c.Frame.Start.Offset)
	}
	if out.UpperBound = standardBound(c.Frame.End); out.UpperBound == nil {
		option("end", sideNames[c.Frame.End.Side], c.Frame.End.Offset)
	}
	if c.Filter != nil {
		option("filter", "TRUE", c.Filter)
	}
}

// standardBound is nil for a bound that Substrait has no form for.
func standardBound(b Bound[pb.Expression]) *windowBound {
	switch offset := b.Offset.GetLiteral().GetI64(); {
	case b.Side == Current:
		return &windowBound{Kind: &pb.Expression_WindowFunction_Bound_CurrentRow_{CurrentRow: &pb.Expression_WindowFunction_Bound_CurrentRow{}}}
	case b.Offset == nil:
		return &windowBound{Kind: &pb.Expression_WindowFunction_Bound_Unbounded_{Unbounded: &pb.Expression_WindowFunction_Bound_Unbounded{}}}
	case offset <= 0:
		return nil
	case b.Side == Preceding:
		return &windowBound{Kind: &pb.Expression_WindowFunction_Bound_Preceding_{Preceding: &pb.Expression_WindowFunction_Bound_Preceding{Offset: offset}}}
	default:
		return &windowBound{Kind: &pb.Expression_WindowFunction_Bound_Following_{Following: &pb.Expression_WindowFunction_Bound_Following{Offset: offset}}}
	}
}

// WindowFunction is either of Substrait's forms of a window call: in a relation, or as an expression.
type WindowFunction interface {
	GetArguments() []*pb.FunctionArgument
	GetOptions() []*pb.FunctionOption
	GetLowerBound() *windowBound
	GetUpperBound() *windowBound
	GetBoundsType() pb.Expression_WindowFunction_BoundsType
}

// ParseWindowCall is the inverse of WriteTo.
func ParseWindowCall(f WindowFunction) (WindowCall, error) {
	c := WindowCall{Args: f.GetArguments()}
	c.Frame = Frame[pb.Expression]{Unit: UnitRange, Start: parseBound(f.GetLowerBound(), Preceding), End: parseBound(f.GetUpperBound(), Following)}
	if f.GetBoundsType() == pb.Expression_WindowFunction_BOUNDS_TYPE_ROWS {
		c.Frame.Unit = UnitRows
	}
	for _, option := range slices.Backward(f.GetOptions()) {
		if !c.apply(option) {
			return c, sqlerr.Unsupported("the Substrait option %s = %v of a window function", option.GetName(), option.GetPreference())
		}
	}
	return c, nil
}

// parseBound takes a missing bound as the partition's edge on some side, as Substrait does.
func parseBound(b *windowBound, edge Side) Bound[pb.Expression] {
	literal := func(offset int64) *pb.Expression { return Literal(vector.Of(types.Int64, offset), 0) }
	switch {
	case b.GetPreceding() != nil:
		return Bound[pb.Expression]{Side: Preceding, Offset: literal(b.GetPreceding().GetOffset())}
	case b.GetFollowing() != nil:
		return Bound[pb.Expression]{Side: Following, Offset: literal(b.GetFollowing().GetOffset())}
	case b.GetCurrentRow() != nil:
		return Bound[pb.Expression]{Side: Current}
	}
	return Bound[pb.Expression]{Side: edge}
}

// apply reads an option, with the last argument if it takes one, and reports whether it is sound.
func (c *WindowCall) apply(option *pb.FunctionOption) bool {
	if len(option.GetPreference()) == 0 {
		return false
	}
	value := option.GetPreference()[0]
	take := func(place **pb.Expression) bool {
		if last := len(c.Args) - 1; last >= 0 {
			*place, c.Args = c.Args[last].GetValue(), c.Args[:last]
		}
		return *place != nil
	}
	bound := func(b *Bound[pb.Expression]) bool {
		if *b = (Bound[pb.Expression]{Side: Preceding}); value == sideNames[Following] {
			b.Side = Following
		}
		return value == sideNames[b.Side] && take(&b.Offset)
	}
	switch option.GetName() {
	case "unit":
		c.Frame.Unit = UnitGroups
		return value == UnitGroups.String()
	case "exclude":
		at := slices.Index(exclusionNames, value)
		c.Frame.Exclusion = Exclusion(at)
		return at >= 0
	case "start":
		return bound(&c.Frame.Start)
	case "end":
		return bound(&c.Frame.End)
	case "filter":
		return value == "TRUE" && take(&c.Filter)
	}
	return false
}
