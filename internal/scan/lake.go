package scan

import (
	"context"

	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Lake reads the files that hold evicted rows. It is safe for concurrent use.
type Lake interface {
	// Column returns nil for a column that was added after the file was written. Its reads end
	// when ctx does.
	Column(ctx context.Context, file LakeFile, column *catalogpb.Column) (LakeColumn, error)
}

// LakeFile names rows that never change. Each series' rows are ordered by time and then _seq.
type LakeFile struct {
	// Name is relative to the lake, which may so be moved.
	Name string
	Size int64
}

// LakeColumn is one goroutine's cursor on a column of a LakeFile.
type LakeColumn interface {
	// View returns one or more of the rows [lo, hi), from lo on, valid until the next call. They are
	// flat or a dictionary.
	View(lo, hi int64) (vector.Vector, error)
}

// Export is a table as the lake holds it: exactly the rows that it had at commit Seq.
type Export struct {
	Seq   uint64
	Files []ExportedFile
}

// ExportedFile is one file of an Export. Its figures count deleted rows too.
type ExportedFile struct {
	LakeFile
	Rows           int64
	MinSeq, MaxSeq uint64
	// Deleted lists, ascending, the positions of the rows that the table no longer had.
	Deleted func(context.Context) ([]int64, error)
}
