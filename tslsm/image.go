package tslsm

import (
	"math"
	"path/filepath"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/proto/storepb"
	"freshet/tslsm/sstable"
	"freshet/tslsm/wal"
)

// Image is the folder as a crash at one moment would leave it: a manifest, the files that it names,
// and the log up to then. Writes, seals and compactions go on while it is copied, but remove none
// of that until Release. It belongs to one goroutine.
type Image struct {
	store     *Store
	inventory *inventory
	logEnd    wal.Position

	// These are guarded by Store.persisting. present is the files that there were at that moment, of
	// which spared are now obsolete. The log is needed from logStart on.
	present  map[string]bool
	spared   []string
	logStart wal.Position
}

// Image takes the store's one image. The manifest is from before the call of meanwhile, and the log
// reaches past it. That must be quick, since it holds up seals.
func (s *Store) Image(meanwhile func()) (*Image, error) {
	s.persisting.Lock()
	defer s.persisting.Unlock()
	if s.image != nil {
		return nil, sqlerr.New(sqlerr.InUse, "the store is being copied already")
	}
	manifest := new(storepb.Manifest)
	if err := s.disk.readMessage(manifestName, manifestKind, manifest); err != nil {
		return nil, vfs.Failure(err)
	}
	meanwhile()
	image := &Image{store: s, inventory: newInventory(manifest), logStart: manifest.LogPosition, logEnd: s.log.Durable(), present: map[string]bool{}}
	names, err := s.disk.fs.List(s.disk.path(tablesDir))
	if err != nil {
		return nil, vfs.Failure(err)
	}
	for _, name := range names {
		image.present[filepath.Join(tablesDir, name)] = true
	}
	s.image = image
	return image, nil
}

// spare returns what may go, of some obsolete files and of the log before a position. It needs
// Store.persisting, and takes a nil image.
func (i *Image) spare(obsolete []string, logStart wal.Position) ([]string, wal.Position) {
	if i == nil {
		return obsolete, logStart
	}
	var unneeded []string
	for _, name := range obsolete {
		if i.present[name] {
			i.spared = append(i.spared, name)
		} else {
			unneeded = append(unneeded, name)
		}
	}
	return unneeded, min(logStart, i.logStart)
}

// CopyTo gives a sink the files of a data folder, once, and returns those of the lake that hold its
// evicted rows. LakeFiles names these until Release.
func (i *Image) CopyTo(sink vfs.Sink) (evicted []scan.LakeFile, err error) {
	// The log comes first, since it grows for as long as it is needed.
	if err := i.copyLog(sink); err != nil {
		return nil, vfs.Failure(err)
	}
	i.inventory.manifest.LogPosition = 0
	manifest, err := encodeMessage(manifestKind, i.inventory.manifest)
	if err == nil {
		err = sink.AddBytes(manifestName, manifest)
	}
	if err != nil {
		return nil, err
	}
	d := i.store.disk
	for _, stored := range i.inventory.files {
		if err := sink.AddFile(stored.name, d.fs, d.path(stored.name)); err != nil {
			return nil, vfs.Failure(err)
		}
		if stored.sstable == nil || !i.Has(stored.def.Id) {
			continue
		}
		f, err := sstable.Open(d.fs, d.path(stored.name), 0, nil)
		if err != nil {
			return nil, err
		}
		if f.Close(); f.Outline() != nil {
			evicted = append(evicted, lakeFileOf(f))
		}
	}
	return evicted, nil
}

func lakeFileOf(outline *sstable.File) scan.LakeFile {
	return scan.LakeFile{Name: outline.Outline().Name, Size: outline.Outline().Size}
}

// copyLog writes the records as one segment that counts its positions from 0.
func (i *Image) copyLog(sink vfs.Sink) error {
	s, from := i.store, i.inventory.manifest.LogPosition
	defer func() {
		s.persisting.Lock()
		defer s.persisting.Unlock()
		i.logStart = math.MaxUint64
	}()
	if from == i.logEnd {
		return nil
	}
	return wal.WriteSegment(sink, logDir, 0, i.logEnd-from, func(add func([]byte) error) error {
		return s.log.Read(from, i.logEnd, func(start wal.Position, record []byte) error {
			if err := i.inventory.add(record); err != nil {
				return s.disk.badRecord(start, err)
			}
			return add(record)
		})
	})
}

// Has reports, after CopyTo, whether the copy has a table.
func (i *Image) Has(id uint64) bool { return i.inventory.tables[id] != nil }

// Release removes what was kept for the image alone.
func (i *Image) Release() {
	s := i.store
	s.persisting.Lock()
	defer s.persisting.Unlock()
	s.image = nil
	s.disk.remove(i.spared...)
	// The next manifest cuts the log.
	s.upkeep.unpersisted.Store(true)
}

// Reidentify makes a copy of a store, which nothing has opened yet, a store of its own. Its cursors
// then differ from the original's by shift, and its outlines name the lake's files anew.
func Reidentify(options Options, id string, renameLakeFile func(string) string) (shift int64, err error) {
	d, manifest := newDisk(options), new(storepb.Manifest)
	if err := d.readMessage(manifestName, manifestKind, manifest); err != nil {
		return 0, vfs.Failure(err)
	}
	if err := d.fs.MkdirAll(d.path(tablesDir)); err != nil {
		return 0, vfs.Failure(err)
	}
	// Only the manifest names outlines.
	for _, stored := range newInventory(manifest).files {
		if stored.sstable == nil {
			continue
		}
		if err := sstable.Repoint(d.fs, d.path(stored.name), renameLakeFile); err != nil {
			return 0, vfs.Failure(err)
		}
	}
	shift, manifest.StoreId = cursorBase(id)-cursorBase(manifest.StoreId), id
	return shift, d.writeManifest(manifest)
}
