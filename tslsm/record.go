package tslsm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/storepb"
	"freshet/tslsm/encoding"
	"freshet/tslsm/part"
	"freshet/tslsm/tombstone"
)

// packer turns columns into records. What it returns is valid until it is recycled.
type packer struct {
	encoder        encoding.Encoder
	blocks, record []byte
}

var packers = sync.Pool{New: func() any { return new(packer) }}

func (p *packer) recycle() {
	p.blocks = p.blocks[:0]
	packers.Put(p)
}

// pack returns rows [lo, hi) of some columns, or nil for none.
func (p *packer) pack(lo, hi int, cols ...*vector.Vector) *storepb.Columns {
	if lo == hi {
		return nil
	}
	packed := &storepb.Columns{Rows: uint32(hi - lo), Blocks: make([][]byte, len(cols))}
	for i, col := range cols {
		values := col.Slice(lo, hi)
		if room := vector.FlatBytes(cols[i:i+1], lo, hi); room > cap(p.blocks)-len(p.blocks) {
			// The blocks so far stay where they are, where growing would copy them. A record of this size will fit next time.
			p.blocks = make([]byte, 0, max(len(p.blocks)+room, cap(p.blocks)+cap(p.blocks)/4))
		}
		start := len(p.blocks)
		p.blocks = p.encoder.AppendQuick(p.blocks, &values)
		packed.Blocks[i] = p.blocks[start:]
	}
	return packed
}

// packAll is pack for any number of rows.
func (p *packer) packAll(lo, hi int, cols ...*vector.Vector) (batches []*storepb.Columns) {
	for ; lo < hi; lo += defaultChunkRows {
		batches = append(batches, p.pack(lo, min(hi, lo+defaultChunkRows), cols...))
	}
	return batches
}

// maxPackedRows is more than a batch ever has. A few bytes can stand for any number of rows.
const maxPackedRows = 1 << 24

// unpack appends packed rows to columns of the right types.
func unpack(cols []*vector.Vector, batches ...*storepb.Columns) error {
	var decoder encoding.Decoder
	for _, packed := range batches {
		if len(packed.Blocks) != len(cols) {
			return fmt.Errorf("%d columns stand where %d belong", len(packed.Blocks), len(cols))
		}
		if packed.Rows == 0 || packed.Rows > maxPackedRows {
			return fmt.Errorf("a batch is said to have %d rows", packed.Rows)
		}
		for i, col := range cols {
			if err := decoder.Decode(col, packed.Blocks[i], int(packed.Rows)); err != nil {
				return err
			}
		}
	}
	return nil
}

// unpackSeqs returns packed columns of _seq values.
func unpackSeqs(columns int, batches []*storepb.Columns) ([][]uint64, error) {
	cols, seqs := make([]*vector.Vector, columns), make([][]uint64, columns)
	for i := range cols {
		cols[i] = vector.New(types.Int64)
	}
	err := unpack(cols, batches...)
	for i, col := range cols {
		seqs[i] = vector.Values[uint64](col)
	}
	return seqs, err
}

// record returns the change as the log has it, all but its new series.
func (c *change) record(p *packer) *storepb.Change {
	tombstone.SortSeqs(c.deleted)
	c.deleted = slices.Compact(c.deleted)
	record := &storepb.Change{
		Table: c.table.id, Drop: c.drop, Definition: c.def, Cuts: cutRecords(c.cuts), LoadedRows: c.loadedRows,
		Deleted: p.packAll(0, len(c.deleted), vector.Of(types.Int64, c.deleted...)), Producers: c.producers, Positions: c.positions,
		Times: c.times, ErasesSeries: c.erased != nil, Overwrites: c.overwrites,
	}
	for _, batch := range c.batches {
		record.Batches = append(record.Batches, p.pack(0, batch.Len(), batch.Cols[part.SeriesAt:]...))
	}
	for _, f := range c.files {
		record.Files = append(record.Files, f.record())
	}
	return record
}

// newSeries packs the series that the log lacks, with the table's writer held. Ids are given
// before commits are ordered, so some may be another transaction's.
func (c *change) newSeries(p *packer) []*storepb.Columns {
	if c.erased != nil {
		return p.packAll(0, c.erased[0].Len, c.erased...)
	}
	if c.stagedRows == 0 {
		return nil
	}
	tags := c.table.series.Tags()
	c.series = tags.Len
	return p.packAll(c.table.loggedSeries, tags.Len, tags.Cols...)
}

// decodeCommit returns a log record's commit, and the first number that it takes.
func decodeCommit(record []byte) (first uint64, commit *storepb.Commit, err error) {
	commit = new(storepb.Commit)
	if len(record) < 8 || proto.Unmarshal(record[8:], commit) != nil {
		return 0, nil, errors.New("it is no commit")
	}
	return binary.LittleEndian.Uint64(record), commit, nil
}

// loggedRows is the rows that a change adds.
func loggedRows(record *storepb.Change) uint64 {
	rows := record.LoadedRows
	for _, batch := range record.Batches {
		rows += uint64(batch.Rows)
	}
	return rows
}

// changeOf is the inverse of record, for a change whose numbers start at first. It registers the new
// series and opens the files.
func (t *table) changeOf(record *storepb.Change, first uint64) (c *change, err error) {
	c = &change{table: t, base: t.layout, drop: record.Drop, def: record.Definition, cuts: cutsOf(record.Cuts), overwrites: record.Overwrites}
	c.loadedRows, c.producers, c.positions, c.times = record.LoadedRows, record.Producers, record.Positions, record.Times
	if record.ErasesSeries {
		t.series.Clear()
		c.erased = t.series.Tags().Cols
	}
	if err := t.addSeries(record.Series); err != nil {
		return nil, err
	}
	c.series = t.series.Tags().Len
	deleted, err := unpackSeqs(1, record.Deleted)
	if err != nil {
		return nil, err
	}
	c.deleted = deleted[0]
	for _, packed := range record.Batches {
		batch := c.newBatch()
		if err := unpack(batch.Cols[part.SeriesAt:], packed); err != nil {
			return nil, err
		}
		c.batches = append(c.batches, batch)
	}
	if err := c.checkLogged(record, first); err != nil {
		return nil, err
	}
	for _, named := range record.Files {
		f, err := t.store.disk.openFile(named)
		if err != nil {
			releaseFiles(c.files)
			return nil, err
		}
		c.files = append(c.files, f)
	}
	c.logged = true
	return c, nil
}

// checkLogged vouches for what apply takes on trust, in a change that has been read from the log.
func (c *change) checkLogged(record *storepb.Change, first uint64) error {
	l := c.base
	if c.def != nil && len(record.Files) > 0 {
		l = layoutOf(c.def)
	}
	namesNoSeries := func(batch part.Rows) bool {
		return int(slices.Max(batch.Series())) >= c.series || batch.Cols[part.SeriesAt].MayHaveNulls() || batch.Cols[part.TimeAt].MayHaveNulls()
	}
	switch {
	case c.loadedRows >= provisionalSeq-first:
		return errors.New("it adds more rows than can be numbered")
	case slices.ContainsFunc(c.deleted, func(seq uint64) bool { return seq >= first }):
		return errors.New("it deletes a row that is not yet written")
	case c.series < c.table.loggedSeries, slices.ContainsFunc(c.batches, namesNoSeries):
		return errors.New("it leaves a row with no series or no time")
	case slices.ContainsFunc(record.Files, func(f *storepb.File) bool { return l.shape(f.Tree) == nil }):
		return errors.New("it has a file of an index that does not exist")
	}
	return nil
}

// addSeries gives stored tags the next ids, which are those they had.
func (t *table) addSeries(batches []*storepb.Columns) error {
	cols := make([]*vector.Vector, len(t.layout.def.SeriesColumns))
	for i := range cols {
		cols[i] = new(vector.Vector)
	}
	var ids []uint32
	for _, packed := range batches {
		for i, id := range t.layout.def.SeriesColumns {
			cols[i].Reset(t.layout.def.Column(id).ValueType())
		}
		err := unpack(cols, packed)
		want := t.series.Tags().Len + int(packed.Rows)
		if err == nil {
			ids, err = t.series.Assign(cols, int(packed.Rows), true, ids)
		}
		if err != nil {
			return err
		}
		if t.series.Tags().Len != want {
			return fmt.Errorf("a series of table %q is stored twice", t.layout.def.Name)
		}
	}
	return nil
}

func cutRecords(cuts []scan.Cut) (records []*storepb.Cut) {
	for _, cut := range cuts {
		records = append(records, &storepb.Cut{Before: cut.Before, Seq: cut.Seq, Expiry: cut.Expiry})
	}
	return records
}

func cutsOf(records []*storepb.Cut) (cuts []scan.Cut) {
	for _, record := range records {
		cuts = append(cuts, scan.Cut{Before: record.Before, Seq: record.Seq, Expiry: record.Expiry})
	}
	return cuts
}
