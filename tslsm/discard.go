package tslsm

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/part"
	"freshet/tslsm/wal"
)

// Discarding says how a store goes on without what is damaged.
type Discarding struct {
	// Aside is the folder, within the store's, to which the damaged files move.
	Aside string
	// Again says that an earlier Discard was cut short, so that any table may have changed.
	Again bool
	// Stage adds to the last commit what follows from the change of some tables' rows.
	Stage func(s *Store, tx *Tx, changed map[uint64]bool) error
}

// discard is one call of Discard.
type discard struct {
	*Inspection
	Discarding
	// gone is the files that are no longer to be named, and emptied the tables that keep no row.
	gone    map[string]bool
	emptied map[uint64]bool
}

// Discard follows ReadFiles, and leaves a store that opens. It keeps the whole blocks of a damaged
// SSTable, builds indexes again, and ends the cursors of the tables that change. If it is cut short,
// no server may open the store until it has been done again.
func (in *Inspection) Discard(ctx context.Context, how Discarding) error {
	d := &discard{Inspection: in, Discarding: how, gone: map[string]bool{}, emptied: map[uint64]bool{}}
	changed, mended, changes := map[uint64]bool{}, map[uint64]bool{}, in.Changes()
	for id := range in.inventory.tables {
		changed[id], mended[id] = how.Again || changes[id] != nil, how.Again
	}
	for _, damage := range in.Damage {
		if id := damage.Table.GetId(); in.Table(id) != nil {
			mended[id] = true
		}
	}
	if err := d.disk.fs.MkdirAll(d.disk.path(tablesDir)); err != nil {
		return vfs.Failure(err)
	}
	if err := d.setFilesAside(ctx); err != nil {
		return vfs.Failure(err)
	}
	if err := d.replaceManifestAndLog(); err != nil {
		return vfs.Failure(err)
	}
	options := in.options
	// Who still needs which changes is not known here, so no cursor grows old.
	options.ChangeRetention = func(*catalogpb.Table) int64 { return math.MaxInt64 }
	s, err := openLocked(options, vfs.NoLock, mended)
	if err != nil {
		return err
	}
	return errors.Join(d.finish(ctx, s, mended, changed), s.Close())
}

func (d *discard) setFilesAside(ctx context.Context) error {
	for _, damage := range d.Damage {
		if damage.file.kind == seriesKind {
			d.emptied[damage.Table.Id] = true
		}
	}
	for _, damage := range d.Damage {
		switch {
		case damage.Table == nil:
		case damage.lostBlocks == nil || d.emptied[damage.Table.Id]:
			d.gone[damage.file.name] = true
		default:
			if err := d.salvage(ctx, damage); err != nil {
				return err
			}
		}
	}
	// A table's series go last, so that a second attempt still finds out that it is to be emptied.
	for _, series := range []bool{false, true} {
		for _, stored := range d.inventory.files {
			if (stored.kind == seriesKind) != series || !d.gone[stored.name] && !d.emptied[stored.def.Id] {
				continue
			}
			d.gone[stored.name] = true
			if err := d.setAside(stored.name); err != nil {
				return err
			}
		}
	}
	if d.LacksCommits() {
		return d.setUnnamedAside()
	}
	return nil
}

// setUnnamedAside keeps the files of lost commits from being swept up.
func (d *discard) setUnnamedAside() error {
	named := map[string]bool{}
	for _, stored := range d.inventory.files {
		named[stored.name] = true
	}
	names, err := d.disk.fs.List(d.disk.path(tablesDir))
	for i := 0; i < len(names) && err == nil; i++ {
		if name := filepath.Join(tablesDir, names[i]); !named[name] {
			err = d.setAside(name)
		}
	}
	return err
}

// setAside takes a file that is missing for one that is there already.
func (d *discard) setAside(name string) error {
	fs, to := d.disk.fs, d.disk.path(filepath.Join(d.Aside, name))
	if err := fs.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	if err := fs.Rename(d.disk.path(name), to); err != nil && !isMissing(err) {
		return err
	}
	return fs.SyncDir(filepath.Dir(to))
}

// salvage puts a file of an SSTable's whole blocks in its place. That of an outline holds their values.
func (d *discard) salvage(ctx context.Context, damage Damage) error {
	stored, draft := damage.file, damage.file.name+".new"
	f, err := d.openSSTable(stored)
	if err != nil {
		return err
	}
	defer f.Close()
	shape := part.NewShape(stored.def, layoutOf(stored.def).shape(mainTree).Key, f.Has)
	if err := d.disk.create(draft, func(out vfs.File) error {
		writer := d.options.newWriter(out, shape, f.Info().Rows, 0)
		if err := writer.AddIntact(ctx, f, damage.lostBlocks); err != nil {
			return err
		}
		return writer.Finish()
	}); err != nil {
		return err
	}
	if err := vfs.Into(d.disk.fs, d.disk.path(d.Aside)).AddFile(stored.name, d.disk.fs, d.disk.path(stored.name)); err != nil {
		return err
	}
	return d.disk.fs.Rename(d.disk.path(draft), d.disk.path(stored.name))
}

// replaceManifestAndLog writes the log anew, past the old one, so that the manifest alone decides
// which of the two counts.
func (d *discard) replaceManifestAndLog() error {
	fs, dir, manifest := d.disk.fs, d.disk.path(logDir), proto.CloneOf(d.inventory.manifest)
	old, start, err := wal.Segments(fs, dir)
	if err != nil {
		return err
	}
	var length wal.Position
	if err := d.records(func(record []byte) error {
		length += wal.Span(record)
		return nil
	}); err != nil {
		return err
	}
	manifest.LogPosition = max(start, manifest.LogPosition+1)
	if err := wal.WriteSegment(d.installSegment, logDir, manifest.LogPosition, length, d.records); err != nil {
		return err
	}
	for _, stored := range d.inventory.files {
		manifest.LastFile = max(manifest.LastFile, stored.sstable.GetNumber())
	}
	for _, sealed := range manifest.Tables {
		d.editTable(sealed)
	}
	if err := d.disk.writeManifest(manifest); err != nil {
		return err
	}
	if !slices.ContainsFunc(d.Damage, func(damage Damage) bool { return damage.Table == nil }) {
		return nil
	}
	for _, name := range old {
		if err := d.setAside(filepath.Join(logDir, name)); err != nil {
			return err
		}
	}
	return fs.SyncDir(dir)
}

// installSegment gives a segment its name only once it is whole.
func (d *discard) installSegment(name string, size int64, fill func(io.Writer) error) error {
	if err := vfs.Into(d.disk.fs, d.disk.root)(name+".spare", size, fill); err != nil {
		return err
	}
	if err := d.disk.fs.Rename(d.disk.path(name+".spare"), d.disk.path(name)); err != nil {
		return err
	}
	return d.disk.syncDir(logDir)
}

func (d *discard) isGone(record *storepb.File) bool {
	return d.gone[fileName(record.Number, sstableKind)]
}

func (d *discard) editTable(sealed *storepb.SealedTable) {
	id := sealed.Definition.Id
	sealed.Files = slices.DeleteFunc(sealed.Files, d.isGone)
	maps.DeleteFunc(sealed.Tombstones, func(_ uint32, number uint64) bool { return d.gone[fileName(number, tombstoneKind)] })
	if d.emptied[id] {
		sealed.Series = nil
	}
	// Evicted rows may be in an SSTable again, which only an eviction from the start would look at.
	if d.Again || slices.ContainsFunc(d.Damage, func(damage Damage) bool { return damage.Table.GetId() == id }) {
		sealed.Evicted = 0
	}
}

// lostSeqs is more numbers than the lost part of a log can have taken. None is given out twice,
// since the lake, a view or a client may know it.
const lostSeqs = 1 << 36

var errEnough = errors.New("the whole records have all been read")

// records adds those of the new log: the whole ones of the old, less what is gone, and an empty commit.
func (d *discard) records(add func([]byte) error) error {
	encode := func(first uint64, commit *storepb.Commit) error {
		record, err := proto.MarshalOptions{}.MarshalAppend(binary.LittleEndian.AppendUint64(nil, first), commit)
		if err != nil {
			return err
		}
		return add(record)
	}
	if left := d.logRecords; left > 0 {
		err := wal.Salvage(d.disk.fs, d.disk.path(logDir), d.inventory.manifest.LogPosition, func(_ wal.Position, record []byte) error {
			first, commit, err := decodeCommit(record)
			if err != nil {
				return err
			}
			for _, change := range commit.Changes {
				d.editChange(change)
			}
			if err, left = encode(first, commit), left-1; err == nil && left == 0 {
				return errEnough
			}
			return err
		})
		if !errors.Is(err, errEnough) {
			return err
		}
	}
	next := d.LastSeq() + 1
	if d.LacksCommits() {
		next += lostSeqs
	}
	return encode(next, &storepb.Commit{WallMicros: time.Now().UnixMicro()})
}

// editChange leaves a change the numbers that it took.
func (d *discard) editChange(change *storepb.Change) {
	change.Files = slices.DeleteFunc(change.Files, d.isGone)
	if d.emptied[change.Table] {
		change.LoadedRows, change.Batches, change.Series, change.ErasesSeries = loggedRows(change), nil, nil, false
	}
}

// finish mends again what the log has changed, and leaves the outcome in the manifest.
func (d *discard) finish(ctx context.Context, s *Store, mended, changed map[uint64]bool) error {
	// A table that is only in the log has no holds on record, and sealing it must forget nothing.
	s.NewHolder().Inherit()
	for _, t := range s.Catalog().live() {
		if mended[t.id] && t.lastChange > t.sealed.seq {
			if err := t.mend(ctx); err != nil {
				return err
			}
		}
	}
	tx := s.Begin()
	defer tx.Abort()
	tx.objectChange()
	if err := d.Stage(s, tx, changed); err != nil {
		return err
	}
	receipt, err := tx.Commit(ctx)
	if err != nil {
		return err
	}
	for _, t := range s.Catalog().live() {
		if changed[t.id] {
			t.raiseHorizon(receipt.Seq)
		}
		if err := t.seal(ctx); err != nil {
			return err
		}
	}
	return s.persist()
}
