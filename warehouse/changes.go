package warehouse

import (
	"freshet/exec"
	"freshet/internal/vector"
	"freshet/planner/statement"
)

// progressOp is the _op of a row that carries only a cursor.
const progressOp = "progress"

// changeSender adds _op and _cursor to a feed's changes. It holds the newest rows back until
// their step ends, since only then is it known which row is the last and gets the cursor.
type changeSender struct {
	emit        emitFunc
	held        vector.Batch
	ops, cursor *vector.Vector
	// sent counts the changes, progress aside.
	sent int64
}

func newChangeSender(query *statement.Query, emit emitFunc) *changeSender {
	c := &changeSender{emit: emit}
	for _, field := range fieldsOf(query) {
		c.held.Cols = append(c.held.Cols, vector.New(field.Type))
	}
	c.ops, c.cursor = c.held.Cols[len(query.Fields)], c.held.Cols[len(query.Fields)+1]
	return c
}

func (c *changeSender) add(changes exec.Changes) error {
	if c.held.Len >= vector.BatchRows {
		if err := c.flush(); err != nil {
			return err
		}
	}
	for i, column := range changes.Rows.Cols {
		c.held.Cols[i].AppendRange(column, 0, changes.Rows.Len)
	}
	c.sent += int64(changes.Rows.Len)
	c.label(changes.Op.String(), changes.Rows.Len)
	return nil
}

func (c *changeSender) label(op string, rows int) {
	text := []byte(op)
	for range rows {
		c.ops.AppendBytes(text)
	}
	c.held.Len += rows
}

// endStep sends what is held, then a progress row if asked.
func (c *changeSender) endStep(cursor uint64, progress bool) error {
	if c.held.Len > 0 {
		c.cursor.AppendNulls(c.held.Len - 1)
		vector.Append(c.cursor, int64(cursor))
	}
	if progress {
		for _, column := range c.held.Cols[:len(c.held.Cols)-2] {
			column.AppendNulls(1)
		}
		c.label(progressOp, 1)
		vector.Append(c.cursor, int64(cursor))
	}
	return c.flush()
}

func (c *changeSender) flush() error {
	if c.held.Len == 0 {
		return nil
	}
	if rest := c.held.Len - c.cursor.Len; rest > 0 {
		c.cursor.AppendNulls(rest)
	}
	err := c.emit(&c.held)
	c.held.Len = 0
	for _, column := range c.held.Cols {
		column.Reset(column.Type)
	}
	return err
}
