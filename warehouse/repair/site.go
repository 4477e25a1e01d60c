// Package repair examines a data folder and its lake while no server runs on them, and carries on
// without what is damaged. docs/backup.md says what each kind of damage costs.
//
// Each engine judges its own files. This package joins their findings, and sees to what follows
// from a loss in one of them for the other and for the views.
package repair

import (
	"io"
	"path/filepath"
	"slices"

	"freshet/exec/aggregate"
	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/lakehouse"
	"freshet/lakehouse/parquetscan"
	"freshet/tslsm"
)

// Site is where a data folder and its lake lie.
type Site struct {
	Store tslsm.Options
	Lake  lakehouse.Options
}

// NewSite gives the two engines one budget, and the store its way to evicted rows.
func NewSite(fs vfs.FS, dir string, lake lakehouse.Options, budget *memory.Budget) Site {
	lake.Budget, lake.Cache = budget, parquetscan.NewCache(budget)
	return Site{Store: tslsm.Options{FS: fs, Dir: dir, Budget: budget, Summarizer: aggregate.Summarizer, Lake: lake.Rows()}, Lake: lake}
}

// Job is work that leaves a data folder unfit for use until it is finished. Its value names the
// empty file that says so.
type Job string

// The jobs.
const (
	Restoring  Job = "UNFINISHED-RESTORE"
	discarding Job = "UNFINISHED-DISCARD"
)

// Begin durably marks the folder.
func (s Site) Begin(job Job) error {
	return vfs.Failure(vfs.Into(s.Store.FS, s.Store.Dir)(string(job), 0, func(io.Writer) error { return nil }))
}

// Finish undoes Begin.
func (s Site) Finish(job Job) error {
	if err := s.Store.FS.Remove(filepath.Join(s.Store.Dir, string(job))); err != nil {
		return vfs.Failure(err)
	}
	return vfs.Failure(s.Store.FS.SyncDir(s.Store.Dir))
}

// unfinished returns the job that has been begun in the folder, or "".
func (s Site) unfinished() (Job, error) {
	names, err := vfs.Untouched(s.Store.FS).List(s.Store.Dir)
	for _, job := range []Job{Restoring, discarding} {
		if slices.Contains(names, string(job)) {
			return job, nil
		}
	}
	return "", vfs.Failure(err)
}

// CheckFinished refuses a folder in which a job is under way, or was cut short.
func (s Site) CheckFinished() error {
	switch job, err := s.unfinished(); job {
	case Restoring:
		return sqlerr.New(sqlerr.Corrupt, "the restore into %s has not finished", s.Store.Dir).WithHint("if it was cut short, remove the folder and restore again")
	case discarding:
		return sqlerr.New(sqlerr.Corrupt, "`freshet check --discard` has not finished in %s", s.Store.Dir).WithHint("if it was cut short, run it again")
	default:
		return err
	}
}
