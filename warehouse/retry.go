package warehouse

import (
	"context"
	"time"

	"freshet/internal/sqlerr"
	"freshet/internal/wait"
)

var errCatalogChanged = sqlerr.New(sqlerr.ConcurrentChange, "a table was changed while the statement was starting")

// RetryOnNewCatalog repeats an attempt that lost a race with DDL, and so failed with
// sqlerr.ConcurrentChange. It pauses in between, since the winner's catalog can be planned
// against only once it is durable.
func RetryOnNewCatalog(ctx context.Context, attempt func() error) error {
	for {
		if err := attempt(); err == nil || sqlerr.CodeOf(err) != sqlerr.ConcurrentChange {
			return err
		}
		if err := wait.Sleep(ctx, time.Millisecond); err != nil {
			return err
		}
	}
}

// lostName takes a commit's error. A name that it finds taken was free when the work was planned,
// and the next plan knows what to do about it.
func lostName(err error) error {
	if sqlerr.CodeOf(err) == sqlerr.DuplicateTable {
		return errCatalogChanged
	}
	return err
}
