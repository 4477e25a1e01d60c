package repair

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/views"
)

// Outcome is what Discard has done.
type Outcome struct {
	Report
	// Aside is the folder that has the damaged files, and empty if nothing was changed.
	Aside string
	// Recomputed names the views that are computed again at the next start, and Kept those that keep
	// what they have derived from lost rows.
	Recomputed, Kept []string
}

// Discard is Check, and then sets the damaged files aside and leaves a folder that is whole without
// them. Even when it fails, the outcome has the report if the check got that far.
func Discard(ctx context.Context, site Site) (outcome Outcome, err error) {
	job, err := site.unfinished()
	if err != nil || job == Restoring {
		return outcome, site.CheckFinished()
	}
	e, err := examine(ctx, site, TrustNothing)
	if err != nil {
		return outcome, err
	}
	defer e.store.Close()
	again := job == discarding
	if outcome.Report = e.Report; len(e.Findings) == 0 && !again {
		return outcome, e.store.Rehearse()
	}
	if err := e.checkDiscardable(); err != nil {
		return outcome, err
	}
	aside := filepath.Join("damaged", time.Now().UTC().Format("2006-01-02T150405.000Z"))
	if err := site.Begin(discarding); err != nil {
		return outcome, err
	}
	// The lake goes first, while the store can still tell which rows it is about to lose.
	if err := e.discardFromLake(ctx, filepath.Join(site.Store.Dir, aside, "lake"), again); err != nil {
		return outcome, err
	}
	resetViews := func(store *tslsm.Store, tx *tslsm.Tx, changed map[uint64]bool) error {
		recomputed, kept, err := views.Reset(views.Options{Store: store, Budget: site.Store.Budget}, tx, changed)
		outcome.Recomputed, outcome.Kept = e.subjects(recomputed), e.subjects(kept)
		return err
	}
	if err := e.store.Discard(ctx, tslsm.Discarding{Aside: aside, Again: again, Stage: resetViews}); err != nil {
		return outcome, err
	}
	outcome.Aside = filepath.Join(site.Store.Dir, aside)
	return outcome, site.Finish(discarding)
}

func (e *examination) checkDiscardable() error {
	if slices.ContainsFunc(e.Findings, func(f Finding) bool { return f.Loss == "" }) {
		return sqlerr.New(sqlerr.Corrupt, "nothing was discarded, since the lake and the data folder do not belong together")
	}
	if e.LakeMissing && len(e.store.Changes()) > 0 {
		return sqlerr.New(sqlerr.NotReady, "nothing was discarded, since the lake must follow, and there is none in %s", e.site.Lake.Dir).
			WithHint("pass the server's --lake; if the lake is lost, create that folder")
	}
	return nil
}

// discardFromLake has each table exported afresh whose copy is damaged, or has what the store will lack.
func (e *examination) discardFromLake(ctx context.Context, aside string, again bool) error {
	changes := e.store.Changes()
	for id, t := range e.tables {
		lost := changes[id]
		if e.store.Table(id) == nil && t.Seq() > e.store.LastSeq() {
			// The table's very creation is lost.
			lost = []tslsm.Seqs{{Last: t.Seq()}}
		}
		differs := slices.ContainsFunc(lost, func(seqs tslsm.Seqs) bool { return seqs.First <= t.Seq() })
		if !differs && len(t.Damage) == 0 && !again {
			continue
		}
		if err := t.Discard(ctx, vfs.Into(e.site.Store.FS, aside), func(first, last uint64) bool {
			return slices.ContainsFunc(lost, func(seqs tslsm.Seqs) bool { return seqs.First <= last && first <= seqs.Last })
		}); err != nil {
			return err
		}
	}
	return nil
}

func (e *examination) subjects(defs []*catalogpb.Table) (names []string) {
	for _, def := range defs {
		names = append(names, e.subject(def))
	}
	return names
}
