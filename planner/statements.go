package planner

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/decorrelate"
	"freshet/planner/define"
	"freshet/planner/logical"
	"freshet/planner/optimize"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/planner/substrait"
	"freshet/proto/catalogpb"
)

// planning is the work on one statement.
type planning struct {
	Options
	source *parse.Statement
	binder *bind.Binder
	// plan and rows are the last plan that was finished, before and after it was written out.
	plan    *logical.Plan
	rows    statement.Rows
	outline outline
}

func (p *planning) statement(node *pg.Node) (statement.Statement, error) {
	if p.source.Emit != nil && node.GetSelectStmt() == nil && node.GetExplainStmt() == nil && node.GetCreateTableAsStmt() == nil {
		return nil, sqlerr.New(sqlerr.Syntax, "EMIT CHANGES must follow a query")
	}
	if p.source.Describe {
		return p.describe(node)
	}
	switch n := node.GetNode().(type) {
	case nil:
		return &statement.Nothing{}, nil
	case *pg.Node_SelectStmt, *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt:
		return p.rowsOrWrite(node)
	case *pg.Node_ExplainStmt:
		return p.explain(n.ExplainStmt)
	case *pg.Node_VariableSetStmt:
		return set(n.VariableSetStmt)
	case *pg.Node_VariableShowStmt:
		return p.show(n.VariableShowStmt)
	case *pg.Node_TransactionStmt:
		return transaction(n.TransactionStmt)
	}
	return define.Statement(node, p.source, p.binder, p.Zone, finisher{p})
}

// rowsOrWrite plans a statement as a Query if it has no effects, and otherwise as a Write.
func (p *planning) rowsOrWrite(node *pg.Node) (statement.Statement, error) {
	plan, err := p.binder.Statement(node)
	if err != nil {
		return nil, err
	}
	effects := p.binder.Effects
	writes := len(effects.Steps) > 0 || effects.Counts
	if p.source.Emit != nil && (writes || len(effects.Locked) > 0) {
		return nil, sqlerr.Unsupported("EMIT CHANGES on a statement that writes, locks or moves a sequence")
	}
	var query *statement.Query
	if plan != nil {
		if query, err = p.query(plan); err != nil {
			return nil, err
		}
		query.ForUpdate = len(effects.Locked) > 0
	}
	if writes {
		return p.write(query)
	}
	if query.Emit == nil {
		p.outline = outline{{plan: plan}}
	} else {
		p.outline = outline{{push: query, plan: plan}}
	}
	return query, nil
}

func (p *planning) query(plan *logical.Plan) (*statement.Query, error) {
	if p.source.Emit != nil {
		return p.pushQuery(plan, p.source.Emit)
	}
	query := &statement.Query{Fields: plan.Fields()}
	err := p.finish(plan)
	query.Rows = p.rows
	return query, err
}

// finish turns a plan's subqueries into joins, optimizes it and writes it out.
func (p *planning) finish(plan *logical.Plan) error {
	if err := decorrelate.Plan(plan); err != nil {
		return err
	}
	p.optimize(plan, false)
	p.writeOut(plan)
	return nil
}

func (p *planning) optimize(plan *logical.Plan, lookups bool) {
	if !p.DisableRules {
		optimize.Optimize(plan, optimize.Env{Zone: p.Zone, EstimateRows: p.estimateRows, Sample: p.Sample, Lookups: lookups})
	}
}

func (p *planning) writeOut(plan *logical.Plan) {
	p.plan, p.rows = plan, statement.Rows{Plan: substrait.Write(plan), Tables: plan.Tables()}
}

func (p *planning) estimateRows(table *catalogpb.Table) int64 {
	switch {
	case p.EstimateRows != nil:
		return p.EstimateRows(table)
	case table.Layout == catalogpb.Layout_LAYOUT_TIME:
		return 1e6
	}
	return 1e3
}
