package logical

import (
	"slices"

	"freshet/proto/planpb"
)

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds of join. A row's matches are the rows of the other side with which it meets every condition.
const (
	// InnerJoin gives each pair of matching rows.
	InnerJoin JoinKind = iota
	// LeftJoin, RightJoin and FullJoin add the rows of that side, or of both, that have no match,
	// beside NULLs.
	LeftJoin
	RightJoin
	FullJoin
	// SingleJoin is a LeftJoin that fails if a left row has two matches.
	SingleJoin
	// SemiJoin gives the left rows that have a match, and AntiJoin those that have none.
	SemiJoin
	AntiJoin
	// RightSemiJoin and RightAntiJoin do so for the right rows.
	RightSemiJoin
	RightAntiJoin
	// MarkJoin gives every left row once, with Join.Mark.
	MarkJoin
)

var mirroredKinds = map[JoinKind]JoinKind{
	InnerJoin: InnerJoin, FullJoin: FullJoin, LeftJoin: RightJoin, RightJoin: LeftJoin,
	SemiJoin: RightSemiJoin, RightSemiJoin: SemiJoin, AntiJoin: RightAntiJoin, RightAntiJoin: AntiJoin,
}

// Join matches the rows of two inputs. The right side is the one held in memory.
type Join struct {
	Binary
	Kind       JoinKind
	Conditions []*Expr
	// Mark, the column that a MarkJoin adds, says whether the left row has a match, as EXISTS does.
	Mark *Column
	// Test, unless nil, makes Mark what IN and ANY give: TRUE if Test is for some match, or else
	// NULL if it is for some match, or else FALSE.
	Test *Expr
}

// Columns implements Node.
func (j *Join) Columns() []*Column {
	switch j.Kind {
	case SemiJoin, AntiJoin:
		return j.Left.Columns()
	case RightSemiJoin, RightAntiJoin:
		return j.Right.Columns()
	case MarkJoin:
		return append(slices.Clip(j.Left.Columns()), j.Mark)
	}
	return j.Binary.Columns()
}

// Exprs implements Node.
func (j *Join) Exprs() []**Expr {
	if j.Test != nil {
		return append(places(j.Conditions), &j.Test)
	}
	return places(j.Conditions)
}

// Reads implements Node.
func (*Join) Reads() []*Column { return nil }

// Mirror swaps the sides and keeps the meaning. It does nothing to a kind that has no mirror image.
func (j *Join) Mirror() {
	if kind, ok := mirroredKinds[j.Kind]; ok {
		j.Kind, j.Left, j.Right = kind, j.Right, j.Left
	}
}

// AsofJoin pairs each left row with the right row of equal keys that is nearest in time. Its kind
// is InnerJoin or LeftJoin.
type AsofJoin struct {
	Binary
	Kind                JoinKind
	LeftKeys, RightKeys []*Column
	LeftTime, RightTime *Column
	Comparison          planpb.AsofJoin_Comparison
	// RightSeq, unless nil, settles equal times.
	RightSeq *Column
	// Furthest, unless nil, is a left column with the furthest right time that may still match.
	Furthest *Column
}

// Exprs implements Node.
func (*AsofJoin) Exprs() []**Expr { return nil }

// Reads implements Node.
func (j *AsofJoin) Reads() []*Column {
	columns := slices.Concat(j.LeftKeys, j.RightKeys, []*Column{j.LeftTime, j.RightTime, j.RightSeq, j.Furthest})
	return slices.DeleteFunc(columns, func(column *Column) bool { return column == nil })
}
