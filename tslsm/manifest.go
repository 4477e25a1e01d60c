package tslsm

import (
	"slices"

	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/proto/storepb"
	"freshet/tslsm/tombstone"
	"freshet/tslsm/wal"
)

func (s *Store) persistIfDue() error {
	s.persisting.Lock()
	defer s.persisting.Unlock()
	if !s.upkeep.unpersisted.Load() && !s.disk.hasObsolete() {
		return nil
	}
	return s.replaceManifest()
}

// persist writes the sealed state of every table to the manifest, then removes the files and the
// log that it no longer needs. If it fails, the old manifest or the new is in force, and all that
// either names is still there.
func (s *Store) persist() error {
	s.upkeep.unpersisted.Store(true)
	return s.persistIfDue()
}

func (s *Store) replaceManifest() (err error) {
	// A file that is obsolete by now is in none of the states read below.
	s.upkeep.unpersisted.Store(false)
	obsolete := s.disk.takeObsolete()
	defer func() {
		if err != nil {
			s.disk.obsolete(obsolete...)
			s.upkeep.unpersisted.Store(true)
		}
	}()
	s.committing.Lock()
	manifest := &storepb.Manifest{StoreId: s.id, Seq: s.applied, LogPosition: s.log.End(), LastTable: s.lastTable.Load()}
	manifest.Objects = &storepb.ObjectChange{Put: s.Catalog().Objects(), Counters: s.counters.all()}
	tables := s.Catalog().live()
	s.committing.Unlock()
	if err := s.log.Wait(manifest.LogPosition); err != nil {
		return err
	}
	for _, t := range tables {
		record, logStart, replaced, err := t.sealedRecord(manifest.LogPosition)
		if obsolete = append(obsolete, replaced...); err != nil {
			return err
		}
		manifest.Tables, manifest.LogPosition = append(manifest.Tables, record), min(manifest.LogPosition, logStart)
	}
	manifest.LastFile = s.disk.lastFile.Load()
	if err := s.disk.writeManifest(manifest); err != nil {
		return err
	}
	unneeded, logStart := s.image.spare(obsolete, manifest.LogPosition)
	s.disk.remove(unneeded...)
	obsolete = nil
	return s.log.Cut(logStart)
}

func (d *disk) writeManifest(manifest *storepb.Manifest) error {
	const draft = manifestName + ".new"
	if err := d.syncDir(tablesDir); err != nil {
		return err
	}
	if err := d.writeMessage(draft, manifestKind, manifest); err != nil {
		return err
	}
	if err := d.fs.Rename(d.path(draft), d.path(manifestName)); err != nil {
		return vfs.Failure(err)
	}
	return d.syncDir(".")
}

// sealedRecord returns the table's entry in the manifest and where it needs the log from, which
// is logEnd if it needs none. It first stores tombstones that have changed, and returns the files
// that they replace.
func (t *table) sealedRecord(logEnd wal.Position) (record *storepb.SealedTable, logStart wal.Position, replaced []string, err error) {
	t.mu.Lock()
	sealed := t.sealed
	record = &storepb.SealedTable{
		Definition: sealed.layout.def, Seq: sealed.seq, LastChange: sealed.lastChange, Series: sealed.series,
		Cuts: cutRecords(cutsBetween(t.cuts, 0, sealed.seq)), Producers: sealed.producers, Tombstones: map[uint32]uint64{},
		Positions: sealed.positions, Evicted: t.evicted, Ages: t.ages.record(sealed.lastChange),
	}
	pins := t.store.pinsOf(t, sealed.seq)
	record.PinnedSince, record.Horizon, record.Milestones = pins.From, pins.Horizon, t.milestones
	record.Writes = t.sealedWrites(pins).record()
	record.Eves = between(t.eves, pins.From, sealed.seq)
	record.Pinned = slices.DeleteFunc(pins.Commits, func(seq uint64) bool { return seq >= sealed.lastChange })
	if logStart = logEnd; t.lastChange > sealed.seq {
		logStart = t.logStart
	}
	stale := map[*tree]tombstone.History{}
	for _, tr := range sealed.trees {
		for _, f := range tr.files {
			if f.sealed {
				record.Files = append(record.Files, f.sealedRecord())
			}
		}
		if tr.deadStale {
			stale[tr], tr.deadStale = tr.dead, false
		} else if tr.deadFile != 0 {
			record.Tombstones[tr.id] = tr.deadFile
		}
	}
	t.mu.Unlock()

	for tr, dead := range stale {
		var number uint64
		if err == nil {
			number, err = t.store.disk.writeTombstones(dead.Until(sealed.seq))
		}
		if number != 0 {
			record.Tombstones[tr.id] = number
		}
		replaced = append(replaced, t.setDeadFile(tr, number, err == nil)...)
	}
	return record, logStart, replaced, err
}

func (t *table) setDeadFile(tr *tree, number uint64, written bool) (replaced []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case !written:
		tr.deadStale = true
		return nil
	case tr.retired && number != 0:
		t.store.disk.obsolete(fileName(number, tombstoneKind))
	case tr.deadFile != 0:
		replaced = []string{fileName(tr.deadFile, tombstoneKind)}
	}
	tr.deadFile = number
	return replaced
}

// writeTombstones returns the number of the new file, or 0 if there is nothing to write.
func (d *disk) writeTombstones(dead tombstone.History) (uint64, error) {
	if dead.Rows.Len() == 0 {
		return 0, nil
	}
	var p packer
	content := &storepb.Tombstones{Rows: p.packSet(dead.Rows), Final: p.packSet(dead.Final)}
	for recent := range slices.Chunk(dead.Recent, defaultChunkRows) {
		rows, times := vector.New(types.Int64), vector.New(types.Int64)
		for _, t := range recent {
			vector.Append(rows, t.Row)
			vector.Append(times, t.At)
		}
		content.Recent = append(content.Recent, p.pack(0, len(recent), rows, times))
	}
	number := d.lastFile.Add(1)
	if err := d.writeMessage(fileName(number, tombstoneKind), tombstoneKind, content); err != nil {
		return 0, err
	}
	return number, nil
}

func (d *disk) readTombstones(number uint64) (dead tombstone.History, err error) {
	name, content := fileName(number, tombstoneKind), new(storepb.Tombstones)
	if err := d.readMessage(name, tombstoneKind, content); err != nil {
		return dead, err
	}
	if dead.Rows, err = unpackSet(content.Rows); err == nil {
		dead.Final, err = unpackSet(content.Final)
	}
	if err != nil {
		return dead, d.damaged(name, err)
	}
	recent, err := unpackSeqs(2, content.Recent)
	if err != nil {
		return dead, d.damaged(name, err)
	}
	for i, row := range recent[0] {
		dead.Recent = append(dead.Recent, tombstone.Tombstone{Row: row, At: recent[1][i]})
	}
	return dead, nil
}

func (p *packer) packSet(set tombstone.Set) (packed []*storepb.Columns) {
	rows := make([]uint64, 0, min(set.Len(), defaultChunkRows))
	flush := func() {
		packed, rows = append(packed, p.packAll(0, len(rows), vector.Of(types.Int64, rows...))...), rows[:0]
	}
	for row := range set.All() {
		if rows = append(rows, row); len(rows) == cap(rows) {
			flush()
		}
	}
	flush()
	return packed
}

func unpackSet(packed []*storepb.Columns) (set tombstone.Set, err error) {
	for batch := range slices.Chunk(packed, 1) {
		rows, err := unpackSeqs(1, batch)
		if err != nil {
			return set, err
		}
		set = set.With(rows[0])
	}
	return set, nil
}
