package bind

import (
	"slices"
	"time"

	"freshet/exec/function"
	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

// Emit checks that a query can be a push query, and applies the defaults of its clause.
func Emit(clause *parse.Emit, plan *logical.Plan) (*statement.Emit, error) {
	for _, name := range []string{statement.OpName, statement.CursorName} {
		if slices.Contains(plan.Names, name) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "a push query adds the column %q itself", name).WithHint("give the query's column another name")
		}
	}
	var err error
	readsStream, aggregates := false, false
	logical.Walk(&plan.Root, func(place *logical.Node) {
		switch node := (*place).(type) {
		case *logical.Scan:
			if readsStream = readsStream || node.Table.Stream; statement.IsUnstored(node.Table.Schema) {
				err = sqlerr.Unsupported("a push query on a system table")
			}
		case *logical.Aggregate:
			aggregates = true
		case *logical.Lateral:
			err = sqlerr.Unsupported("in a push query, LATERAL or a table function")
		}
		for _, e := range (*place).Exprs() {
			if (*e).Has(logical.OpSubquery) {
				err = sqlerr.Unsupported("in a push query, a subquery in an expression")
			}
			if call := (*e).Find(changesByItself); call != nil {
				err = parse.ErrorAt(call.Location, sqlerr.Unsupported("%s() in a push query", call.Function.Name))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	emit := &statement.Emit{
		FromStart: clause.FromStart || !clause.FromNow && (aggregates || !readsStream),
		Progress:  clause.Progress, Limit: clause.Limit,
	}
	if key := keyOf(plan.Root); logical.Covers(plan.Output, key) {
		for _, column := range key {
			emit.KeyColumns = append(emit.KeyColumns, slices.Index(plan.Output, column))
		}
		slices.Sort(emit.KeyColumns)
	}
	if clause.For != "" {
		micros, err := Micros(clause.For)
		if err == nil && micros == 0 {
			err = sqlerr.New(sqlerr.InvalidParameterValue, "the interval after FOR must be longer than 0")
		}
		if err != nil {
			return nil, err
		}
		emit.For = time.Duration(micros) * time.Microsecond
	}
	return emit, nil
}

func changesByItself(e *logical.Expr) bool {
	return e.Op == logical.OpCall && (e.Function.ReadsClock || e.Function.Volatility == function.Volatile)
}

// keyOf returns the GROUP BY columns or the table key by which a node's rows differ, or nil.
func keyOf(node logical.Node) []*logical.Column {
	switch node := node.(type) {
	case *logical.Scan:
		return node.Key()
	case *logical.Aggregate:
		if !node.Distinct {
			return node.Keys
		}
	case *logical.Filter, *logical.Compute:
		return keyOf(*node.Inputs()[0])
	}
	return nil
}
