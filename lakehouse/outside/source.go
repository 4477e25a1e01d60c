package outside

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"

	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/lakehouse/parquetscan"
	"freshet/lakehouse/tablefiles"
	"freshet/proto/catalogpb"
)

// source is one snapshot of a table, which its first scan finds.
type source struct {
	def  *catalogpb.Table
	open func(context.Context) (*Table, map[uint32]parquetscan.Field, error)

	mu       sync.Mutex
	snapshot *snapshot
}

// snapshot is the files of a table, and the fields to read from them by column id.
type snapshot struct {
	*Table
	fields  map[uint32]parquetscan.Field
	data    []iceberg.ManifestEntry
	deletes deleteIndex
}

// Source offers an attached table, whose record is def, under the scan contract.
func (r *Reach) Source(def *catalogpb.Table) scan.Source {
	return &source{def: def, open: func(ctx context.Context) (*Table, map[uint32]parquetscan.Field, error) {
		t, err := r.Open(ctx, def.Attachment)
		if err != nil {
			return nil, nil, err
		}
		fields, err := t.attachedFields(def)
		return t, fields, err
	}}
}

// SourceAs reads fields, by the ids of def's columns, as whichever types they give.
func (t *Table) SourceAs(def *catalogpb.Table, fields map[uint32]parquetscan.Field) scan.Source {
	return &source{def: def, open: func(context.Context) (*Table, map[uint32]parquetscan.Field, error) { return t, fields, nil }}
}

func (s *source) Table() *catalogpb.Table { return s.def }

func (s *source) Estimate() scan.Estimate {
	return scan.Estimate{Rows: max(1, s.def.Attachment.GetRows()), Times: scan.AllTime}
}

func (s *source) load(ctx context.Context) (*snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.snapshot != nil {
		return s.snapshot, nil
	}
	t, fields, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	loaded := &snapshot{Table: t, fields: fields, deletes: newDeleteIndex()}
	var manifests []tablefiles.Manifest
	if current := t.CurrentSnapshot(); current != nil {
		if manifests, err = tablefiles.ReadSnapshot(ctx, t.files, current); err != nil {
			return nil, vfs.Failure(err)
		}
	}
	for _, m := range manifests {
		for _, entry := range m.Entries {
			if entry.DataFile().ContentType() == iceberg.EntryContentData {
				loaded.data = append(loaded.data, entry)
			} else {
				loaded.deletes.add(entry)
			}
		}
	}
	s.snapshot = loaded
	return loaded, nil
}

func (s *source) Scan(ctx context.Context, request scan.Request) (scan.Scan, error) {
	snapshot, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	deletions := &deletions{snapshot: snapshot, memory: snapshot.files.Budget.NewAccount(), keys: map[string]func() ([]*deletedKeys, error){}}
	var inputs []parquetscan.Input
	var firstSeq int64
	for _, entry := range snapshot.data {
		file := entry.DataFile()
		if firstSeq += file.Count(); snapshot.rulesOut(file, request.Filters) {
			continue
		}
		input, err := snapshot.input(file, snapshot.fields)
		if err != nil {
			return nil, err
		}
		input.FirstSeq, input.Deleted = firstSeq-file.Count(), deletions.of(ctx, entry)
		inputs = append(inputs, input)
	}
	opened, err := parquetscan.Scan(ctx, inputs, snapshot.fields, request)
	if err != nil {
		return nil, err
	}
	return accountedScan{opened, deletions.memory}, nil
}

func (s *snapshot) rulesOut(file iceberg.DataFile, filters []scan.Filter) bool {
	return slices.ContainsFunc(filters, func(filter scan.Filter) bool {
		field, stored := s.fields[filter.Column]
		return stored && !mayMatch(file, field.ID, field.Type, filter.Predicate)
	})
}

// input takes a column that a file lacks from its partition, as in a table that came from Hive.
func (s *snapshot) input(file iceberg.DataFile, fields map[uint32]parquetscan.Field) (input parquetscan.Input, err error) {
	if file.FileFormat() != iceberg.ParquetFile {
		return input, sqlerr.Unsupported("the %s file %s of an Iceberg table", file.FileFormat(), file.FilePath()).WithHint("Freshet reads Parquet")
	}
	store, path, err := s.files.resolve(file.FilePath())
	if err != nil {
		return input, err
	}
	input.File, input.Fills = s.files.Cache.File(path, file.FileSizeBytes(), store), map[uint32]*vector.Vector{}
	spec := s.PartitionSpecByID(int(file.SpecID()))
	if spec == nil {
		return input, sqlerr.New(sqlerr.Corrupt, "the Iceberg table %s lacks the partition spec of %s", s.label, file.FilePath())
	}
	for _, part := range spec.Fields() {
		value := file.Partition()[part.FieldID]
		if _, isIdentity := part.Transform.(iceberg.IdentityTransform); !isIdentity || value == nil {
			continue
		}
		for id, field := range fields {
			if field.ID != part.SourceID() {
				continue
			}
			if input.Fills[id], err = partitionValue(value, field.Type); err != nil {
				return input, err
			}
		}
	}
	return input, nil
}

type accountedScan struct {
	scan.Scan
	memory *memory.Account
}

func (s accountedScan) Close() {
	s.Scan.Close()
	s.memory.Close()
}
