package lakehouse

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"freshet/internal/vfs"
	"freshet/lakehouse/tablefiles"
)

// A snapshot stays in the metadata for snapshotGrace after it is replaced, unless it is not among
// the newest keptSnapshots. Its files stay for that long either way, so that readers can finish.
const (
	snapshotGrace = time.Hour
	keptSnapshots = 100
)

// expiredSnapshots picks among snapshots that are in the order of their commits.
func expiredSnapshots(snapshots []table.Snapshot, now time.Time) (ids []int64) {
	for i, successor := range snapshots[1:] {
		if len(snapshots)-i > keptSnapshots || now.Sub(time.UnixMilli(successor.TimestampMs)) > snapshotGrace {
			ids = append(ids, snapshots[i].SnapshotID)
		}
	}
	return ids
}

// Tidy expires a table's old snapshots, and removes the files that nobody can be reading, those
// left by a crash among them.
func (l *Lake) Tidy(ctx context.Context, id uint64, now time.Time) error {
	return l.upkeep(ctx, id, func(t *lakeTable) error {
		if err := l.expire(ctx, t, now); err != nil {
			return err
		}
		if err := t.garbage.recall(ctx); err != nil {
			return err
		}
		horizon := now.Add(-snapshotGrace).UnixMilli()
		if snapshots := t.current.metadata.Snapshots(); len(snapshots) > 1 {
			horizon = min(horizon, snapshots[1].TimestampMs)
		}
		if t.garbage.unknownUntil >= horizon {
			return l.list(ctx, t)
		}
		return l.sweep(ctx, t, horizon)
	})
}

// Purge leaves a table with one snapshot, and with no file or manifest entry that only an earlier
// one had, whichever other engine may be reading it. The files that are Spared stay.
func (l *Lake) Purge(ctx context.Context, id uint64) error {
	return l.upkeep(ctx, id, func(t *lakeTable) error {
		e := newEdit(t.current, shapeOf(t.current.def))
		e.forgets = true
		if err := l.commit(ctx, t, e, nil, func() (table.Operation, error) { return table.OpReplace, nil }); err != nil {
			return err
		}
		t.garbage = garbage{}
		return l.sweep(ctx, t, math.MaxInt64)
	})
}

func (l *Lake) upkeep(ctx context.Context, id uint64, do func(*lakeTable) error) error {
	t := l.table(id)
	if t == nil {
		return nil
	}
	err := l.settle(ctx, t)
	if err == nil && t.current != nil {
		err = do(t)
	}
	return vfs.Failure(err)
}

// expire is for a table that has stopped changing, since each commit expires snapshots too.
func (l *Lake) expire(ctx context.Context, t *lakeTable, now time.Time) error {
	v := t.current
	expired := expiredSnapshots(v.metadata.Snapshots(), now)
	// The builder stamps a version that adds no snapshot by the clock, which may have gone back.
	if len(expired) == 0 || time.Now().UnixMilli() < v.metadata.LastUpdatedMillis() {
		return nil
	}
	builder, err := v.builder()
	if err != nil {
		return err
	}
	if err := builder.RemoveSnapshots(expired, false); err != nil {
		return err
	}
	next := &version{home: v.home, number: v.number + 1, manifests: v.manifests}
	if err := next.build(builder); err != nil {
		return err
	}
	return l.publish(ctx, t, next)
}

// sweep removes the files that no snapshot has had since horizon.
func (l *Lake) sweep(ctx context.Context, t *lakeTable, horizon int64) error {
	// Until the outside catalog has this version, its readers are sent to an older one.
	if err := l.list(ctx, t); err != nil {
		return err
	}
	if err := t.current.checkNewest(ctx); err != nil {
		return err
	}
	maps.DeleteFunc(t.garbage.since, func(_ string, since int64) bool { return since < horizon })
	v, needed := t.current, l.needed()
	live := v.paths()
	keep := func(file string) bool {
		if number := tablefiles.VersionNumber(path.Base(file)); number > 0 {
			return number >= v.number-keptVersions
		}
		_, recent := t.garbage.since[file]
		// An outside catalog writes metadata files of its own, and removes them.
		return live[file] || recent || needed[l.relative(file)] || file == t.home.hintPath() || strings.HasSuffix(file, ".metadata.json")
	}
	for _, dir := range []string{t.home.metadataDir(), t.home.dataDir()} {
		if _, err := t.home.removeFrom(ctx, dir, keep); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lake) needed() map[string]bool {
	needed := map[string]bool{}
	if l.options.Needed != nil {
		maps.Copy(needed, l.options.Needed())
	}
	l.locked(func() { maps.Copy(needed, l.imaged) })
	return needed
}

// Spared lists the files of a table that the owner needs and the current snapshot lacks.
func (l *Lake) Spared(id uint64) (names []string) {
	v := l.current(id)
	if v == nil {
		return nil
	}
	live, dir := v.paths(), l.relative(v.home.dataDir())
	for name := range l.needed() {
		if path.Dir(name) == dir && !live[l.options.Dir+"/"+name] {
			names = append(names, name)
		}
	}
	return names
}

// Drop removes a table and its files. Those that the owner needs stay until a later call.
func (l *Lake) Drop(ctx context.Context, id uint64) error {
	t := l.table(id)
	if t == nil {
		return nil
	}
	return vfs.Failure(l.drop(ctx, id, t))
}

func (l *Lake) drop(ctx context.Context, id uint64, t *lakeTable) (err error) {
	needed := l.needed()
	isNeeded := func(file string) bool { return needed[l.relative(file)] }
	if t.current == nil && len(t.held) > 0 && !slices.ContainsFunc(t.held, func(file string) bool { return !isNeeded(file) }) {
		return nil
	}
	if newest := cmp.Or(t.doubtful, t.current); newest != nil {
		if err := newest.checkNewest(ctx); err != nil {
			return err
		}
	}
	if err := l.unlist(ctx, t); err != nil {
		return err
	}
	l.locked(func() { t.current, t.doubtful, t.listed = nil, nil, nil })
	t.garbage, t.held = garbage{}, nil
	if err := t.home.removeMetadata(ctx); err != nil {
		return err
	}
	if t.held, err = t.home.removeFrom(ctx, t.home.dataDir(), isNeeded); err != nil || len(t.held) > 0 {
		return err
	}
	if err := t.home.store.RemoveAll(ctx, t.home.path); err != nil {
		return err
	}
	l.locked(func() { delete(l.tables, id) })
	return nil
}
