package follow

import (
	"context"
	"slices"
	"time"

	"freshet/exec"
	"freshet/internal/keymap"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/tslsm"
)

// Resumption is a filter and projection of one table, whose client has seen it up to a commit.
type Resumption struct {
	Table uint64
	// After is the commit that HoldCursor gave.
	After uint64
	// Types are the result's. Key is the columns there of the table's primary key, if it has one,
	// and KeyIDs the same in the table.
	Types  []types.Type
	Key    []int
	KeyIDs []uint32
}

// CatchUp emits the changes from the client's commit to the snapshot at which feed was started.
//
// Of a table with a primary key, the versions that the client saw are no longer kept. So each key
// that has changed is sent as it is now, or as a delete that has only the key. Those keys are
// charged to account meanwhile.
func (r Resumption) CatchUp(ctx context.Context, feed Stepper, at *tslsm.Snapshot, now time.Time, account *memory.Account, emit Emit) error {
	if r.After >= at.SeqOf(r.Table) {
		return nil
	}
	from := at.With(map[uint64]uint64{r.Table: r.After})
	defer from.Release()
	moment := MomentOf([]uint64{r.Table}, from, at, now)
	if len(r.Key) == 0 {
		return feed.Step(ctx, moment, emit)
	}
	input := moment.Tables[r.Table]
	added := &onlyAdded{Source: input.Source}
	input.Source = added
	moment.Tables[r.Table] = input
	sent := &sentKeys{Resumption: r, keys: keymap.New(vector.Pick(nil, r.Types, r.Key)), account: account, emit: emit}
	defer func() { account.Charge(-sent.charged) }()
	if err := feed.Step(ctx, moment, sent.upsert); err != nil {
		return err
	}
	// A key that a condition on the key rules out was never sent.
	request := scan.Request{Columns: r.KeyIDs}
	request.Filters = slices.DeleteFunc(added.filters, func(f scan.Filter) bool { return !slices.Contains(r.KeyIDs, f.Column) })
	if err := sent.deleteOthers(at.Departed(ctx, r.Table, r.After, request)); err != nil {
		return err
	}
	request.After = r.After
	return sent.deleteOthers(added.Source.Scan(ctx, request))
}

// onlyAdded is a table from which no row has been removed. It notes the filters that it was read with.
type onlyAdded struct {
	scan.Source
	filters []scan.Filter
}

func (s *onlyAdded) Scan(ctx context.Context, request scan.Request) (scan.Scan, error) {
	if s.filters = slices.Clone(request.Filters); request.Deleted {
		return scan.None{Def: s.Table()}, nil
	}
	return s.Source.Scan(ctx, request)
}

// sentKeys sends each key once.
type sentKeys struct {
	Resumption
	keys    *keymap.Map
	ids     []uint32
	account *memory.Account
	charged int64
	emit    Emit
}

func (s *sentKeys) add(keys []*vector.Vector, rows int) error {
	s.ids = s.keys.Insert(keys, rows, nil, s.ids)
	grown := s.keys.Footprint() - s.charged
	if err := s.account.Grow(grown); err != nil {
		return err
	}
	s.charged += grown
	return nil
}

func (s *sentKeys) upsert(changes exec.Changes) error {
	if err := s.add(vector.Pick(nil, changes.Rows.Cols, s.Key), changes.Rows.Len); err != nil {
		return err
	}
	return s.emit(changes)
}

func (s *sentKeys) deleteOthers(changed scan.Scan, err error) error {
	if err != nil {
		return err
	}
	defer changed.Close()
	return scan.Each(changed, func(batch *scan.Batch) error {
		known := s.keys.Len()
		if err := s.add(batch.Cols, batch.Len); err != nil || s.keys.Len() == known {
			return err
		}
		rows := vector.NewBatch(s.Types)
		rows.Len = s.keys.Len() - known
		for i, column := range rows.Cols {
			if part := slices.Index(s.Key, i); part >= 0 {
				column.AppendRange(s.keys.Keys()[part], known, s.keys.Len())
			} else {
				column.AppendNulls(rows.Len)
			}
		}
		return s.emit(exec.Changes{Rows: rows, Op: exec.Delete})
	})
}
