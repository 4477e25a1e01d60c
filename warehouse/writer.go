package warehouse

import (
	"cmp"
	"context"
	"time"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/tslsm"
)

// Writer commits each batch of an endless stream on its own. It needs no closing.
type Writer struct {
	session *Session
	permit  *permit
	fields  []types.Field
	in      *intake
	failure error
}

// ProducerMark names a batch, so that a replay of it is dropped.
type ProducerMark struct {
	Producer string
	// Offset is the batch's last offset, and FirstOffset, if set, its first.
	Offset      int64
	FirstOffset *int64
}

// Receipt stands for a commit that is on its way to the disk.
type Receipt struct {
	Cursor    uint64
	Duplicate bool
	commit    tslsm.Receipt
}

// Wait returns when the commit is durable and visible. Any goroutine may call it.
func (r Receipt) Wait() error { return r.commit.Wait() }

// OpenWriter starts a stream of batches with the given fields, which are treated as a load's.
// An empty schema means those of search_path.
func (s *Session) OpenWriter(ctx context.Context, schema, table string, fields []types.Field) (*Writer, error) {
	w := &Writer{session: s, fields: fields}
	err := s.w.work(ctx, func(context.Context) error {
		actor, tables, err := s.actor()
		if err != nil {
			return err
		}
		def, err := s.findWritable(actor, tables, schema, table)
		if err != nil {
			return err
		}
		if err := actor.Require(access.Insert, def); err != nil {
			return err
		}
		w.permit = &permit{session: s, needs: actor.Needs()}
		w.in, err = s.intakeFor(def, fields)
		return err
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Write commits rows, which the caller may reuse at once, and returns before the disk is synced.
// mark may be nil. After a failure every later call fails too.
func (w *Writer) Write(ctx context.Context, rows *vector.Batch, mark *ProducerMark) (Receipt, error) {
	if w.failure = cmp.Or(w.failure, w.permit.check()); w.failure != nil {
		return Receipt{}, w.failure
	}
	var commit tslsm.Receipt
	w.failure = w.session.w.work(ctx, func(ctx context.Context) error {
		return RetryOnNewCatalog(ctx, func() (err error) {
			commit, err = w.commit(ctx, rows, mark)
			return err
		})
	})
	return Receipt{Cursor: uint64(w.session.w.store.Cursor(commit.Seq)), Duplicate: commit.Duplicate, commit: commit}, w.failure
}

func (w *Writer) commit(ctx context.Context, rows *vector.Batch, mark *ProducerMark) (tslsm.Receipt, error) {
	if err := w.followTable(); err != nil {
		return tslsm.Receipt{}, err
	}
	tx := w.session.w.store.Begin()
	defer tx.Abort()
	if mark != nil {
		tx.Produce(w.in.def.Id, mark.Producer, mark.FirstOffset, mark.Offset)
	}
	if err := w.in.append(ctx, tx, rows); err != nil {
		return tslsm.Receipt{}, err
	}
	w.session.noteWrite()
	return tx.Commit(ctx)
}

// followTable readies the intake for a batch. The stream outlives an ALTER that leaves its fields
// their columns.
func (w *Writer) followTable() error {
	switch def := w.session.w.store.Catalog().Table(w.in.def.Id); def {
	case nil:
		return sqlerr.New(sqlerr.UndefinedTable, "table %q was dropped", w.in.def.Name)
	case w.in.def:
		return w.in.compileRules(time.Now())
	default:
		in, err := w.session.intakeFor(def, w.fields)
		if err == nil {
			w.in = in
		}
		return err
	}
}
