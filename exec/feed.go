package exec

import (
	"context"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/push"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/proto/planpb"
)

// Changes is one or more rows that a subscriber applies alike.
type Changes = push.Changes

// ChangeOp is how they are applied. Its String is the value of _op.
type ChangeOp = push.Op

// The ways to apply a row.
const (
	Insert = push.Insert
	Upsert = push.Upsert
	Delete = push.Delete
)

// Feed is a running push query. The changes that it has emitted add up, after Start and after each
// Step, to what Run returns at that commit, rows that were never sent or have expired aside.
// It belongs to one goroutine at a time, and after an error can only be closed.
type Feed struct {
	env  Env
	flow push.Flow
}

// NewFeed prepares a push query whose result has the given key columns, if any. It reads only
// definitions from env.Source, and charges its state to env.Memory until Close.
func NewFeed(plan *pb.Plan, keyColumns []int, env Env) (_ *Feed, err error) {
	defer sqlerr.Recover(&err)
	f := &Feed{env: env}
	b := newBuilder(plan, &f.env)
	b.flow = &f.flow
	root, err := b.root(plan)
	if err != nil {
		return nil, err
	}
	// The feed outlives the snapshot that this would keep in memory.
	f.env.Source = nil
	for _, column := range keyColumns {
		if err := checkColumn(column, len(root.Types())); err != nil {
			return nil, err
		}
	}
	f.flow.SetRoot(root.Operator, keyColumns)
	return f, nil
}

// Start builds the state from the rows present in sources, and emits the result if send is set.
func (f *Feed) Start(ctx context.Context, sources push.Sources, send bool, emit func(Changes) error) (err error) {
	defer sqlerr.Recover(&err)
	if !send {
		emit = nil
	}
	return f.flow.Start(f.env.context(ctx), sources, emit)
}

// Step emits the changes from the commit after, where the feed stands and which the caller has
// pinned, to that of sources. cuts are the truncations and expiries between the two.
func (f *Feed) Step(ctx context.Context, sources push.Sources, after uint64, cuts []scan.Cut, emit func(Changes) error) (err error) {
	defer sqlerr.Recover(&err)
	return f.flow.Step(f.env.context(ctx), sources, after, cuts, emit)
}

// Close gives the state's memory back.
func (f *Feed) Close() { f.flow.Close() }

// checkIncremental refuses a relation that has no incremental form.
func checkIncremental(rel *pb.Rel) error {
	var feature string
	switch rel.GetRelType().(type) {
	case *pb.Rel_Sort:
		feature = "ORDER BY"
	case *pb.Rel_Fetch:
		feature = "LIMIT or OFFSET before EMIT CHANGES"
	case *pb.Rel_Join, *pb.Rel_Cross:
		feature = "a join"
	case *pb.Rel_ExtensionMulti:
		feature = "an ASOF join"
		if rel.GetExtensionMulti().GetDetail().MessageIs((*planpb.Recursion)(nil)) {
			feature = "WITH RECURSIVE"
		} else if rel.GetExtensionMulti().GetDetail().MessageIs((*planpb.GapFill)(nil)) {
			feature = "gap fill"
		}
	case *pb.Rel_ExtensionSingle:
		feature = "a table function"
	case *pb.Rel_Set:
		feature = "UNION, INTERSECT or EXCEPT"
	case *pb.Rel_Reference:
		feature = "a WITH query that is evaluated once for several uses"
	case *pb.Rel_Window:
		feature = "a window function or DISTINCT ON"
	default:
		return nil
	}
	return sqlerr.Unsupported("in a push query, %s", feature)
}
