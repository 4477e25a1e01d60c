// Package exec runs a Substrait plan over sources of rows, once with Run or continuously with
// NewFeed. It turns each relation into an operator (see package op), and holds filter, project,
// recursion and shared subtrees. The rest are in its sub-packages.
//
// Operators are built anew for each execution, when parameters are known and fold into constants,
// so building must stay cheap. A plan is only read, and may be run concurrently.
package exec

import (
	"context"
	"sync/atomic"
	"time"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/function"
	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// Env is what one execution of a plan depends on.
type Env struct {
	// Source finds a table that the plan names.
	Source func(schema, name string) (scan.Source, error)
	// Params holds a vector of one row for each parameter.
	Params []*vector.Vector
	Now    time.Time
	Zone   *time.Location
	Memory *memory.Account
	// Server, unless nil, serves sequences and cancel_query.
	Server function.Server
	// BatchRows, unless 0, replaces the usual size of a batch.
	BatchRows int
	// Spill, unless nil, takes the rows that outgrow memory, or SpillBytes if that is not 0.
	Spill      *spill.Folder
	SpillBytes int64
	// Progress, unless nil, follows the scans.
	Progress *op.Progress
	// Rivals, unless nil, counts the running statements, and makes a long execution give way to others.
	Rivals *atomic.Int64
}

func (e *Env) context(ctx context.Context) *op.Context {
	execution := op.NewContext(ctx, e.Memory)
	if execution.Progress = e.Progress; e.Rivals != nil {
		execution.Turns = op.NewTurns(e.Rivals)
	}
	if e.BatchRows > 0 {
		execution.BatchRows = e.BatchRows
	}
	if e.Spill != nil {
		execution.Spill, execution.SpillBytes = e.Spill, e.SpillBytes
	}
	return execution
}

// Run gives emit a plan's rows, in order, on the caller's goroutine. A batch is never empty, has
// columns of any form, and is valid until emit returns.
func Run(ctx context.Context, plan *pb.Plan, env Env, emit func(*vector.Batch) error) error {
	_, err := newBuilder(plan, &env).run(ctx, plan, emit)
	return err
}

// run builds a plan, gives emit its rows, and returns its root.
func (b *builder) run(ctx context.Context, plan *pb.Plan, emit func(*vector.Batch) error) (root relation, err error) {
	defer sqlerr.Recover(&err)
	b.execution = b.env.context(ctx)
	b.exprs.Watch = b.execution.Watch()
	defer b.release()
	if root, err = b.root(plan); err != nil {
		return root, err
	}
	return root, op.Emit(b.execution, root.Operator, emit)
}
