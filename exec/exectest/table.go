package exectest

import (
	"math/rand/v2"
	"slices"
	"sync"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/proto/catalogpb"
)

// Table is a table in memory that remembers every commit. Its column ids are their positions
// plus one.
type Table struct {
	Def *catalogpb.Table
	// Summarizer, if set, makes scans answer for some rows with nodes when they may.
	Summarizer scan.Summarizer
	// BatchRows, unless 0, is the size of the batches that scans return, in place of a random one.
	BatchRows int

	seq    uint64
	rows   []storedRow
	series map[string]uint32
	// tags has a row of each series.
	tags []Row

	mu       sync.Mutex
	requests []scan.Request
	returned int
}

type storedRow struct {
	// values ends with _seq.
	values           Row
	series           uint32
	added, deletedAt uint64
	// expired rows are gone without having been deleted.
	expired bool
}

func (r storedRow) presentAt(seq uint64) bool {
	return r.added <= seq && (r.deletedAt == 0 || r.deletedAt > seq)
}

// NewTable returns an empty table with the time layout, given the positions of its time column
// and series columns.
func NewTable(name string, fields []types.Field, time int, series ...int) *Table {
	def := &catalogpb.Table{Id: 1, Schema: "public", Name: name, TimeColumn: uint32(time + 1)}
	for i, field := range fields {
		def.Columns = append(def.Columns, &catalogpb.Column{Id: uint32(i + 1), Name: field.Name, Type: catalogpb.TypeOf(field.Type)})
	}
	for _, position := range series {
		def.SeriesColumns = append(def.SeriesColumns, uint32(position+1))
	}
	return &Table{Def: def, series: map[string]uint32{}}
}

// Append commits rows.
func (t *Table) Append(rows ...Row) {
	for _, row := range rows {
		var tags Row
		for _, id := range t.Def.SeriesColumns {
			tags = append(tags, row[id-1])
		}
		series, known := t.series[Key(tags...)]
		if !known {
			series = uint32(len(t.tags))
			t.series[Key(tags...)], t.tags = series, append(t.tags, row)
		}
		t.seq++
		t.rows = append(t.rows, storedRow{values: append(slices.Clone(row), int64(t.seq)), series: series, added: t.seq})
	}
}

// Delete commits the removal of the rows that match. Each ends with its _seq.
func (t *Table) Delete(matches func(Row) bool) {
	t.seq++
	for i, row := range t.rows {
		if row.deletedAt == 0 && matches(row.values) {
			t.rows[i].deletedAt = t.seq
		}
	}
}

// Cut commits a truncation or an expiry of the rows whose time is below before.
func (t *Table) Cut(before int64, expiry bool) scan.Cut {
	t.seq++
	cut := scan.Cut{Before: before, Seq: t.seq, Expiry: expiry}
	for i, row := range t.rows {
		if row.deletedAt == 0 && cut.Covers(t.time(row), row.added) {
			t.rows[i].deletedAt, t.rows[i].expired = t.seq, expiry
		}
	}
	return cut
}

func (t *Table) time(row storedRow) int64 {
	if time, ok := row.value(t.Def.TimeColumn).(int64); ok {
		return time
	}
	return scan.NullTime
}

// Seq names the last commit.
func (t *Table) Seq() uint64 { return t.seq }

// Rows returns the rows now present, in write order, each ending with its _seq.
func (t *Table) Rows() (rows []Row) {
	for _, row := range t.rows {
		if row.deletedAt == 0 {
			rows = append(rows, row.values)
		}
	}
	return rows
}

// Source returns the table as of its last commit. Its scans use all the freedom that the
// contract gives them, at random.
func (t *Table) Source(rng *rand.Rand) scan.Source {
	return &source{table: t, seq: t.seq, rows: slices.Clone(t.rows), tags: t.tags, seed: rng.Uint64()}
}

// TakeWork returns the requests made, and the rows and nodes returned, since it was last called.
func (t *Table) TakeWork() (requests []scan.Request, returned int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	requests, returned, t.requests, t.returned = t.requests, t.returned, nil, 0
	return requests, returned
}
