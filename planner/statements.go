package planner

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/decorrelate"
	"freshet/planner/define"
	"freshet/planner/explain"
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
	// plan and rows are the statement's rows before and after they are written out. plan is nil
	// if it has none.
	plan          *logical.Plan
	rows          statement.Rows
	usedEstimates bool
}

func (p *planning) statement(node *pg.Node) (statement.Statement, error) {
	if p.source.Emit != nil && node.GetSelectStmt() == nil && node.GetExplainStmt() == nil && node.GetCreateTableAsStmt() == nil {
		return nil, sqlerr.New(sqlerr.Syntax, "EMIT CHANGES must follow a query")
	}
	switch n := node.GetNode().(type) {
	case nil:
		return &statement.Nothing{}, nil
	case *pg.Node_SelectStmt:
		return p.query(n.SelectStmt)
	case *pg.Node_InsertStmt:
		w, err := p.write(p.binder.Insert(n.InsertStmt))
		return &statement.Insert{Table: w.Table, Rows: p.rows, Direct: w.Direct}, err
	case *pg.Node_UpdateStmt:
		w, err := p.write(p.binder.Update(n.UpdateStmt))
		return &statement.Update{Table: w.Table, Rows: p.rows}, err
	case *pg.Node_DeleteStmt:
		w, err := p.write(p.binder.Delete(n.DeleteStmt))
		return &statement.Delete{Table: w.Table, Rows: p.rows}, err
	case *pg.Node_ExplainStmt:
		return p.explain(n.ExplainStmt)
	case *pg.Node_VariableSetStmt:
		return set(n.VariableSetStmt)
	case *pg.Node_VariableShowStmt:
		return show(n.VariableShowStmt)
	case *pg.Node_TransactionStmt:
		return transaction(n.TransactionStmt)
	}
	return define.Statement(node, p.source, p.binder, p.Zone)
}

func (p *planning) query(node *pg.SelectStmt) (statement.Statement, error) {
	plan, err := p.binder.Query(node)
	if err != nil {
		return nil, err
	}
	query := &statement.Query{Fields: plan.Fields()}
	if p.source.Emit != nil {
		if query.Emit, err = bind.Emit(p.source.Emit, plan); err != nil {
			return nil, err
		}
		for _, key := range query.Emit.KeyColumns {
			query.Fields[key].Key = true
		}
	}
	err = p.finish(plan)
	query.Rows = p.rows
	return query, err
}

func (p *planning) write(bound *bind.Write, err error) (*bind.Write, error) {
	if err != nil {
		return new(bind.Write), err
	}
	return bound, p.finish(&bound.Plan)
}

// finish turns a plan's subqueries into joins, optimizes it and writes it out.
func (p *planning) finish(plan *logical.Plan) error {
	if err := decorrelate.Plan(plan); err != nil {
		return err
	}
	if !p.DisableRules {
		optimize.Optimize(plan, optimize.Env{Zone: p.Zone, EstimateRows: p.estimateRows, Sample: p.Sample})
	}
	p.plan, p.rows = plan, statement.Rows{Plan: substrait.Write(plan), Tables: plan.Tables()}
	return nil
}

func (p *planning) estimateRows(table *catalogpb.Table) int64 {
	switch {
	case p.EstimateRows != nil:
		p.usedEstimates = true
		return p.EstimateRows(table)
	case table.Layout == catalogpb.Layout_LAYOUT_TIME:
		return 1e6
	}
	return 1e3
}

func (p *planning) explain(node *pg.ExplainStmt) (statement.Statement, error) {
	out := new(statement.Explain)
	for _, option := range node.Options {
		if err := explainOption(out, option.GetDefElem()); err != nil {
			return nil, parse.ErrorAt(option.GetDefElem().Location, err)
		}
	}
	explained, err := p.statement(node.Query)
	if err != nil {
		return nil, err
	}
	out.Rows, out.Lines = p.rows, append(heading(explained), explain.Lines(p.plan, p.Zone)...)
	if query, ok := explained.(*statement.Query); out.Analyze && (!ok || query.Emit != nil || out.Substrait) {
		return nil, sqlerr.Unsupported("EXPLAIN ANALYZE of a write, of a push query or in the format SUBSTRAIT")
	}
	return out, nil
}

func explainOption(out *statement.Explain, option *pg.DefElem) error {
	switch value := parse.LowerCase(parse.OptionValue(option.Arg)); option.Defname + " " + value {
	case "analyze ", "analyze true", "analyze on", "analyze 1":
		out.Analyze = true
	case "analyze false", "analyze off", "analyze 0":
		out.Analyze = false
	case "format text", "format substrait":
		out.Substrait = value == "substrait"
	default:
		return sqlerr.Unsupported("this %s option of EXPLAIN", option.Defname).WithHint("the options are ANALYZE, FORMAT TEXT and FORMAT SUBSTRAIT")
	}
	return nil
}

// heading says what becomes of a plan's rows, unless they are simply returned.
func heading(explained statement.Statement) []string {
	switch s := explained.(type) {
	case *statement.Insert:
		return []string{"Insert into " + s.Table.Name}
	case *statement.Update:
		return []string{"Update " + s.Table.Name}
	case *statement.Delete:
		return []string{"Delete from " + s.Table.Name}
	case *statement.Query:
		if s.Emit != nil {
			return []string{explain.Emit(s)}
		}
	}
	return nil
}
