package warehouse

import (
	"context"

	"freshet/internal/message"
	"freshet/tslsm"
	"freshet/warehouse/inflow"
)

// Bundle is rows for any number of tables, which commit as a whole. It belongs to one goroutine, and
// holds no lock before Commit.
type Bundle struct {
	w       *Warehouse
	tx      *tslsm.Tx
	permits []*permit
}

// BeginBundle starts a bundle, which must be aborted unless it commits.
func (s *Session) BeginBundle() *Bundle { return &Bundle{w: s.w, tx: s.w.store.Begin()} }

// Append copies in the rows that can be stored, as a source does, and returns the faults of the
// others. After an error only Abort is left.
func (b *Bundle) Append(ctx context.Context, to *Destination, rows *message.Rows) (faults []message.Fault, err error) {
	def := to.Table
	b.permits = append(b.permits, to.permit)
	err = b.w.work(ctx, func(ctx context.Context) error {
		rules, err := b.w.sourceRulesOf(def)
		if err != nil {
			return err
		}
		sound, found, err := inflow.Screen(def, rules, rows)
		if faults = found; err != nil {
			return err
		}
		if err := b.w.admit(ctx, def.Id, sound.Len); err != nil {
			return err
		}
		return b.tx.Append(ctx, def, sound)
	})
	return faults, err
}

// Commit returns when the rows are durable.
func (b *Bundle) Commit(ctx context.Context) error {
	for _, permit := range b.permits {
		if err := permit.check(); err != nil {
			return err
		}
	}
	return b.w.work(ctx, func(ctx context.Context) error { return commitAndWait(ctx, b.tx) })
}

// Abort discards the bundle. It does nothing after Commit.
func (b *Bundle) Abort() { b.tx.Abort() }
