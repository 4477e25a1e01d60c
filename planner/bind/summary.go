package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// twoStep is an aggregate as TimescaleDB's toolkit writes it: an accessor of a summary.
type twoStep struct {
	accessor, summary string
	// aggregate takes these of the summary's arguments, then the accessor's others.
	aggregate string
	args      []int
	others    int
}

var twoSteps = []twoStep{
	{"average", "time_weight", "time_weighted_avg", []int{2, 1, 0}, 0},
	{"integral", "time_weight", "time_integral", []int{2, 1, 0}, 0},
	{"delta", "counter_agg", "counter_delta", []int{1, 0}, 0},
	{"rate", "counter_agg", "counter_rate", []int{1, 0}, 0},
	{"num_resets", "counter_agg", "counter_resets", []int{1, 0}, 0},
	{"approx_percentile", "percentile_agg", "approx_quantile", []int{0}, 1},
}

// unwrapSummary returns the one call that a two-step aggregate stands for, or else node itself.
func unwrapSummary(node *pg.FuncCall) *pg.FuncCall {
	if node.Over != nil || node.AggFilter != nil || node.AggOrder != nil || node.AggDistinct {
		return node
	}
	for _, step := range twoSteps {
		if len(node.Args) != step.others+1 || lastName(node.Funcname) != step.accessor {
			continue
		}
		summary := node.Args[step.others].GetFuncCall()
		if summary == nil || lastName(summary.Funcname) != step.summary || len(summary.Args) != len(step.args) {
			continue
		}
		call := proto.CloneOf(summary)
		call.Funcname, call.Args = []*pg.Node{pg.MakeStrNode(step.aggregate)}, nil
		for _, at := range step.args {
			call.Args = append(call.Args, summary.Args[at])
		}
		call.Args = append(call.Args, node.Args[:step.others]...)
		return call
	}
	return node
}
