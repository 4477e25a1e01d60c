package lakehouse

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/lakehouse/tablefiles"
	"freshet/proto/catalogpb"
)

// Stored is a table's folder in a lake that no server has open. The lake may have been moved.
type Stored struct {
	ID uint64
	// Folder is its name in the lake.
	Folder string
	// Damage is what has been found so far, among so many Files.
	Damage []error
	Files  int

	lake *Lake
	home folder
	// version is nil if the folder holds no table, or none that can be read.
	version *version
	// whole says, of each Parquet file that has been judged, whether it is.
	whole map[string]bool
}

// Inspect reads the current metadata of the owner's tables, and changes nothing.
func (o Options) Inspect(ctx context.Context) (tables []*Stored, err error) {
	l := &Lake{options: o, mark: markOf(o.Owner)}
	names, err := o.Store.List(ctx, o.Dir)
	if err != nil {
		return nil, vfs.Failure(err)
	}
	for _, name := range names {
		id, ours := l.tableOfFolder(name)
		if !ours {
			continue
		}
		t := &Stored{ID: id, Folder: name, lake: l, home: l.folder(name), whole: map[string]bool{}}
		if err := t.note(t.load(ctx)); err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

// note records damage, and returns any other failure.
func (t *Stored) note(err error) error {
	if !vfs.IsDamage(err) {
		return vfs.Failure(err)
	}
	t.Damage = append(t.Damage, err)
	return nil
}

func (t *Stored) load(ctx context.Context) error {
	v, err := loadVersion(ctx, t.home)
	if v == nil || err != nil {
		return err
	}
	if v.isMoved() {
		if v.manifests, err = tablefiles.ReadSnapshot(ctx, moved{v}, v.metadata.CurrentSnapshot()); err != nil {
			return err
		}
		if err := v.index(); err != nil {
			return err
		}
	}
	for i, file := range v.files {
		if v.files[i].DataFile = (moved{v}).file(file.DataFile); file.deletes != nil {
			v.files[i].deletes = moved{v}.file(file.deletes)
		}
	}
	t.version, t.Files = v, 2+len(v.manifests)
	return nil
}

// moved finds a version's files where its folder now is, whatever paths they were written under.
type moved struct{ *version }

func (m moved) locate(path string) string {
	return m.home.path + strings.TrimPrefix(path, m.metadata.Location())
}

func (m moved) ReadAll(ctx context.Context, path string) ([]byte, error) {
	return m.home.store.ReadAll(ctx, m.locate(path))
}

func (m moved) file(file iceberg.DataFile) iceberg.DataFile {
	return movedFile{file, m.locate(file.FilePath())}
}

type movedFile struct {
	iceberg.DataFile
	path string
}

func (f movedFile) FilePath() string { return f.path }

// Seq is the commit as of which the folder holds the table, or 0 if that cannot be read.
func (t *Stored) Seq() uint64 {
	if t.version == nil {
		return 0
	}
	return t.version.seq
}

// IsWhole reports whether ReadFiles has found a file, named as by File.Name, to be whole.
func (t *Stored) IsWhole(name string) bool { return t.whole[name] }

// ReadFiles decodes the Parquet files of the current snapshot, except those that are trusted.
func (t *Stored) ReadFiles(ctx context.Context, trusted func(name string) bool) error {
	if t.version == nil {
		return nil
	}
	judge := func(file iceberg.DataFile, read func() error) (err error) {
		name := t.lake.relative(file.FilePath())
		if !trusted(name) {
			err = read()
		}
		t.Files, t.whole[name] = t.Files+1, err == nil
		return t.note(err)
	}
	for _, file := range t.version.files {
		err := judge(file, func() error { return t.readRows(ctx, file) })
		if err == nil && file.deletes != nil {
			err = judge(file.deletes, func() error {
				_, err := t.lake.deletedPositions(ctx, file)
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Stored) readRows(ctx context.Context, file dataFile) error {
	def := t.version.def
	for _, column := range append(slices.Clip(def.Columns), def.Column(catalogpb.SeqColumn)) {
		values, err := t.lake.options.Rows().Column(ctx, t.lake.lakeFile(file), column)
		_, counted := file.ValueCounts()[fieldID(column.Id)]
		if err == nil && values == nil && (counted || column.Id == catalogpb.SeqColumn) {
			err = sqlerr.Damaged(file.FilePath(), file.FileSizeBytes(), "it has lost the column %q", column.Name)
		}
		for row := int64(0); err == nil && values != nil && row < file.Count(); {
			view, failure := values.View(row, file.Count())
			row, err = row+int64(view.Len), errors.Join(failure, context.Cause(ctx))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Discard removes the table's metadata, so that the next export writes it afresh and a later sweep
// removes its old files. First it gives a sink, named as by File.Name, the metadata and each Parquet
// file that is damaged, or that may hold the last copy of a row whose _seq is in a lost range.
func (t *Stored) Discard(ctx context.Context, aside vfs.Sink, isLost func(first, last uint64) bool) error {
	// Where the metadata cannot be read, any file may have any row.
	seqs := map[string]span{}
	if t.version != nil {
		for _, file := range t.version.files {
			if seqs[file.FilePath()], _ = spanOf(file, seqFieldID); file.deletes != nil {
				seqs[file.deletes.FilePath()] = seqs[file.FilePath()]
			}
		}
	}
	keeps := func(file string) bool {
		whole, judged := t.whole[t.lake.relative(file)]
		held, listed := seqs[file]
		return t.home.isMetadata(file) || judged && !whole ||
			listed && isLost(uint64(held.lo), uint64(held.hi)) || t.version == nil && isLost(1, math.MaxInt64)
	}
	for _, dir := range []string{t.home.metadataDir(), t.home.dataDir()} {
		err := t.eachFile(ctx, dir, keeps, func(file string, contents []byte) error { return aside.AddBytes(t.lake.relative(file), contents) })
		if err != nil {
			return vfs.Failure(err)
		}
	}
	return vfs.Failure(t.home.removeMetadata(ctx))
}

// eachFile reads those of the table's files in a folder that are wanted. Each was sorted or built
// in memory, and so fits there.
func (t *Stored) eachFile(ctx context.Context, dir string, wanted func(path string) bool, use func(path string, contents []byte) error) error {
	names, err := t.home.store.List(ctx, dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		file := dir + "/" + name
		if !isWrittenHere(name) || !wanted(file) {
			continue
		}
		contents, err := t.home.store.ReadAll(ctx, file)
		if err != nil {
			return err
		}
		if err := use(file, contents); err != nil {
			return err
		}
	}
	return nil
}
