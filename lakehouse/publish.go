package lakehouse

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"freshet/internal/sqlerr"
	"freshet/lakehouse/tablefiles"
)

// publish makes a version current. After an error nobody can tell whether the store took it, or
// even whether it still will, so the version stays in doubt and is never replaced by another.
func (l *Lake) publish(ctx context.Context, t *lakeTable, v *version) error {
	l.locked(func() { t.doubtful = v })
	return l.settle(ctx, t)
}

// settle finishes the commit that is in doubt, if there is one. Each step may be repeated.
func (l *Lake) settle(ctx context.Context, t *lakeTable) error {
	v, store := t.doubtful, t.home.store
	if v == nil {
		return nil
	}
	if err := errors.Join(store.SyncDir(t.home.dataDir()), store.SyncDir(t.home.metadataDir())); err != nil {
		return err
	}
	if err := v.create(ctx); err != nil {
		return err
	}
	if err := t.home.announce(ctx, v.number); err != nil {
		return err
	}
	t.garbage.note(t.current, v)
	l.locked(func() { t.current, t.doubtful = v, nil })
	return nil
}

// create writes the version's file, unless an earlier attempt did.
func (v *version) create(ctx context.Context) error {
	path := v.home.versionPath(v.number)
	err := v.home.store.Create(ctx, path, v.text)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	found, err := v.home.store.ReadAll(ctx, path)
	if err == nil && !bytes.Equal(found, v.text) {
		return twoWriters(path)
	}
	return err
}

// checkNewest fails if the folder has a later version, whose files this one knows nothing of.
func (v *version) checkNewest(ctx context.Context) error {
	names, err := v.home.store.List(ctx, v.home.metadataDir())
	if newest := tablefiles.VersionNumber(tablefiles.NewestVersion(names)); newest > v.number {
		return twoWriters(v.home.versionPath(newest))
	}
	return err
}

func twoWriters(path string) error {
	return sqlerr.New(sqlerr.InUse, "%s was written by another process, so the table has two writers", path).
		WithHint("a copy of a data folder needs a lake of its own, and other engines must only read")
}
