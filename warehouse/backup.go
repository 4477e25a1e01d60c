package warehouse

import (
	"cmp"
	"context"
	"io"
	"time"

	"freshet/internal/memory"
	"freshet/internal/vfs"
	"freshet/planner"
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

// backupCommand stands for a backup's text in system.queries and the log.
const backupCommand = "BACKUP"

// Backup sends an admin a copy of all the data, less the files that the receiver has. It waits for
// any other backup, and for VACUUM (PURGE). It is listed and ended as a statement is, and interrupt
// is SendWhile's for the writes to out.
func (s *Session) Backup(ctx context.Context, has []string, out io.Writer, interrupt func(cause error)) error {
	actor, tables, err := s.actor()
	if err := cmp.Or(err, actor.RequireAdmin("a backup")); err != nil {
		return err
	}
	w, planned := s.w, &plannedStatement{
		Planned: &planner.Planned{Command: backupCommand}, key: planKey{sql: backupCommand},
		catalogVersion: tables.stored.Version(), needs: actor.Needs(),
	}
	x := &execution{w: w, session: s, settings: s.current(), now: time.Now(), planned: planned}
	return x.listedWork(ctx, "maintenance", func(ctx context.Context) error {
		if err := w.tiers.OpenLake(ctx); err != nil {
			return err
		}
		if err := w.copying.Acquire(ctx, copyingParts); err != nil {
			return err
		}
		defer w.copying.Release(copyingParts)
		return backup.Send(ctx, w.store, w.lake, has, permittedWriter{ctx, x.permit(), out, interrupt})
	})
}

// permittedWriter lets nothing through once its statement or its permit has ended.
type permittedWriter struct {
	running   context.Context
	permit    *permit
	out       io.Writer
	interrupt func(cause error)
}

func (w permittedWriter) Write(p []byte) (n int, err error) {
	if err := cmp.Or(context.Cause(w.running), w.permit.check()); err != nil {
		return 0, err
	}
	err = SendWhile(w.running, func() (err error) {
		n, err = w.out.Write(p)
		return err
	}, w.interrupt)
	return n, err
}
