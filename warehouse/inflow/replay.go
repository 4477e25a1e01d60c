package inflow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"freshet/internal/convert"
	"freshet/internal/keymap"
	"freshet/internal/message"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// replay plays a commit's changes in order against the stored rows that share their keys. What is
// left is what storage takes: the stored rows to delete, and then the rows to append.
type replay struct {
	*changes
	def *catalogpb.Table
	// check applies the table's constraints.
	check func(*vector.Batch) error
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

func (c *Commit) applyHeld(ctx context.Context, locked *tslsm.Snapshot) error {
	def, held := c.target.def, c.held
	if def.ReplaceOnConflict && held.onlyAdds(true) {
		return c.append(ctx, &held.Batch)
	}
	r := newReplay(held, def, c.target.screen.checkWhole)
	var stored scan.Source
	if !c.truncates {
		stored = locked.Source(def.Id)
	}
	others := slices.DeleteFunc(slices.Clone(def.Indexes), func(index *catalogpb.Index) bool { return !index.Unique || index == def.Key() })
	for _, index := range slices.Insert(others, 0, def.Key()) {
		if err := r.findHolders(ctx, index, stored); err != nil {
			return err
		}
	}
	applied := c.rows + held.count()
	for row := range held.Len {
		if err := r.play(row); err != nil {
			applied--
			c.rejectRow(held.originOf(row), int(held.given[row]), c.target.screen.fields, held.Cols, row, err)
			if held.outdates(held.ops[row]) {
				r.vacate(row)
			}
		}
	}
	c.tx.Delete(def.Id, slices.Collect(maps.Keys(r.deleted)))
	err := c.append(ctx, r.survivors())
	c.rows = applied
	return err
}

func newReplay(held *changes, def *catalogpb.Table, check func(*vector.Batch) error) *replay {
	r := &replay{changes: held, def: def, check: check, live: make([]bool, held.Len), earlier: make([]int32, held.Len), deleted: map[int64]bool{}, moved: nobody}
	r.values, r.from = make([]*vector.Vector, len(held.Cols)), make([][]uint32, len(held.Cols))
	for column, flags := range held.kept {
		if flags != nil {
			r.values[column], r.from[column] = held.Cols[column].Clone(), vector.Iota(nil, 0, held.Len)
		}
	}
	return r
}

var errNothingKept = sqlerr.New(sqlerr.NullNotAllowed, "it leaves a value unchanged, but the table has no row to take that value from")

// play applies one change, or returns why it cannot be.
func (r *replay) play(row int) error {
	op, replaced, moved := r.ops[row], r.holder(r.keys[0], row), r.moved
	if r.moved = nobody; op == message.Delete {
		r.moved = replaced.place
		r.vacate(row)
		return nil
	}
	donor := replaced.place
	if op == message.Rekey {
		// If its own Delete was rejected, the one before it is another row's.
		if row == 0 || r.given[row-1]+1 != r.given[row] {
			moved = nobody
		}
		// In a mirror, only a change that comes twice finds a row at its new key: the one that it has moved.
		if moved != nobody || !r.mirrors {
			donor = moved
		}
	}
	if r.keepsAny(row) {
		if err := r.complete(row, donor); err != nil {
			return err
		}
	}
	if !r.def.ReplaceOnConflict {
		for _, key := range r.keys {
			if other := r.holder(key, row).identity; other != 0 && (op == message.Insert || other != replaced.identity) {
				return r.errTaken(key, row)
			}
		}
		r.vacate(row)
	}
	r.live[row], r.earlier[row] = true, nobody
	for i, key := range r.keys {
		if id := key.ids[row]; id != keymap.Missing {
			if i == 0 {
				r.earlier[row] = key.of[id].last
			}
			key.of[id].last = int32(row)
		}
	}
	return nil
}

// vacate removes every row that has a change's key.
func (r *replay) vacate(row int) {
	key := r.keys[0]
	if key.ids[row] == keymap.Missing {
		return
	}
	h := &key.of[key.ids[row]]
	if h.stored != 0 {
		r.deleted[h.stored] = true
	}
	for other := h.last; other != nobody; other = r.earlier[other] {
		r.live[other] = false
	}
	h.stored, h.last = 0, nobody
}

// complete gives a change the values that it keeps, and then judges it as the others were when they came.
func (r *replay) complete(row int, donor int32) error {
	if donor == nobody {
		return errNothingKept
	}
	r.inherit(row, donor)
	whole := &vector.Batch{Len: 1, Cols: make([]*vector.Vector, len(r.Cols))}
	for column := range whole.Cols {
		whole.Cols[column] = r.value(column, row)
	}
	for _, key := range r.keys {
		if key.inherits {
			var values []*vector.Vector
			for _, column := range key.columns {
				values = append(values, whole.Cols[column])
			}
			key.ids[row] = key.number(values, 1)[0]
		}
	}
	return r.check(whole)
}

// value is a view of one of a change's values, given or kept.
func (r *replay) value(column, row int) *vector.Vector {
	values := r.Cols[column]
	if r.values[column] != nil {
		values, row = r.values[column], int(r.from[column][row])
	}
	return new(values.Slice(row, row+1))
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
	for _, column := range key.columns {
		values = append(values, fmt.Sprintf("%s = %.100s", r.def.Columns[column].Name, convert.AppendText(nil, r.value(column, row), 0, nil)))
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
	rows, places := r.Picked(live), make([]uint32, len(live))
	for column, values := range r.values {
		if values != nil {
			vector.Gather(places, r.from[column], live)
			rows.Cols[column].Reset(values.Type)
			rows.Cols[column].AppendRows(values, places)
		}
	}
	return rows
}
