package outside

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table/dv"

	"freshet/internal/keymap"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/lakehouse/parquetscan"
	"freshet/proto/catalogpb"
)

// deleteIndex finds the delete files that may bear on a data file.
type deleteIndex struct {
	// Position deletes are in byPath if they name one data file, and otherwise in byPartition.
	byPath, byPartition map[string][]iceberg.ManifestEntry
	// equality is by partition. Those under everywhere apply to all.
	equality map[string][]iceberg.ManifestEntry
}

const everywhere = ""

func newDeleteIndex() deleteIndex {
	type entries = map[string][]iceberg.ManifestEntry
	return deleteIndex{entries{}, entries{}, entries{}}
}

// partitionKey relies on a map being printed in the order of its keys.
func partitionKey(file iceberg.DataFile) string {
	if len(file.Partition()) == 0 {
		return everywhere
	}
	return fmt.Sprintf("%d %#v", file.SpecID(), file.Partition())
}

func (x deleteIndex) add(entry iceberg.ManifestEntry) {
	file := entry.DataFile()
	into, key := x.byPartition, partitionKey(file)
	switch first := file.LowerBoundValues()[parquetscan.PathFieldID]; {
	case file.ContentType() == iceberg.EntryContentEqDeletes:
		into = x.equality
	case file.ReferencedDataFile() != nil:
		into, key = x.byPath, *file.ReferencedDataFile()
	case first != nil && bytes.Equal(first, file.UpperBoundValues()[parquetscan.PathFieldID]):
		into, key = x.byPath, string(first)
	}
	into[key] = append(into[key], entry)
}

// deletions works out the deleted positions for one scan.
type deletions struct {
	*snapshot
	memory *memory.Account
	// keys loads a partition's equality deletes, once.
	keys map[string]func() ([]*deletedKeys, error)
}

// of returns what parquetscan.Input.Deleted takes.
func (d *deletions) of(ctx context.Context, data iceberg.ManifestEntry) func() ([]int64, error) {
	file := data.DataFile()
	positional := slices.Concat(d.deletes.byPath[file.FilePath()], d.deletes.byPartition[partitionKey(file)])
	positional = slices.DeleteFunc(positional, func(entry iceberg.ManifestEntry) bool { return entry.SequenceNum() < data.SequenceNum() })
	var loaders []func() ([]*deletedKeys, error)
	for _, partition := range slices.Compact([]string{everywhere, partitionKey(file)}) {
		if entries := d.deletes.equality[partition]; len(entries) > 0 {
			if d.keys[partition] == nil {
				d.keys[partition] = sync.OnceValues(func() ([]*deletedKeys, error) { return d.loadKeys(ctx, entries) })
			}
			loaders = append(loaders, d.keys[partition])
		}
	}
	if len(positional)+len(loaders) == 0 {
		return nil
	}
	return func() (dead []int64, err error) {
		for _, entry := range positional {
			positions, err := d.positionsIn(ctx, entry.DataFile(), file.FilePath())
			if err != nil {
				return nil, err
			}
			dead = append(dead, positions...)
		}
		for _, load := range loaders {
			sets, err := load()
			for i := 0; i < len(sets) && err == nil; i++ {
				dead, err = d.appendMatches(ctx, dead, data, sets[i])
			}
			if err != nil {
				return nil, err
			}
		}
		slices.Sort(dead)
		return slices.Compact(dead), d.memory.Grow(8 * int64(len(dead)))
	}
}

func (d *deletions) positionsIn(ctx context.Context, deletes iceberg.DataFile, dataPath string) ([]int64, error) {
	if deletes.FileFormat() == iceberg.PuffinFile {
		positions, err := d.readVector(ctx, deletes)
		return positions, vfs.Failure(err)
	}
	input, err := d.input(deletes, nil)
	if err != nil {
		return nil, err
	}
	return input.File.DeletedPositions(ctx, dataPath)
}

// readVector reads a deletion vector, which version 3 of the format has.
func (d *deletions) readVector(ctx context.Context, deletes iceberg.DataFile) (positions []int64, err error) {
	offset, size := deletes.ContentOffset(), deletes.ContentSizeInBytes()
	if offset == nil || size == nil || *size < 0 || *size > deletes.FileSizeBytes() || deletes.ReferencedDataFile() == nil {
		return nil, sqlerr.Damaged(deletes.FilePath(), 0, "its manifest entry does not say where the deletion vector is")
	}
	if err := d.memory.Grow(*size); err != nil {
		return nil, err
	}
	store, path, err := d.files.resolve(deletes.FilePath())
	if err != nil {
		return nil, err
	}
	file, err := store.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	blob := make([]byte, *size)
	if n, err := file.ReadAt(blob, *offset); n < len(blob) {
		return nil, err
	}
	bitmap, err := dv.DeserializeDV(blob, deletes.Count())
	if err != nil {
		return nil, sqlerr.Damaged(path, *offset, "%v", err)
	}
	for position := range bitmap.Positions() {
		positions = append(positions, int64(position))
	}
	return positions, nil
}

// deletedKeys is the equality deletes on one list of fields.
type deletedKeys struct {
	fieldIDs []int
	// columns is the keys of fields, in order.
	columns []uint32
	fields  map[uint32]parquetscan.Field
	keys    *keymap.Map
	// latest is each key's highest sequence number, and newest the highest of all.
	latest []int64
	newest int64
}

func (d *deletions) loadKeys(ctx context.Context, entries []iceberg.ManifestEntry) (sets []*deletedKeys, err error) {
	for _, entry := range entries {
		ids := entry.DataFile().EqualityFieldIDs()
		at := slices.IndexFunc(sets, func(set *deletedKeys) bool { return slices.Equal(set.fieldIDs, ids) })
		if at < 0 {
			set, err := d.newKeys(ids)
			if err != nil {
				return nil, err
			}
			at, sets = len(sets), append(sets, set)
		}
		if err := d.addKeys(ctx, sets[at], entry); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func (d *deletions) newKeys(ids []int) (*deletedKeys, error) {
	if len(ids) == 0 {
		return nil, sqlerr.New(sqlerr.Corrupt, "an equality delete of the Iceberg table %s names no field", d.label)
	}
	set := &deletedKeys{fieldIDs: ids, fields: map[uint32]parquetscan.Field{}}
	var keyTypes []types.Type
	for i, id := range ids {
		field, err := d.fieldByID(id)
		if err != nil {
			return nil, err
		}
		set.columns, set.fields[uint32(i+1)], keyTypes = append(set.columns, uint32(i+1)), field, append(keyTypes, field.Type)
	}
	set.keys = keymap.New(keyTypes)
	return set, nil
}

func (d *deletions) addKeys(ctx context.Context, set *deletedKeys, entry iceberg.ManifestEntry) error {
	set.newest = max(set.newest, entry.SequenceNum())
	var ids []uint32
	return d.eachKey(ctx, entry.DataFile(), set, func(keys []*vector.Vector, positions []int64) error {
		before, known := set.keys.Footprint(), len(set.latest)
		ids = set.keys.Insert(keys, len(positions), nil, ids)
		set.latest = append(set.latest, make([]int64, set.keys.Len()-known)...)
		for _, id := range ids {
			set.latest[id] = max(set.latest[id], entry.SequenceNum())
		}
		return d.memory.Grow(set.keys.Footprint() - before + 8*int64(len(set.latest)-known))
	})
}

// appendMatches adds the rows of a data file whose key was deleted by a later commit than its own.
func (d *deletions) appendMatches(ctx context.Context, dead []int64, data iceberg.ManifestEntry, set *deletedKeys) ([]int64, error) {
	if set.newest <= data.SequenceNum() {
		return dead, nil
	}
	var ids []uint32
	err := d.eachKey(ctx, data.DataFile(), set, func(keys []*vector.Vector, positions []int64) error {
		ids = set.keys.Find(keys, len(positions), nil, ids)
		for row, id := range ids {
			if id != keymap.Missing && set.latest[id] > data.SequenceNum() {
				dead = append(dead, positions[row])
			}
		}
		return nil
	})
	return dead, err
}

func (d *deletions) eachKey(ctx context.Context, file iceberg.DataFile, set *deletedKeys, use func(keys []*vector.Vector, positions []int64) error) error {
	input, err := d.input(file, set.fields)
	if err != nil {
		return err
	}
	s, err := parquetscan.Scan(ctx, []parquetscan.Input{input}, set.fields, scan.Request{Columns: append([]uint32{catalogpb.SeqColumn}, set.columns...)})
	if err != nil {
		return err
	}
	defer s.Close()
	var flat vector.Vector
	return scan.Each(s, func(batch *scan.Batch) error {
		return use(batch.Cols[1:], vector.Values[int64](batch.Cols[0].Flat(&flat)))
	})
}
