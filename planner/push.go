package planner

import (
	"cmp"

	"freshet/planner/continuous"
	"freshet/planner/decorrelate"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

// pushQuery plans a query whose changes are sent or stored.
func (p *planning) pushQuery(plan *logical.Plan, clause *parse.Emit) (*statement.Query, error) {
	emit, timing, err := p.binder.Emit(clause, plan.Names)
	if err != nil {
		return nil, err
	}
	if err := decorrelate.Wholly(plan); err != nil {
		return nil, err
	}
	if err := continuous.CheckSize(plan); err != nil {
		return nil, err
	}
	if err := cmp.Or(continuous.CheckInputs(plan), continuous.CheckVolatility(plan, p.Zone)); err != nil {
		return nil, err
	}
	if emit.Cursor != nil {
		if err := continuous.CheckResumable(plan); err != nil {
			return nil, err
		}
	} else if !emit.Stated {
		emit.FromStart = !continuous.StartsNow(plan)
	}
	query := &statement.Query{Fields: plan.Fields(), Emit: emit}
	emit.KeyColumns, emit.Bodies = continuous.VisibleKey(plan), p.binder.Effects.Bodies
	for _, key := range emit.KeyColumns {
		if query.Fields[key].Key = true; emit.Cursor != nil {
			emit.Cursor.KeyIDs = append(emit.Cursor.KeyIDs, plan.Output[key].Def.Id)
		}
	}
	if err := p.makeContinuous(plan, clause.Materialized, timing); err != nil {
		return nil, err
	}
	p.writeOut(plan)
	query.Rows, p.outline = p.rows, outline{{plan: plan}}
	return query, nil
}

// makeContinuous optimizes a plan, and adds the nodes that only a feed has. A materialized view
// equals its query, so it looks nothing up, holds nothing and drops nothing.
func (p *planning) makeContinuous(plan *logical.Plan, materialized bool, timing statement.Timing) error {
	plan.Continuous = true
	continuous.RelaxSingleJoins(plan)
	if materialized {
		p.optimize(plan, false)
		return continuous.IsolateClockTests(plan)
	}
	if err := continuous.PlaceGates(plan, timing); err != nil {
		return err
	}
	p.optimize(plan, true)
	err := continuous.IsolateClockTests(plan)
	continuous.MarkLookups(plan)
	return err
}
