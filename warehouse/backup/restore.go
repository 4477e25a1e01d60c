package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/lakehouse"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/repair"
)

// Restored describes a data folder that was made from a backup.
type Restored struct {
	Summary
	// Paused names its sources and sinks.
	Paused []string
}

// Restore makes a new data folder, and new tables in its lake.
//
// The folder is a store of its own, with a new id. A lake's folders end in a mark of their store's
// id, so it can never touch the original's, whichever lake it is given. And it refuses the
// original's cursors, of which those from after the backup would in time pass for its own.
func (f *Folder) Restore(ctx context.Context, to repair.Site) (Restored, error) {
	restored := Restored{Summary: f.summary()}
	if err := f.checkRestorable(ctx, to); err != nil {
		return restored, err
	}
	to.Lake.Owner = rand.Text()
	if err := to.Begin(repair.Restoring); err != nil {
		return restored, err
	}
	lake, err := lakehouse.New(to.Lake)
	if err != nil {
		return restored, err
	}
	defer lake.Close()
	if err := f.copyFiles(ctx, to, lake); err != nil {
		return restored, vfs.Failure(err)
	}
	shift, err := tslsm.Reidentify(to.Store, to.Lake.Owner, lake.Renamed)
	if err != nil {
		return restored, err
	}
	store, err := tslsm.Open(to.Store)
	if err != nil {
		return restored, err
	}
	restored.Paused, err = detach(ctx, store, shift)
	if err := errors.Join(err, store.Close()); err != nil {
		return restored, err
	}
	return restored, to.Finish(repair.Restoring)
}

func (f *Folder) checkRestorable(ctx context.Context, to repair.Site) error {
	if err := to.CheckFinished(); err != nil {
		return err
	}
	names, err := vfs.Untouched(to.Store.FS).List(to.Store.Dir)
	if err != nil {
		return vfs.Failure(err)
	}
	if slices.ContainsFunc(names, func(name string) bool { return name != "lost+found" }) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s is not empty", to.Store.Dir).WithHint("a backup is restored into a new folder")
	}
	report, err := f.Check(ctx)
	if err == nil && len(report.Findings) > 0 {
		return sqlerr.New(sqlerr.Corrupt, "nothing was restored, since %s is damaged: %v", report.Findings[0].Subject, report.Findings[0].Cause)
	}
	return err
}

func (f *Folder) copyFiles(ctx context.Context, to repair.Site, lake *lakehouse.Lake) (err error) {
	for name := range f.Files {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if strings.HasPrefix(name, lakeDir+"/") {
			continue
		}
		if err := vfs.Into(to.Store.FS, to.Store.Dir).AddFile(name, f, name); err != nil {
			return err
		}
	}
	from := f.site(to.Store.Budget).Lake
	defer from.Cache.Close()
	if from.Owner, err = f.storeID(to.Store.Budget); err != nil {
		return err
	}
	tables, err := from.Inspect(ctx)
	for i := 0; i < len(tables) && err == nil; i++ {
		err = lake.Adopt(ctx, tables[i])
	}
	return err
}

// detach keeps a restored store away from what the original may still be reading and writing, and
// moves the cursors that it has stored by shift. It returns the links that it has paused.
func detach(ctx context.Context, store *tslsm.Store, shift int64) (paused []string, err error) {
	tx := store.Begin()
	defer tx.Abort()
	for _, object := range store.Catalog().Objects() {
		switch link := object.GetLink(); {
		case link == nil:
		case link.IsDropped():
			tx.Remove(object.Key())
		default:
			if err := detachLink(store, tx, proto.CloneOf(object), shift); err != nil {
				return nil, err
			}
			paused = append(paused, object.Label())
		}
	}
	for _, def := range store.Catalog().Tables() {
		if def.Derivation == nil || def.Derivation.Cursor == nil {
			continue
		}
		moved := proto.CloneOf(def)
		*moved.Derivation.Cursor += shift
		if err := tx.Alter(ctx, def, moved); err != nil {
			return nil, err
		}
	}
	receipt, err := tx.Commit(ctx)
	if err != nil {
		return nil, err
	}
	return paused, receipt.Wait()
}

// detachLink leaves a source its id, by which it finds its place again. A sink gets a new one, since
// the cursor that the other side keeps under the old one is of the original's commits.
func detachLink(store *tslsm.Store, tx *tslsm.Tx, object *catalogpb.Object, shift int64) error {
	link := object.GetLink()
	link.Paused, link.Restored = true, true
	link.Failure = "paused by the restore of a backup; resume it once the original has stopped"
	if tx.Put(object); !link.Sink {
		return nil
	}
	link.Id = catalogpb.NewLinkID()
	return store.Count(object.Key(), func(cursor *tslsm.Counter) error {
		cursor.Value += shift
		return nil
	})
}
