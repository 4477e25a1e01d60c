package push

import (
	"context"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
)

// Table returns the leaf for the one table that the query reads.
func (f *Flow) Table(schema, name string, def *catalogpb.Table) scan.Source {
	f.table = &table{flow: f, schema: schema, name: name, def: def}
	return f.table
}

// table is a source whose scans show the flow's view.
type table struct {
	flow         *Flow
	schema, name string
	def          *catalogpb.Table

	// During a step, source is the table at its end and after the commit at its start.
	source scan.Source
	after  uint64
}

// moveTo starts a step. A nil table has nothing to do.
func (t *table) moveTo(sources Sources, after uint64) (err error) {
	if t == nil {
		return nil
	}
	if t.source, err = sources(t.schema, t.name); err != nil {
		return err
	}
	if t.source.Table().Id != t.def.Id {
		return sqlerr.New(sqlerr.ConcurrentChange, "%q has been replaced by another table", t.name)
	}
	t.after = after
	return nil
}

func (t *table) Table() *catalogpb.Table { return t.def }

// Estimate rules out no time, since the operators are built once and serve every later commit.
func (t *table) Estimate() scan.Estimate { return scan.Estimate{Times: scan.AllTime} }

func (t *table) Scan(ctx context.Context, request scan.Request) (scan.Scan, error) {
	if view := t.flow.view; view != present {
		request.After, request.Deleted = t.after, view == removed
	}
	// Rows that go straight to a subscriber reach it in the order in which they were written.
	if len(t.flow.groupings) == 0 && !request.Deleted {
		request.Order = scan.WriteOrder
	}
	return t.source.Scan(ctx, request)
}
