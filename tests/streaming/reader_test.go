package streaming_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing/synctest"
	"time"

	"freshet/internal/convert"
	"freshet/internal/vector"
	"freshet/warehouse"
)

func cellsOf(batch *vector.Batch) [][]string {
	rows := make([][]string, batch.Len)
	for row := range rows {
		for _, column := range batch.Cols {
			cell := "NULL"
			if !column.IsNull(row) {
				cell = string(convert.AppendText(nil, column, row, time.UTC))
			}
			rows[row] = append(rows[row], cell)
		}
	}
	return rows
}

// execute returns a statement's rows, sorted.
func execute(session *warehouse.Session, sql string) ([]string, error) {
	var rows []string
	result, err := session.ExecuteScript(context.Background(), sql)
	if err == nil {
		defer result.Close()
		err = result.Stream(context.Background(), func(batch *vector.Batch) error {
			for _, cells := range cellsOf(batch) {
				rows = append(rows, strings.Join(cells, " | "))
			}
			return nil
		})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", sql, err)
	}
	slices.Sort(rows)
	return rows, nil
}

type change struct {
	op, key, row string
	// cursor is set on the last change of a step.
	cursor *uint64
}

// reader is a subscriber that takes changes only when it is told to, so that commits merge while it waits.
type reader struct {
	sql     string
	changes chan change
	// err is set before changes is closed.
	err    error
	cancel context.CancelFunc

	// held is what the whole steps add up to, and cursor is where the last of them ended.
	held    []change
	cursor  *uint64
	pending []change
}

func (r *reader) start(session *warehouse.Session, from string) error {
	ctx, cancel := context.WithCancel(context.Background())
	sql := r.sql + " EMIT CHANGES FROM " + from
	result, err := session.ExecuteScript(ctx, sql)
	if err != nil {
		cancel()
		return fmt.Errorf("%s: %w", sql, err)
	}
	changes := make(chan change)
	r.changes, r.cancel, r.pending = changes, cancel, nil
	go func() {
		defer close(changes)
		r.err = result.Stream(ctx, func(batch *vector.Batch) error {
			for _, cells := range cellsOf(batch) {
				select {
				case changes <- changeOf(result, cells):
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
	}()
	return nil
}

func changeOf(result *warehouse.Result, cells []string) change {
	width := len(cells) - 2
	c := change{op: cells[width], row: strings.Join(cells[:width], " | ")}
	for i, field := range result.Fields {
		if field.Key {
			c.key += cells[i] + " | "
		}
	}
	if cursor, err := strconv.ParseUint(cells[width+1], 10, 64); err == nil {
		c.cursor = &cursor
	}
	return c
}

func (r *reader) stop() {
	if r.cancel != nil {
		r.cancel()
		for range r.changes { //nolint:revive // The sender closes it when it has ended.
		}
	}
}

// drain takes all that there is for now, and calls stepped at the end of each step.
func (r *reader) drain(stepped func() error) error {
	for {
		synctest.Wait()
		select {
		case c, open := <-r.changes:
			if !open {
				return fmt.Errorf("the subscription ended: %w", r.err)
			}
			if r.pending = append(r.pending, c); c.cursor == nil {
				continue
			}
			if err := r.endStep(c.cursor); err != nil {
				return err
			}
			if err := stepped(); err != nil {
				return err
			}
		default:
			return nil
		}
	}
}

func (r *reader) endStep(cursor *uint64) error {
	if r.cursor != nil && *cursor < *r.cursor {
		return fmt.Errorf("the cursor fell from %d to %d", *r.cursor, *cursor)
	}
	for _, c := range r.pending {
		// Every row of an unkeyed result has the empty key, and so has the one row of a global aggregate.
		byKey := c.op == "upsert" || c.key != "" || len(r.held) > 0 && r.held[0].op == "upsert"
		at := slices.IndexFunc(r.held, func(old change) bool { return old.key == c.key && (byKey || old.row == c.row) })
		switch {
		case c.op == "insert" && byKey:
			return fmt.Errorf("a keyed result sent an insert of %s", c.row)
		case c.op == "delete" && at < 0 && !byKey:
			return fmt.Errorf("a delete of %s, which was never sent", c.row)
		case c.op != "insert" && at >= 0:
			r.held = slices.Delete(r.held, at, at+1)
		}
		if c.op != "delete" {
			r.held = append(r.held, c)
		}
	}
	r.cursor, r.pending = cursor, nil
	return nil
}

func (r *reader) rows() []string {
	var rows []string
	for _, c := range r.held {
		rows = append(rows, c.row)
	}
	slices.Sort(rows)
	return rows
}
