package warehouse

import (
	"context"

	"google.golang.org/protobuf/proto"

	"freshet/exec"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/tslsm"
)

var errNowWrites = sqlerr.New(sqlerr.ConcurrentChange, "the query has come to move a sequence")

// pin fixes what a statement that only reads will see, and its parameters.
func (x *execution) pin(ctx context.Context) (snapshot *tslsm.Snapshot, params *vector.Batch, err error) {
	pinned, err := x.snapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if snapshot == nil {
			pinned.Release()
		}
	}()
	if _, writes := x.planned.Statement.(*statement.Write); writes {
		return nil, nil, errNowWrites
	}
	if params, err = x.convertParams(); err != nil {
		return nil, nil, err
	}
	return pinned, params, nil
}

// query returns the rows of each run in turn.
func (x *execution) query(ctx context.Context) (*Result, error) {
	snapshot, params, err := x.pin(ctx)
	if err != nil {
		return nil, err
	}
	result := &Result{Fields: fieldsOf(x.planned.Statement), release: snapshot.Release}
	result.rows = func(ctx context.Context, emit emitFunc) error {
		ctx, cancel := x.withTimeout(ctx)
		defer cancel()
		return x.listedWork(ctx, "query", func(ctx context.Context) error {
			result.running = ctx
			account := x.memory.NewPart()
			defer account.Close()
			for row := range params.Len {
				if err := runQuery(ctx, x.planned.Statement, x.env(snapshot, account, params, row), emit); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return result, nil
}

func runQuery(ctx context.Context, s statement.Statement, env exec.Env, emit emitFunc) error {
	if query, ok := s.(*statement.Query); ok {
		return exec.Run(ctx, query.Plan, env, emit)
	}
	cells, err := explain(ctx, s.(*statement.Explain), env)
	if err != nil {
		return err
	}
	return emit(&vector.Batch{Len: cells.Len, Cols: []*vector.Vector{cells}})
}

func explain(ctx context.Context, s *statement.Explain, env exec.Env) (*vector.Vector, error) {
	switch {
	case s.Substrait:
		encoded, err := proto.Marshal(s.Plan)
		return vector.OfStrings(types.Bytes, string(encoded)), err
	case s.Analyze:
		lines, err := exec.Analyze(ctx, s.Plan, env)
		return vector.OfStrings(types.Text, lines...), err
	}
	return vector.OfStrings(types.Text, s.Lines...), nil
}
