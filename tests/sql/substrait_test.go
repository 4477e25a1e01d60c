package sql_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"freshet/internal/vector"
	"freshet/planner/parse"
	"freshet/warehouse"
)

var startsQuery = regexp.MustCompile(`(?i)^\s*(SELECT|WITH|VALUES|TABLE|\()`)

// executeViaSubstrait is ExecuteScript, but a lone query goes out as a serialized plan and comes
// back as a client's.
func (r *runner) executeViaSubstrait(ctx context.Context, sql string) (*warehouse.Result, error) {
	if statements, _ := parse.Split(sql); len(statements) != 1 || !startsQuery.MatchString(sql) {
		return r.session.ExecuteScript(ctx, sql)
	}
	// This fails as the query itself would, where the error has a position.
	direct, err := r.session.Prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	if direct.Writes() || direct.Endless() {
		return r.session.Execute(ctx, direct, nil)
	}
	plan, err := r.serializedPlan(ctx, sql)
	if err != nil {
		return nil, err
	}
	prepared, err := r.session.PrepareSubstrait(ctx, plan)
	if err != nil {
		return nil, fmt.Errorf("reading the plan back: %w", err)
	}
	return r.session.Execute(ctx, prepared, nil)
}

func (r *runner) serializedPlan(ctx context.Context, sql string) (plan []byte, err error) {
	explained, err := r.session.ExecuteScript(ctx, "EXPLAIN (FORMAT SUBSTRAIT) "+sql)
	if err != nil {
		return nil, err
	}
	defer explained.Close()
	err = explained.Stream(ctx, func(batch *vector.Batch) error {
		plan = slices.Clone(batch.Cols[0].Bytes(0))
		return nil
	})
	return plan, err
}
