package warehouse

import (
	"cmp"
	"context"
	"io"

	"freshet/internal/memory"
	"freshet/internal/vfs"
	"freshet/warehouse/backup"
	"freshet/warehouse/repair"
)

// Site returns where the warehouse's files lie, and touches none.
func (c Config) Site() (repair.Site, error) {
	c.FS = cmp.Or(c.FS, vfs.OS)
	lake, err := lakeOptions(c)
	if err != nil {
		return repair.Site{}, err
	}
	return repair.NewSite(c.FS, c.Dir, lake, memory.NewBudget(cmp.Or(c.Memory, DefaultMemory))), nil
}

// A backup keeps the files that a purge is to remove, so it takes all of Warehouse.copying, and a
// purge one part.
const copyingParts = 1 << 20

// Backup sends an admin a copy of all the data, less the files that the receiver has. It waits for
// any other backup, and for VACUUM (PURGE).
func (s *Session) Backup(ctx context.Context, has []string, out io.Writer) error {
	w, permitted := s.w, &adminsWriter{s, out}
	return w.work(ctx, func(ctx context.Context) error {
		if err := permitted.check(); err != nil {
			return err
		}
		if err := w.tiers.OpenLake(ctx); err != nil {
			return err
		}
		if err := w.copying.Acquire(ctx, copyingParts); err != nil {
			return err
		}
		defer w.copying.Release(copyingParts)
		return backup.Send(ctx, w.store, w.lake, has, permitted)
	})
}

// adminsWriter lets nothing through once its session's user is no longer an admin, or the server stops.
type adminsWriter struct {
	session *Session
	out     io.Writer
}

func (a *adminsWriter) check() error {
	actor, _, err := a.session.actor()
	return cmp.Or(context.Cause(a.session.w.life), err, actor.RequireAdmin("a backup"))
}

func (a *adminsWriter) Write(p []byte) (int, error) {
	if err := a.check(); err != nil {
		return 0, err
	}
	return a.out.Write(p)
}
