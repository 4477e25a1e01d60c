package tslsm

import (
	"context"
	"io"
	"math"
	"slices"
	"time"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/sstable"
	"freshet/tslsm/wal"
)

// Harm is what is lost with a damaged file.
type Harm int

// The kinds of harm.
const (
	// NoHarm is to a file that can be made again, or that nothing needs.
	NoHarm Harm = iota
	// LostRows is some rows of an SSTable.
	LostRows
	// LostDeletions brings back the deleted rows that a table still stores.
	LostDeletions
	// LostSeries takes all of a table's rows, which make no sense without their tags.
	LostSeries
	// LostCommits is those from a place in the log on, of all tables.
	LostCommits
)

// Damage is a file that is missing or wrong.
type Damage struct {
	Cause error
	// Table is nil for the log.
	Table *catalogpb.Table
	Harm  Harm
	// With LostRows, Rows of the file's Stored are lost, counting any that were deleted. Their times lie within Times.
	Rows, Stored int
	Times        scan.TimeRange
	// With LostCommits, After is when the last one that is left in the log was made, if any is.
	After time.Time

	file storedFile
	// lostBlocks is nil unless the rest of an SSTable can be kept.
	lostBlocks []bool
}

// Seqs is a range of _seq, both ends included.
type Seqs struct{ First, Last uint64 }

// Inspection examines a closed store, and keeps servers out of it until Close. Only Discard changes anything.
type Inspection struct {
	// Damage is what has been found so far, among so many Files.
	Damage []Damage
	Files  int

	options   Options
	disk      *disk
	lock      io.Closer
	inventory *inventory
	// logRecords is the number of the log's records, from the manifest's position on, that can be replayed.
	logRecords int
}

// Inspect reads a store's manifest and log. It fails if the manifest is damaged, as nothing else
// can then be made out.
func Inspect(options Options) (_ *Inspection, err error) {
	in := &Inspection{options: options.withDefaults(), disk: newDisk(options), lock: vfs.NoLock}
	names, err := options.FS.List(options.Dir)
	if err != nil {
		return nil, vfs.Failure(err)
	}
	if !slices.Contains(names, manifestName) && !slices.Contains(names, logDir) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s is not a data folder: it has no %s", options.Dir, manifestName)
	}
	// No server has ever had a folder that lacks the file, and locking would create it.
	if slices.Contains(names, lockName) {
		if in.lock, err = options.FS.Lock(in.disk.path(lockName)); sqlerr.CodeOf(err) == sqlerr.InUse {
			return nil, sqlerr.New(sqlerr.InUse, "a server is running on %s", options.Dir).WithHint("stop it first, or take a backup, which checks every file that it copies")
		} else if err != nil {
			return nil, vfs.Failure(err)
		}
	}
	if err := in.readManifestAndLog(); err != nil {
		in.Close()
		return nil, vfs.Failure(err)
	}
	return in, nil
}

func (in *Inspection) readManifestAndLog() error {
	d, manifest := in.disk, new(storepb.Manifest)
	if err := d.readMessage(manifestName, manifestKind, manifest); vfs.IsDamage(err) {
		return sqlerr.New(sqlerr.Corrupt, "%w", err).
			WithHint("nothing can be read without it: restore a backup, or rebuild the tables from the lake in a new data folder")
	} else if err != nil {
		return err
	}
	in.inventory = newInventory(manifest)
	segments, _, err := wal.Segments(d.fs, d.path(logDir))
	if err != nil {
		return err
	}
	in.Files = 1 + len(segments)
	damage := Damage{Harm: LostCommits}
	damage.Cause = wal.Salvage(d.fs, d.path(logDir), manifest.LogPosition, func(start wal.Position, record []byte) error {
		if err := in.inventory.add(record); err != nil {
			return d.badRecord(start, err)
		}
		in.logRecords++
		return nil
	})
	if damage.After = in.inventory.lastTime; damage.Cause == nil {
		damage = Damage{Cause: wal.Verify(d.fs, d.path(logDir), manifest.LogPosition)}
	}
	return in.note(damage)
}

// note records damage, and returns any other failure.
func (in *Inspection) note(damage Damage) error {
	if !vfs.IsDamage(damage.Cause) {
		return damage.Cause
	}
	in.Damage = append(in.Damage, damage)
	return nil
}

// Close lets a server open the store.
func (in *Inspection) Close() { _ = in.lock.Close() } // Nothing was written to it.

// ID is that of the store.
func (in *Inspection) ID() string { return in.inventory.manifest.StoreId }

// LastSeq is the store's last commit that can be read.
func (in *Inspection) LastSeq() uint64 { return in.inventory.lastSeq() }

// Table returns the table with an id, or nil.
func (in *Inspection) Table(id uint64) *catalogpb.Table { return in.inventory.tables[id] }

// LacksCommits reports whether the log has lost any.
func (in *Inspection) LacksCommits() bool {
	return slices.ContainsFunc(in.Damage, func(d Damage) bool { return d.Harm == LostCommits })
}

// ReadFiles decodes every other file that recovery would open. Evicted rows are read from the
// files of the lake for which needsReading holds.
func (in *Inspection) ReadFiles(ctx context.Context, needsReading func(table uint64, file scan.LakeFile) bool) error {
	for _, stored := range in.inventory.files {
		damage, current := Damage{Table: stored.def, file: stored}, in.Table(stored.def.Id)
		switch stored.kind {
		case seriesKind:
			damage.Harm, damage.Cause = LostSeries, in.disk.readMessage(stored.name, seriesKind, new(storepb.Series))
		case tombstoneKind:
			damage.Harm, damage.Cause = LostDeletions, in.disk.readMessage(stored.name, tombstoneKind, new(storepb.Tombstones))
		default:
			in.survey(ctx, &damage, func(file scan.LakeFile) bool { return current != nil && needsReading(current.Id, file) })
		}
		if current == nil || stored.tree != mainTree {
			damage.Harm, damage.lostBlocks = NoHarm, nil
		}
		if in.Files++; current != nil {
			damage.Table = current
		}
		if err := in.note(damage); err != nil {
			return vfs.Failure(err)
		}
	}
	return nil
}

// survey fills in what is wrong with an SSTable, if anything is.
func (in *Inspection) survey(ctx context.Context, damage *Damage, needsReading func(scan.LakeFile) bool) {
	record := damage.file.sstable
	damage.Harm, damage.Rows, damage.Stored = LostRows, int(record.Rows), int(record.Rows)
	damage.Times = scan.TimeRange{Min: record.MinTime, Max: record.MaxTime}
	var f *sstable.File
	if f, damage.Cause = in.openSSTable(damage.file); damage.Cause != nil {
		return
	}
	defer f.Close()
	survey, err := f.Survey(ctx, f.Outline() != nil && needsReading(lakeFileOf(f)))
	if damage.Cause = survey.Damage; err != nil || survey.Damage == nil {
		damage.Cause = err
		return
	}
	if damage.Rows, damage.Times = f.Tally(survey.Lost, damage.file.def.TimeColumn); damage.Rows == 0 {
		damage.Harm = NoHarm
	}
	if slices.Contains(survey.Lost, false) {
		damage.lostBlocks = survey.Lost
	}
}

// openSSTable leaves each _seq as it is stored.
func (in *Inspection) openSSTable(stored storedFile) (*sstable.File, error) {
	return sstable.Open(in.disk.fs, in.disk.path(stored.name), 0, in.disk.lake)
}

// Rehearse recovers a store in which no damage was found, as a server would, but in memory alone.
func (in *Inspection) Rehearse() error {
	options := in.options
	options.FS = vfs.Untouched(options.FS)
	s, err := Open(options)
	if err != nil {
		return err
	}
	return s.Close()
}

// Changes returns the tables whose rows differ once the damage is discarded, each with ranges that
// take in its lost rows.
func (in *Inspection) Changes() map[uint64][]Seqs {
	changes, all := map[uint64][]Seqs{}, Seqs{0, math.MaxInt64}
	for _, damage := range in.Damage {
		switch id, record := damage.Table.GetId(), damage.file.sstable; {
		case damage.Harm == LostCommits:
			for id := range in.inventory.tables {
				changes[id] = append(changes[id], Seqs{max(in.inventory.through[id], in.inventory.lastLogged) + 1, all.Last})
			}
		case damage.Harm == LostDeletions:
			changes[id] = append(changes[id], Seqs{})
		case damage.Harm == LostRows && record.MaxSeq != 0:
			changes[id] = append(changes[id], Seqs{record.MinSeq, record.MaxSeq})
		case damage.Harm != NoHarm:
			changes[id] = append(changes[id], all)
		}
	}
	return changes
}
