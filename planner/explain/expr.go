package explain

import (
	"strconv"
	"strings"

	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/planner/logical"
)

// infix spells the functions that SQL writes between their arguments.
var infix = map[string]string{
	"and": " AND ", "or": " OR ", "equal": " = ", "not_equal": " <> ", "lt": " < ", "lte": " <= ", "gt": " > ", "gte": " >= ",
	"add": " + ", "subtract": " - ", "multiply": " * ", "divide": " / ", "modulus": " % ",
}

func (p *printer) conditions(conditions []*logical.Expr) string {
	return joined(conditions, func(condition *logical.Expr) string {
		if condition.Calls("or") && len(conditions) > 1 {
			return p.operand(condition)
		}
		return p.expr(condition)
	}, " AND ")
}

func (p *printer) expr(e *logical.Expr) string {
	if e == nil {
		return ""
	}
	switch e.Op {
	case logical.OpColumn:
		return p.column(e.Column)
	case logical.OpConstant:
		return p.constant(e)
	case logical.OpSubquery:
		return p.part(e.Subquery.Plan)
	case logical.OpParam:
		return "$" + strconv.Itoa(e.Param+1)
	case logical.OpCast:
		return p.operand(e.Args[0]) + "::" + e.Type.String()
	case logical.OpIn:
		return p.operand(e.Args[0]) + " IN (" + list(e.Args[1:], p.expr) + ")"
	case logical.OpCase:
		var text strings.Builder
		for i := 0; i+1 < len(e.Args); i += 2 {
			text.WriteString(" WHEN " + p.expr(e.Args[i]) + " THEN " + p.expr(e.Args[i+1]))
		}
		return "CASE" + text.String() + " ELSE " + p.expr(e.Args[len(e.Args)-1]) + " END"
	}
	if operator, ok := infix[e.Function.Name]; ok {
		return joined(e.Args, p.operand, operator)
	}
	return e.Function.Name + "(" + list(e.Args, p.expr) + ")"
}

func (p *printer) operand(e *logical.Expr) string {
	if e.Op == logical.OpIn || e.Op == logical.OpCall && infix[e.Function.Name] != "" {
		return "(" + p.expr(e) + ")"
	}
	return p.expr(e)
}

func (p *printer) constant(e *logical.Expr) string {
	switch {
	case e.IsNull():
		return "NULL"
	case e.Type == types.Bool:
		return strconv.FormatBool(e.IsBool(true))
	}
	text := string(convert.AppendText(nil, e.Value, 0, p.zone))
	if e.Type.IsNumber() {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
