package tslsm

import (
	"fmt"
	"time"

	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
)

// inventory is the files that recovery would open, worked out from a manifest and the log's records
// without opening any.
type inventory struct {
	manifest *storepb.Manifest
	// tables has those that are not dropped, as they are now, and through their last known commit.
	tables  map[uint64]*catalogpb.Table
	through map[uint64]uint64
	files   []storedFile
	// lastLogged is the last commit in the log, and lastTime when it was made. Both are zero for none.
	lastLogged uint64
	lastTime   time.Time
}

// storedFile is a file in the folder of tables.
type storedFile struct {
	name string
	kind fileKind
	// def is its table as it was when the manifest or the log named the file.
	def  *catalogpb.Table
	tree uint32
	// sstable is nil for the other kinds.
	sstable *storepb.File
}

func newInventory(manifest *storepb.Manifest) *inventory {
	in := &inventory{manifest: manifest, tables: map[uint64]*catalogpb.Table{}, through: map[uint64]uint64{}}
	for _, sealed := range manifest.Tables {
		def := sealed.Definition
		in.tables[def.Id], in.through[def.Id] = def, sealed.Seq
		in.addSSTables(def, sealed.Files)
		for _, series := range sealed.Series {
			in.files = append(in.files, storedFile{name: fileName(series.Number, seriesKind), kind: seriesKind, def: def})
		}
		for tree, number := range sealed.Tombstones {
			in.files = append(in.files, storedFile{name: fileName(number, tombstoneKind), kind: tombstoneKind, def: def, tree: tree})
		}
	}
	return in
}

func (in *inventory) addSSTables(def *catalogpb.Table, records []*storepb.File) {
	for _, record := range records {
		in.files = append(in.files, storedFile{fileName(record.Number, sstableKind), sstableKind, def, record.Tree, record})
	}
}

// add takes the log's next record. It passes over the changes that Store.replay does.
func (in *inventory) add(record []byte) error {
	next, commit, err := decodeCommit(record)
	if err != nil {
		return err
	}
	if len(commit.Changes) == 0 {
		next++
	}
	for _, change := range commit.Changes {
		first, id := next, change.Table
		next += numbersTaken(loggedRows(change), len(change.Cuts))
		creates := in.tables[id] == nil
		switch {
		case creates && first <= in.manifest.Seq, !creates && first <= in.through[id]:
			continue
		case change.Definition != nil:
			in.tables[id] = change.Definition
		case creates:
			return fmt.Errorf("it changes table %d, which does not exist", id)
		}
		in.through[id] = next - 1
		if in.addSSTables(in.tables[id], change.Files); change.Drop {
			delete(in.tables, id)
		}
	}
	in.lastLogged, in.lastTime = next-1, time.UnixMicro(commit.WallMicros)
	return nil
}

// lastSeq is the commit at which recovery would end.
func (in *inventory) lastSeq() uint64 {
	last := max(in.manifest.Seq, in.lastLogged)
	for _, through := range in.through {
		last = max(last, through)
	}
	return last
}
