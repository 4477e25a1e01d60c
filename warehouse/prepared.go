package warehouse

import (
	"slices"
	"sync/atomic"

	"freshet/internal/types"
	"freshet/planner/statement"
)

// Prepared is a statement as it was understood when it was prepared. It holds no resource, and
// stays usable when tables change: each execution meets the catalog of its own time.
type Prepared struct {
	planned *plannedStatement
	// latest, unless nil, is the plan of the last execution, which most likely suits the next.
	latest atomic.Pointer[plannedStatement]
}

// Command names the statement as PostgreSQL's command tags do. It is empty if the text has none.
func (p *Prepared) Command() string { return p.planned.Command }

// OnConnection returns nil unless the statement is one that a door must run.
func (p *Prepared) OnConnection() statement.OnConnection {
	s, _ := p.planned.Statement.(statement.OnConnection)
	return s
}

// SQL is the statement's text.
func (p *Prepared) SQL() string { return p.planned.sql() }

// Fields describes the rows, _op and _cursor included. It is nil if the statement returns none.
func (p *Prepared) Fields() []types.Field { return fieldsOf(p.planned.Statement) }

// Params is the type that each parameter's context suggests.
func (p *Prepared) Params() []types.Type { return p.planned.Params }

// Writes reports whether Execute itself has an effect, on the data or on the session.
func (p *Prepared) Writes() bool {
	switch p.planned.Statement.(type) {
	case *statement.Write, *statement.Define:
		return true
	}
	return p.Fields() == nil
}

// Endless reports whether the statement is a push query.
func (p *Prepared) Endless() bool { return p.planned.isEndless() }

// NeverEnds reports whether it is a push query with neither FOR nor LIMIT.
func (p *Prepared) NeverEnds() bool {
	query, ok := p.planned.Statement.(*statement.Query)
	return ok && query.Emit != nil && query.Emit.For == 0 && query.Emit.Limit == 0
}

func fieldsOf(s statement.Statement) []types.Field {
	switch s := s.(type) {
	case *statement.Query:
		if s.Emit == nil {
			return append([]types.Field{}, s.Fields...)
		}
		return slices.Concat(s.Fields, []types.Field{{Name: statement.OpName, Type: types.Text}, {Name: statement.CursorName, Type: types.Int64}})
	case *statement.Write:
		if s.Result != nil {
			return fieldsOf(s.Result)
		}
	case *statement.Explain:
		if s.Substrait {
			return []types.Field{{Name: statement.ExplainColumn, Type: types.Bytes}}
		}
		return []types.Field{{Name: statement.ExplainColumn, Type: types.Text}}
	case *statement.Define:
		if s.Token != "" {
			return []types.Field{{Name: "token", Type: types.Text}}
		}
	case *statement.Show:
		return []types.Field{{Name: s.Name, Type: types.Text}}
	}
	return nil
}
