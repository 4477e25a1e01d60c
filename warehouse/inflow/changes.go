package inflow

import (
	"slices"

	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// changes is the rows that a commit holds for a table with a key, in order. One with a fault is
// left out, or stands as the Delete of a row that it outdates.
type changes struct {
	screened
	// given has each row's number in the Write that brought it, and writes has those by their first row.
	given  []uint32
	writes []write
	// mirrors is as in message.Rows, and outdated counts the Deletes that stand for rejects.
	mirrors  bool
	outdated int
}

type write struct {
	first  int
	origin Origin
}

func newChanges(fields []types.Field) *changes {
	c := new(changes)
	c.kept = make(message.Flags, len(fields))
	c.Batch = *vector.NewBatchOf(fields)
	return c
}

// outdates reports whether a change that is rejected takes its key's row with it.
func (c *changes) outdates(op message.Op) bool {
	return c.mirrors && (op == message.Upsert || op == message.Rekey)
}

// count is the changes that have not been rejected.
func (c *changes) count() int64 { return int64(c.Len - c.outdated) }

func (c *changes) add(rows *screened, origin Origin) {
	taken, faults := make([]uint32, 0, rows.Len), rows.faults
	for row := range rows.Len {
		op := rows.op(row)
		if len(faults) > 0 && faults[0].Row == row {
			if faults = faults[1:]; !c.outdates(op) {
				continue
			}
			op, c.outdated = message.Delete, c.outdated+1
		}
		taken, c.ops = append(taken, uint32(row)), append(c.ops, op)
	}
	c.writes, c.given = append(c.writes, write{c.Len, origin}), append(c.given, taken...)
	for i, column := range c.Cols {
		column.AppendRows(rows.Cols[i], taken)
		flags := rows.kept.Of(i)
		if flags == nil && c.kept[i] == nil {
			continue
		}
		c.kept[i] = append(c.kept[i], make([]bool, c.Len-len(c.kept[i]))...)
		for _, row := range taken {
			c.kept[i] = append(c.kept[i], isSet(flags, int(row)))
		}
	}
	c.Len += len(taken)
}

func (c *changes) originOf(row int) Origin {
	after, _ := slices.BinarySearchFunc(c.writes, row+1, func(w write, first int) int { return w.first - first })
	return c.writes[after-1].origin
}

// bytesPerChange is what a row takes besides its values, at the height of its commit.
const bytesPerChange = 64

func (c *changes) footprint() int64 {
	return bytesPerChange*int64(c.Len) + vector.Footprint(c.Cols)
}

// onlyAdds reports whether the rows can be appended with no look at the stored ones, but for a
// check of their keys. replaces says that the table keeps the last write of a key.
func (r *screened) onlyAdds(replaces bool) bool {
	return !slices.ContainsFunc(r.kept, func(flags []bool) bool { return flags != nil }) &&
		!slices.ContainsFunc(r.ops, func(op message.Op) bool { return op != message.Insert && (op != message.Upsert || !replaces) })
}
