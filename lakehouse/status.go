package lakehouse

import (
	"maps"
	"slices"
)

// Folders lists the ids of the tables that have a folder, if only one that a crash or a Drop left.
func (l *Lake) Folders() []uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.tables))
}

// HasFolder reports whether Folders lists a table.
func (l *Lake) HasFolder(id uint64) bool { return l.table(id) != nil }

// Tables lists the ids of the tables that the lake holds.
func (l *Lake) Tables() []uint64 {
	return slices.DeleteFunc(l.Folders(), func(id uint64) bool { return l.current(id) == nil })
}

// Exported returns the commit as of which the lake durably holds a table.
func (l *Lake) Exported(id uint64) (seq uint64, ok bool) {
	if v := l.current(id); v != nil {
		return v.seq, true
	}
	return 0, false
}

// Positions lists each commit at which a crash could leave a table.
func (l *Lake) Positions(id uint64) (seqs []uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.tables[id]; t != nil {
		for _, v := range []*version{t.current, t.doubtful} {
			if v != nil {
				seqs = append(seqs, v.seq)
			}
		}
	}
	return seqs
}

// Unlisted reports whether the outside catalog may lack a table's last commit. An Export mends that.
func (l *Lake) Unlisted(id uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.tables[id]
	return l.options.Catalog != nil && t != nil && t.listed != t.current
}

// File is a Parquet file of rows.
type File struct {
	// Name is relative to the lake's folder.
	Name string
	// Rows leaves out deleted rows, and Bytes includes the file that lists them.
	Rows, Bytes int64
}

// Files lists the data files of a table's current snapshot.
func (l *Lake) Files(id uint64) (files []File) {
	v := l.current(id)
	if v == nil {
		return nil
	}
	for _, f := range v.files {
		file := File{Name: l.relative(f.FilePath()), Rows: f.liveRows(), Bytes: f.FileSizeBytes()}
		if f.deletes != nil {
			file.Bytes += f.deletes.FileSizeBytes()
		}
		files = append(files, file)
	}
	return files
}
