package inflow

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"freshet/internal/compare"
	"freshet/internal/convert"
	"freshet/internal/keymap"
	"freshet/internal/message"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// replay plays a commit's changes in order against the stored rows that share their keys. What is
// left is what storage takes: the stored rows to delete, and then the rows to append.
type replay struct {
	*changes
	def *catalogpb.Table
	// keys has each unique index, the table's key first.
	keys []*holders
	// live flags the changes whose rows are to be appended. earlier links each to the live one of its
	// key before it, of which only a table that replaces rows by itself has any.
	live    []bool
	earlier []int32
	deleted map[int64]bool
	// values has, for each column with kept values, the changes' own and then the stored rows'.
	// from has the place there of each change's value.
	values []*vector.Vector
	from   [][]uint32
	// moved is the row that the change just before took from its key, if that was a Delete.
	moved int32
}

// holders knows, by the id of each value of one key, which rows have it.
type holders struct {
	*catalogpb.Index
	// ids has each change's id, or keymap.Missing if its key has a NULL and so equals no other.
	ids []uint32
	// stored is the _seq of a stored row, or 0, and storedAt its place in replay.values. last is the newest change.
	stored         []int64
	storedAt, last []int32
}

const nobody = -1

func (c *Commit) applyHeld(ctx context.Context, locked *tslsm.Snapshot) error {
	def, held := c.target.def, c.held
	if def.ReplaceOnConflict && held.onlyAdds(true) {
		return c.append(ctx, &held.Batch)
	}
	r := newReplay(held, def)
	var stored scan.Source
	if !c.truncates {
		stored = locked.Source(def.Id)
	}
	for _, index := range def.Indexes {
		if index.Unique {
			if err := r.findHolders(ctx, index, stored); err != nil {
				return err
			}
		}
	}
	applied := c.rows
	for row := range held.Len {
		if err := r.play(row); err != nil {
			c.rejectRow(held.originOf(row), int(held.given[row]), c.target.screen.fields, held.Cols, row, err)
		} else {
			applied++
		}
	}
	rows := r.survivors()
	if slices.ContainsFunc(r.values, func(column *vector.Vector) bool { return column != nil }) {
		if err := c.target.screen.checkWhole(rows); err != nil {
			return err
		}
	}
	seqs := make([]int64, 0, len(r.deleted))
	for seq := range r.deleted {
		seqs = append(seqs, seq)
	}
	c.tx.Delete(def.Id, seqs)
	err := c.append(ctx, rows)
	c.rows = applied
	return err
}

func newReplay(held *changes, def *catalogpb.Table) *replay {
	r := &replay{changes: held, def: def, live: make([]bool, held.Len), earlier: make([]int32, held.Len), deleted: map[int64]bool{}, moved: nobody}
	r.values, r.from = make([]*vector.Vector, len(held.Cols)), make([][]uint32, len(held.Cols))
	for column, flags := range held.kept {
		if flags != nil {
			r.values[column], r.from[column] = held.Cols[column].Clone(), vector.Iota(nil, 0, held.Len)
		}
	}
	return r
}

// findHolders numbers the values of a key, and reads the rows that have them, unless stored is nil.
func (r *replay) findHolders(ctx context.Context, index *catalogpb.Index, stored scan.Source) error {
	key := &holders{Index: index, ids: slices.Repeat([]uint32{keymap.Missing}, r.Len)}
	isTableKey := index == r.def.Key()
	if r.keys = append(r.keys, key); isTableKey {
		r.keys[0], r.keys[len(r.keys)-1] = key, r.keys[0]
	}
	var columns []*vector.Vector
	var keyTypes []types.Type
	complete := vector.Iota(nil, 0, r.Len)
	for _, id := range index.Columns {
		column := r.Cols[r.def.Position(id)]
		columns, keyTypes = append(columns, column), append(keyTypes, column.Type)
		complete = compare.Predicate{Op: compare.IsNotNull}.Select(column, complete, complete)
	}
	if len(complete) == 0 {
		return nil
	}
	numbered := keymap.New(keyTypes)
	for i, id := range numbered.Insert(columns, r.Len, complete, nil) {
		key.ids[complete[i]] = id
	}
	key.stored, key.storedAt, key.last = make([]int64, numbered.Len()), make([]int32, numbered.Len()), slices.Repeat([]int32{nobody}, numbered.Len())
	if stored == nil {
		return nil
	}
	request := scan.Request{Index: index.Id, Columns: append(slices.Clone(index.Columns), catalogpb.SeqColumn)}
	for i, values := range numbered.Keys() {
		request.Filters = append(request.Filters, scan.Filter{Column: index.Columns[i], Predicate: compare.OneOf(values)})
	}
	for column, values := range r.values {
		if id := r.def.Columns[column].Id; values != nil && isTableKey && !slices.Contains(request.Columns, id) {
			request.Columns = append(request.Columns, id)
		}
	}
	return r.readHolders(ctx, key, numbered, stored, request)
}

// readHolders takes a request whose columns are the key's, then _seq, then any with kept values.
func (r *replay) readHolders(ctx context.Context, key *holders, numbered *keymap.Map, stored scan.Source, request scan.Request) error {
	rows, err := stored.Scan(ctx, request)
	if err != nil {
		return err
	}
	defer rows.Close()
	next := int32(r.Len)
	return scan.Each(rows, func(batch *scan.Batch) error {
		seqs := vector.Values[int64](batch.Cols[len(key.Columns)].Flat(new(vector.Vector)))
		var found []uint32
		for row, id := range numbered.Find(batch.Cols[:len(key.Columns)], batch.Len, nil, nil) {
			if id != keymap.Missing {
				key.stored[id], key.storedAt[id], found = seqs[row], next, append(found, uint32(row))
				next++
			}
		}
		for column, values := range r.values {
			if values != nil && key.Index == r.def.Key() {
				values.AppendRows(batch.Cols[slices.Index(request.Columns, r.def.Columns[column].Id)], found)
			}
		}
		return nil
	})
}

// holder returns the place in r.values of the row that now has a change's value of a key, or nobody.
func (r *replay) holder(key *holders, row int) int32 {
	switch id := key.ids[row]; {
	case id == keymap.Missing:
	case key.last[id] != nobody && r.live[key.last[id]]:
		return key.last[id]
	case key.stored[id] != 0 && !r.deleted[key.stored[id]]:
		return key.storedAt[id]
	}
	return nobody
}

var errNothingKept = sqlerr.New(sqlerr.NullNotAllowed, "it leaves a value unchanged, but the table has no row to take that value from")

// play applies one change, or returns why it cannot be.
func (r *replay) play(row int) error {
	op, present, moved := r.ops[row], r.holder(r.keys[0], row), r.moved
	if r.moved = nobody; op == message.Delete {
		r.moved = present
		r.vacate(row)
		return nil
	}
	for _, key := range r.keys {
		if op == message.Insert && !r.def.ReplaceOnConflict && r.holder(key, row) != nobody {
			return r.errTaken(key, row)
		}
	}
	if op == message.Rekey {
		// If its own Delete was rejected, the one before it is another row's.
		if present = moved; row == 0 || r.given[row-1]+1 != r.given[row] {
			present = nobody
		}
	}
	if r.keepsAny(row) {
		if present == nobody {
			return errNothingKept
		}
		r.inherit(row, present)
	}
	if !r.def.ReplaceOnConflict {
		r.vacate(row)
	}
	r.live[row], r.earlier[row] = true, nobody
	for i, key := range r.keys {
		if id := key.ids[row]; id != keymap.Missing {
			if i == 0 {
				r.earlier[row] = key.last[id]
			}
			key.last[id] = int32(row)
		}
	}
	return nil
}

// vacate removes every row that has a change's key.
func (r *replay) vacate(row int) {
	key := r.keys[0]
	id := key.ids[row]
	if id == keymap.Missing {
		return
	}
	if key.stored[id] != 0 {
		r.deleted[key.stored[id]] = true
	}
	for other := key.last[id]; other != nobody; other = r.earlier[other] {
		r.live[other] = false
	}
	key.stored[id], key.last[id] = 0, nobody
}

func (r *replay) inherit(row int, donor int32) {
	for column, from := range r.from {
		switch {
		case !isSet(r.kept[column], row):
		case int(donor) < r.Len:
			from[row] = from[donor]
		default:
			from[row] = uint32(donor)
		}
	}
}

func (r *replay) errTaken(key *holders, row int) error {
	var values []string
	for _, id := range key.Columns {
		values = append(values, fmt.Sprintf("%s = %.100s", r.def.Column(id).Name, convert.AppendText(nil, r.Cols[r.def.Position(id)], row, nil)))
	}
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q: %s", key.Name, strings.Join(values, ", "))
}

func (r *replay) survivors() *vector.Batch {
	var live []uint32
	for row, lives := range r.live {
		if lives {
			live = append(live, uint32(row))
		}
	}
	rows, places := gather(&r.Batch, live), make([]uint32, len(live))
	for column, values := range r.values {
		if values != nil {
			vector.Gather(places, r.from[column], live)
			rows.Cols[column].Reset(values.Type)
			rows.Cols[column].AppendRows(values, places)
		}
	}
	return rows
}
