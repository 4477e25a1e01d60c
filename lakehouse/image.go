package lakehouse

import (
	"context"
	"io"
	"maps"
	"slices"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
)

// Image is each table's current version at one moment. No upkeep removes its files until Release.
type Image struct {
	lake     *Lake
	versions map[uint64]*version
}

// Image takes the lake's one image, and reads no file.
func (l *Lake) Image() *Image {
	image := &Image{l, map[uint64]*version{}}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.imaged = map[string]bool{}
	for id, t := range l.tables {
		if t.current == nil {
			continue
		}
		image.versions[id] = t.current
		for file := range t.current.paths() {
			l.imaged[l.relative(file)] = true
		}
	}
	return image
}

// Release lets the next sweep remove what was kept for the image alone.
func (i *Image) Release() { i.lake.locked(func() { i.lake.imaged = nil }) }

// CopyTo gives a sink, named as by File.Name, some files that the owner needs and the current
// snapshot of each table that the owner's copy has.
func (i *Image) CopyTo(ctx context.Context, sink vfs.Sink, needed []scan.LakeFile, has func(id uint64) bool) error {
	l, files := i.lake, map[scan.LakeFile]bool{}
	maps.DeleteFunc(i.versions, func(id uint64, _ *version) bool { return !has(id) })
	for _, file := range needed {
		files[file] = true
	}
	for id, v := range i.versions {
		// A table that is dropped meanwhile keeps no metadata. Its copy is then exported afresh.
		if err := l.copyMetadata(ctx, sink, v); vfs.IsDamage(err) && l.current(id) == nil {
			continue
		} else if err != nil {
			return vfs.Failure(err)
		}
		for _, m := range v.manifests {
			for _, entry := range m.Entries {
				files[l.lakeFile(entry.DataFile())] = true
			}
		}
	}
	for file := range files {
		if err := sink(file.Name, file.Size, func(out io.Writer) error { return l.copyFile(ctx, out, file) }); err != nil {
			return vfs.Failure(err)
		}
	}
	return nil
}

// copyMetadata ends with the file that makes the others a table.
func (l *Lake) copyMetadata(ctx context.Context, sink vfs.Sink, v *version) error {
	for _, file := range slices.Sorted(maps.Keys(v.paths())) {
		if !v.home.isMetadata(file) {
			continue
		}
		contents, err := v.home.store.ReadAll(ctx, file)
		if err != nil {
			return err
		}
		if err := sink.AddBytes(l.relative(file), contents); err != nil {
			return err
		}
	}
	return sink.AddBytes(l.relative(v.home.versionPath(v.number)), v.text)
}

func (l *Lake) copyFile(ctx context.Context, out io.Writer, file scan.LakeFile) error {
	path := l.options.Dir + "/" + file.Name
	opened, err := l.options.Store.Open(ctx, path)
	if err != nil {
		return err
	}
	defer opened.Close()
	copied, err := io.Copy(out, io.NewSectionReader(opened, 0, file.Size))
	if err == nil && copied < file.Size {
		return sqlerr.Damaged(path, copied, "the file ends early")
	}
	return err
}
