package lakehouse

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
)

const tablesLoadedAtOnce = 8

// Load reads the owner's tables, and removes nothing. It may be called again for as long as nothing
// has been changed. It fails with sqlerr.NotReady if the files that the owner needs are in another lake.
func (l *Lake) Load(ctx context.Context) error {
	names, err := l.options.Store.List(ctx, l.options.Dir)
	if err != nil {
		return vfs.Failure(err)
	}
	if err := l.checkNeededFolders(names); err != nil {
		return err
	}
	tables := map[uint64]*lakeTable{}
	for _, name := range names {
		if id, ours := l.tableOfFolder(name); ours {
			tables[id] = &lakeTable{home: l.folder(name)}
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(tablesLoadedAtOnce)
	for _, t := range tables {
		group.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			return l.loadTable(ctx, t)
		})
	}
	if err := group.Wait(); err != nil {
		return vfs.Failure(err)
	}
	l.locked(func() { l.tables = tables })
	return nil
}

// checkNeededFolders keeps the owner's only copies from being spread over two lakes.
func (l *Lake) checkNeededFolders(sorted []string) error {
	for _, file := range slices.Sorted(maps.Keys(l.needed())) {
		name, _, _ := strings.Cut(file, "/")
		if _, found := slices.BinarySearch(sorted, name); !found {
			return sqlerr.New(sqlerr.NotReady, "the lake in %s lacks the folder %s, which holds evicted rows", l.options.Dir, name).
				WithHint("start the server with its former --lake, or copy that folder here; if it is lost, drop its table")
		}
	}
	return nil
}

// NewestLoaded returns the latest commit that Load found in any folder.
func (l *Lake) NewestLoaded() (seq uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range l.tables {
		seq = max(seq, t.loadedSeq)
	}
	return seq
}

func (l *Lake) isLoaded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tables != nil
}

func (l *Lake) loadTable(ctx context.Context, t *lakeTable) error {
	v, err := loadVersion(ctx, t.home)
	switch {
	case vfs.IsDamage(err):
		return sqlerr.New(sqlerr.Corrupt, "the Iceberg table in %s cannot be read: %w", t.home.path, err).
			WithHint("remove its metadata folder, and the table will be exported again")
	case err != nil || v == nil:
		return err
	}
	if t.loadedSeq = v.seq; v.isMoved() {
		return nil
	}
	// The process that made this version may have died before it was durable.
	t.current, t.garbage.inherited = v, v
	return t.home.announce(ctx, v.number)
}
