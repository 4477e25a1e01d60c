package expr

import "slices"

// mostCompared bounds the earlier calls, of one function on one column, that a call is compared with.
const mostCompared = 8

// NewEvaluators returns an evaluator for each expression that is not nil. A call that several have
// is computed once, so all must be given the same rows and selection, by Eval and in order.
func NewEvaluators(exprs []*Expr) []*Evaluator {
	evaluators, calls := make([]*Evaluator, len(exprs)), sharedCalls{}
	for i, e := range exprs {
		if e == nil {
			continue
		}
		if evaluators[i] = e.NewEvaluator(); !e.IsVolatile() {
			calls.link(evaluators[i])
		}
	}
	return evaluators
}

// sharedCalls holds the calls that are sure to be computed for every selected row.
type sharedCalls map[callKey][]*Evaluator

type callKey struct {
	function string
	column   int
}

func (s sharedCalls) link(v *Evaluator) {
	e := v.expr
	if e.kind != callKind && e.kind != castKind || e.settledBy() != nil {
		return
	}
	var key callKey
	if e.kind == callKind {
		key.function = e.function.Name
	}
	for first := e; len(first.args) > 0; {
		first = first.args[0]
		key.column = first.column
	}
	if at := slices.IndexFunc(s[key], func(earlier *Evaluator) bool { return earlier.expr.same(e) }); at >= 0 {
		v.twin = s[key][at]
		return
	}
	for _, arg := range v.args {
		s.link(arg)
	}
	if len(s[key]) < mostCompared {
		s[key] = append(s[key], v)
	}
}
