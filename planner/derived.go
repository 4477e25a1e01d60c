package planner

import (
	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

// finisher lets define finish what the binder has begun.
type finisher struct{ *planning }

func (f finisher) Write() (statement.Statement, error) { return f.write(nil) }

func (f finisher) Derived(plan *logical.Plan, materialized bool) (*statement.Query, error) {
	clause := parse.Emit{Materialized: true}
	if !materialized {
		clause = *f.source.Emit
	}
	clause.FromStart = !clause.FromNow && clause.Cursor == nil
	return f.pushQuery(plan, &clause)
}

// checkDerivedWrites lets a stored result be changed only by a DELETE that is the whole statement.
func checkDerivedWrites(s *statement.Write) error {
	for _, step := range s.Steps {
		switch {
		case step.Table.GetDerivation() == nil:
		case step.Action != statement.Delete:
			return statement.CheckWritable(step.Table)
		case len(s.Steps) > 1 || s.Result != nil:
			return sqlerr.Unsupported("DELETE FROM %s with RETURNING or among other writes", step.Table.Label())
		default:
			return nil
		}
	}
	for _, table := range s.Locks {
		if table.Derivation != nil {
			return sqlerr.Unsupported("FOR UPDATE or FOR SHARE on %s", table.Label())
		}
	}
	return nil
}
