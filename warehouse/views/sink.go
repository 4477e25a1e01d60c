package views

import (
	"context"
	"slices"

	"freshet/exec"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// sink applies changes to a table: a view's own, or a shelf. Within one transaction, deletions
// concern the rows from before it.
type sink struct {
	def *catalogpb.Table
	// single says that the table has at most one row, and so a key of no columns.
	single bool
	// identity is the places of the columns that tell which row a deletion means.
	identity []int
	finder   finder
	// committed gives the table as the last transaction left it.
	committed func(id uint64) (scan.Source, error)
	// fresh, unless nil, passes the rows that would not replace one which has expired.
	fresh *compare.Predicate

	doomed *tally
	// last is the single row, which is written once it is known to be the last.
	last *vector.Batch
	// touched says that the present transaction has changes.
	touched bool
}

// maxDoomed is the deletions that are gathered before their rows are sought.
const maxDoomed = 256 << 10

func newSink(def *catalogpb.Table, keyed bool, committed func(uint64) (scan.Source, error)) *sink {
	s := &sink{def: def, single: keyed && def.Key() == nil, committed: committed, finder: finder{keyed: def.Key() != nil}}
	for at, column := range def.Declared() {
		if !keyed || slices.Contains(def.Key().GetColumns(), column.Id) {
			s.identity, s.finder.columns = append(s.identity, at), append(s.finder.columns, column.Id)
		}
	}
	return s
}

func (s *sink) write(ctx context.Context, tx *tslsm.Tx, changes exec.Changes) error {
	rows := changes.Rows
	switch {
	case rows.Len == 0:
		return nil
	case s.single:
		if s.last = nil; changes.Op != exec.Delete {
			s.last = &vector.Batch{Len: 1}
			for _, column := range rows.Cols {
				s.last.Cols = append(s.last.Cols, new(column.Slice(rows.Len-1, rows.Len)).Clone())
			}
		}
		s.doom(rows)
		return nil
	case changes.Op != exec.Delete:
		s.touched = true
		return s.append(ctx, tx, rows)
	}
	if s.doom(rows); s.doomed.keys.Len() < maxDoomed {
		return nil
	}
	return s.delete(ctx, tx)
}

func (s *sink) identityOf(rows *vector.Batch) *vector.Batch {
	picked := &vector.Batch{Len: rows.Len}
	for _, at := range s.identity {
		picked.Cols = append(picked.Cols, rows.Cols[at])
	}
	return picked
}

func (s *sink) doom(rows *vector.Batch) {
	if s.touched = true; s.doomed == nil {
		s.doomed = newTally(s.def, s.finder.columns)
	}
	s.doomed.add(s.identityOf(rows))
}

func (s *sink) append(ctx context.Context, tx *tslsm.Tx, rows *vector.Batch) error {
	if s.fresh != nil {
		times := rows.Cols[s.def.Position(s.def.TimeColumn)]
		kept := append(s.fresh.Select(times, nil, nil), compare.Predicate{Op: compare.IsNull}.Select(times, nil, nil)...)
		if len(kept) < rows.Len {
			rows = rows.Picked(kept)
		}
	}
	// Storage fills in the arrival time.
	cols := make([]*vector.Vector, len(s.def.Columns))
	copy(cols, rows.Cols)
	return tx.Append(ctx, s.def, &vector.Batch{Len: rows.Len, Cols: cols})
}

func (s *sink) delete(ctx context.Context, tx *tslsm.Tx) error {
	doomed := s.doomed
	if s.doomed = nil; doomed == nil {
		return nil
	}
	source, err := s.committed(s.def.Id)
	if err != nil {
		return err
	}
	seqs, err := s.finder.take(ctx, source, doomed)
	tx.Delete(s.def.Id, seqs)
	return err
}

// finish stages what is left, and reports whether the transaction changes the table.
func (s *sink) finish(ctx context.Context, tx *tslsm.Tx) (touched bool, err error) {
	if err = s.delete(ctx, tx); err == nil && s.last != nil {
		err = s.append(ctx, tx, s.last)
	}
	touched, s.touched, s.last = s.touched, false, nil
	s.finder.settle()
	return touched, err
}
