package tslsm

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"freshet/internal/sqlerr"
	"freshet/proto/storepb"
	"freshet/tslsm/wal"
)

// recover opens what the manifest names and replays the log onto it. It writes nothing to a
// store that exists, unless tables are to be mended, so it can be interrupted at any point, and
// works on a full disk.
func (s *Store) recover(mended map[uint64]bool) error {
	manifest, err := s.disk.openManifest()
	if err != nil {
		return err
	}
	s.id, s.cursorBase, s.applied = manifest.StoreId, cursorBase(manifest.StoreId), manifest.Seq
	s.lastTable.Store(manifest.LastTable)
	s.disk.lastFile.Store(manifest.LastFile)
	s.adoptObjects(manifest.Objects)
	var opened []*change
	for i := 0; i < len(manifest.Tables) && err == nil; i++ {
		record := manifest.Tables[i]
		t := s.newTable(record.Definition)
		opened, s.applied = append(opened, &change{table: t, def: record.Definition}), max(s.applied, record.Seq)
		if err = t.load(record); err == nil && mended[t.id] {
			err = t.mend(context.Background())
		}
	}
	if s.adopt(opened); err != nil {
		return err
	}
	s.log, err = wal.Open(s.disk.fs, s.disk.path(logDir), manifest.LogPosition, func(start wal.Position, record []byte) error {
		return s.replay(manifest.Seq, start, record)
	})
	if err != nil {
		return err
	}
	s.visible = s.applied
	return s.sweep()
}

// openManifest returns the manifest, made durable, and starts a store if the folder has none.
func (d *disk) openManifest() (*storepb.Manifest, error) {
	manifest := new(storepb.Manifest)
	err := d.readMessage(manifestName, manifestKind, manifest)
	if err == nil {
		return manifest, d.syncDir(".")
	}
	if !isMissing(err) {
		return nil, err
	}
	names, err := d.fs.List(d.root)
	if err != nil {
		return nil, err
	}
	if slices.Contains(names, logDir) {
		return nil, sqlerr.Damaged(d.path(manifestName), 0, "it is missing, though the folder has a log")
	}
	if err := d.fs.MkdirAll(d.path(tablesDir)); err != nil {
		return nil, err
	}
	manifest.StoreId = rand.Text()
	return manifest, d.writeManifest(manifest)
}

func (t *table) load(record *storepb.SealedTable) error {
	disk := t.store.disk
	t.sealed.seq, t.sealed.lastChange, t.sealed.series, t.sealed.producers = record.Seq, record.LastChange, record.Series, record.Producers
	t.lastChange, t.settled, t.cuts = record.LastChange, record.LastChange, cutsOf(record.Cuts)
	t.sealed.positions = record.Positions
	t.producers.add(record.Producers, 0)
	t.positions.add(record.Positions, 0)
	t.evicted, t.ages = record.Evicted, agesOf(record.Ages)
	t.holds[recovered] = hold{record.Pinned, record.PinnedSince}
	t.eves, t.horizon, t.milestones = record.Eves, record.Horizon, record.Milestones
	var err error
	if t.writes, err = writesOf(record.Writes); err != nil {
		return disk.damaged(manifestName, err)
	}
	t.sealed.lastWrite = t.writes.latest()
	for _, named := range record.Series {
		name, content := fileName(named.Number, seriesKind), new(storepb.Series)
		if err := disk.readMessage(name, seriesKind, content); err != nil {
			return err
		}
		if err := t.addSeries(content.Batches); err != nil {
			return disk.damaged(name, err)
		}
	}
	t.loggedSeries = t.series.Tags().Len
	for _, named := range record.Files {
		f, err := disk.openFile(named)
		if err != nil {
			return err
		}
		tr := findTree(t.trees, named.Tree)
		tr.files, f.sealed = append(tr.files, f), true
	}
	for _, tr := range t.trees {
		if tr.deadFile = record.Tombstones[tr.id]; tr.deadFile != 0 {
			if tr.dead, err = disk.readTombstones(tr.deadFile); err != nil {
				return err
			}
		}
	}
	t.charge()
	return nil
}

// replay applies the changes of a log record that the sealed tables lack. A table that the
// manifest does not list was dropped by its commit, listed, or is created after that.
func (s *Store) replay(listed uint64, start wal.Position, record []byte) error {
	next, commit, err := decodeCommit(record)
	if err != nil {
		return s.disk.badRecord(start, err)
	}
	eve := next - 1
	if next > listed {
		s.counters.apply(nil, commit.Counters)
		s.adoptObjects(commit.Objects)
	}
	if len(commit.Changes) == 0 {
		next++
	}
	var applied []*change
	defer func() {
		s.adopt(applied)
		s.releaseDropped()
	}()
	for _, logged := range commit.Changes {
		first := next
		next += numbersTaken(loggedRows(logged), len(logged.Cuts))
		s.lastTable.Store(max(s.lastTable.Load(), logged.Table))
		t := s.table(logged.Table)
		creates := t == nil
		switch {
		case creates && first <= listed, !creates && first <= t.sealed.seq:
			continue
		case creates && logged.Definition == nil:
			return s.disk.badRecord(start, fmt.Errorf("it changes table %d, which does not exist", logged.Table))
		case creates:
			t = s.newTable(logged.Definition)
		}
		c, err := t.changeOf(logged, first)
		if err != nil {
			return s.disk.badRecord(start, err)
		}
		if c.readsRows() {
			err = t.settle(context.Background(), math.MaxInt64)
		}
		if c.creates = creates; err == nil {
			c.apply(first, commit.WallMicros, start, len(record)/len(commit.Changes))
			t.noteEve(eve, len(commit.Changes))
			applied = append(applied, c)
		}
		if c.discard(); err != nil {
			return err
		}
	}
	s.applied = max(s.applied, next-1)
	return nil
}

func (d *disk) badRecord(start wal.Position, cause error) error {
	if sqlerr.CodeOf(cause) != sqlerr.Internal {
		return cause
	}
	return sqlerr.Damaged(d.path(logDir), int64(start), "%v", cause)
}

// sweep removes the files that a crash left behind before anything named them.
func (s *Store) sweep() error {
	obsolete := s.disk.takeObsolete()
	defer s.disk.obsolete(obsolete...)
	named := map[string]bool{}
	for _, name := range obsolete {
		named[name] = true
	}
	for _, t := range s.catalog.live() {
		for _, f := range t.sealed.series {
			named[fileName(f.Number, seriesKind)] = true
		}
		for _, tr := range slices.Concat(t.trees, t.abandoned) {
			named[fileName(tr.deadFile, tombstoneKind)] = true
			for _, f := range tr.files {
				named[f.name] = true
			}
		}
	}
	names, err := s.disk.fs.List(s.disk.path(tablesDir))
	for _, name := range names {
		digits, _, _ := strings.Cut(name, ".")
		number, notOurs := strconv.ParseUint(digits, 10, 64)
		if notOurs != nil {
			continue
		}
		s.disk.lastFile.Store(max(s.disk.lastFile.Load(), number))
		if name = filepath.Join(tablesDir, name); !named[name] {
			s.disk.remove(name)
		}
	}
	return err
}
