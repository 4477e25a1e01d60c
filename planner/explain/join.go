package explain

import (
	"freshet/planner/logical"
	"freshet/proto/planpb"
)

var (
	joinKinds = [...]string{
		logical.InnerJoin: "inner", logical.LeftJoin: "left", logical.RightJoin: "right", logical.FullJoin: "full",
		logical.SingleJoin: "single", logical.SemiJoin: "semi", logical.AntiJoin: "anti",
		logical.RightSemiJoin: "right semi", logical.RightAntiJoin: "right anti", logical.MarkJoin: "mark",
	}
	asofComparisons = [...]string{planpb.AsofJoin_GREATER_EQUAL: ">=", planpb.AsofJoin_GREATER: ">", planpb.AsofJoin_LESS_EQUAL: "<=", planpb.AsofJoin_LESS: "<"}
)

func (p *printer) join(join *logical.Join) string {
	text := "Join " + joinKinds[join.Kind]
	if join.Kind == logical.MarkJoin {
		text += " " + p.column(join.Mark) + clause(" := any ", p.expr(join.Test))
	}
	return text + clause(" on ", p.conditions(join.Conditions))
}

func (p *printer) asofJoin(join *logical.AsofJoin) string {
	text := "AsofJoin " + joinKinds[join.Kind] + " on "
	for i, key := range join.LeftKeys {
		text += p.column(key) + " = " + p.column(join.RightKeys[i]) + " AND "
	}
	text += p.column(join.LeftTime) + " " + asofComparisons[join.Comparison] + " " + p.column(join.RightTime)
	if join.Furthest != nil {
		text += " as far as " + p.column(join.Furthest)
	}
	if join.RightSeq != nil {
		text += " ties by " + p.column(join.RightSeq)
	}
	return text
}
