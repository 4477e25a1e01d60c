package lakehouse

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"freshet/lakehouse/tablefiles"
)

// garbage knows when each file stopped being part of a table's current snapshot, so that a sweep
// reads no manifest. Times are in milliseconds, as snapshots have them.
type garbage struct {
	since map[string]int64
	// inherited is the version found at the start, until its history has been read into since.
	inherited *version
	// unknownUntil is the latest that a file missing from since can have been in a snapshot.
	unknownUntil int64
}

func (g *garbage) add(path string, at int64) {
	if g.since == nil {
		g.since = map[string]int64{}
	}
	g.since[path] = max(g.since[path], at)
}

// note records what a commit has left behind.
func (g *garbage) note(before, after *version) {
	if before == nil {
		return
	}
	kept := after.paths()
	for path := range before.paths() {
		if !kept[path] {
			g.add(path, after.metadata.CurrentSnapshot().TimestampMs)
		}
	}
}

// recall reads what the commits of earlier runs left behind.
func (g *garbage) recall(ctx context.Context) error {
	v := g.inherited
	if v == nil {
		return nil
	}
	seen := v.paths()
	snapshots := v.metadata.Snapshots()
	for i, snapshot := range slices.Backward(snapshots[:len(snapshots)-1]) {
		files, err := tablefiles.ReadManifestList(ctx, v.home.store, &snapshot)
		if err != nil {
			return err
		}
		files = slices.DeleteFunc(files, func(file iceberg.ManifestFile) bool { return seen[file.FilePath()] })
		manifests, err := tablefiles.ReadManifests(ctx, v.home.store, files)
		if err != nil {
			return err
		}
		for path := range pathsOf(&snapshot, manifests) {
			g.add(path, snapshots[i+1].TimestampMs)
			seen[path] = true
		}
	}
	if snapshots[0].ParentSnapshotID != nil {
		g.unknownUntil = snapshots[0].TimestampMs
	}
	g.inherited = nil
	return nil
}
