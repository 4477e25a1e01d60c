package lakehouse

import (
	"time"

	"freshet/internal/vfs"
)

// A snapshot stays for snapshotGrace after it is replaced, so that those reading it can finish,
// unless it is not among the newest keptSnapshots.
const (
	snapshotGrace = time.Hour
	keptSnapshots = 100
)

// Tidy expires a table's old snapshots, and removes the files that no snapshot needs, those left
// by a crash among them.
func (l *Lake) Tidy(id uint64, now time.Time) error {
	v := l.current(id)
	if v == nil {
		return nil
	}
	if expired := v.expiredSnapshots(now); len(expired) > 0 {
		next, err := v.without(expired)
		if err == nil {
			err = l.publish(id, next)
		}
		if err != nil {
			return vfs.Failure(err)
		}
	}
	return vfs.Failure(l.current(id).sweep())
}

func (v *version) expiredSnapshots(now time.Time) (ids []int64) {
	if time.Now().UnixMilli() < v.metadata.LastUpdatedMillis() {
		// The builder stamps a version that adds no snapshot by the clock, which has gone back.
		return nil
	}
	snapshots := v.metadata.Snapshots()
	for i, successor := range snapshots[1:] {
		if len(snapshots)-i > keptSnapshots || now.Sub(time.UnixMilli(successor.TimestampMs)) > snapshotGrace {
			ids = append(ids, snapshots[i].SnapshotID)
		}
	}
	return ids
}

func (v *version) without(snapshots []int64) (*version, error) {
	builder, err := v.builder()
	if err != nil {
		return nil, err
	}
	if err := builder.RemoveSnapshots(snapshots, false); err != nil {
		return nil, err
	}
	next := &version{home: v.home, number: v.number + 1, manifests: v.manifests, full: v.full}
	return next, next.build(builder)
}

// sweep removes every file that this version does not lead to.
func (v *version) sweep() error {
	// Until this version is durable, a crash could bring back one that needs those files.
	if err := v.home.fs.SyncDir(v.home.metadataDir()); err != nil {
		return err
	}
	keep := map[string]bool{v.home.hintPath(): true, v.home.versionPath(v.number): true}
	for earlier := range v.metadata.PreviousFiles() {
		keep[earlier.MetadataFile] = true
	}
	for _, snapshot := range v.metadata.Snapshots() {
		keep[snapshot.ManifestList] = true
		manifests, err := readManifestList(v.home, &snapshot)
		if err != nil {
			return err
		}
		for _, file := range manifests {
			if keep[file.FilePath()] {
				continue
			}
			keep[file.FilePath()] = true
			entries, err := readManifest(v.home, file)
			if err != nil {
				return err
			}
			for _, entry := range entries {
				keep[entry.DataFile().FilePath()] = true
			}
		}
	}
	return v.home.removeExcept(keep)
}
