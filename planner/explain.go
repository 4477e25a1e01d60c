package planner

import (
	"sync"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/explain"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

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
	write, _ := explained.(*statement.Write)
	if out.Rows, out.Lines = p.rows, p.outline.lines(p.Zone); p.plan == nil {
		return nil, sqlerr.Unsupported("EXPLAIN of a statement that has no plan")
	}
	if out.Substrait && write != nil && (len(write.Steps) > 1 || len(write.Steps) == 1 && write.Result != nil) {
		return nil, sqlerr.Unsupported("the format SUBSTRAIT for a statement of several plans")
	}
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

// outline is what EXPLAIN prints of a statement. Most are never asked, so it holds plans and not text.
type outline []outlinePart

// outlinePart is a plan, under a heading if it is a step of a write or a push query.
type outlinePart struct {
	step *bind.Step
	push *statement.Query
	plan *logical.Plan
}

func (o outline) lines(zone *time.Location) (lines []string) {
	for _, part := range o {
		switch {
		case part.step != nil:
			lines = append(lines, stepHeading(part.step))
		case part.push != nil:
			lines = append(lines, explain.Emit(part.push))
		}
		lines = append(lines, explain.Lines(part.plan, zone)...)
	}
	return lines
}

func (o outline) onDemand(zone *time.Location) func() []string {
	return sync.OnceValue(func() []string { return o.lines(zone) })
}

// stepHeading says what becomes of a step's rows.
func stepHeading(step *bind.Step) string {
	if step.Action == statement.Hold {
		return "Hold as " + step.Held.Table.Name
	}
	heading := map[statement.Action]string{statement.Insert: "Insert into ", statement.Update: "Update ", statement.Delete: "Delete from "}[step.Action] + step.Table.Name
	switch {
	case step.Overwrites:
		heading += ", overwriting conflicts"
	case step.OnConflict == nil:
	case step.OnConflict.Pairs == nil:
		heading += ", skipping conflicts"
	default:
		heading += ", holding conflicts as " + step.OnConflict.Pairs.Table.Name
	}
	if step.Held != nil {
		heading += ", holding rows as " + step.Held.Table.Name
	}
	return heading
}
