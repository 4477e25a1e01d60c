package bind

import (
	"cmp"
	"slices"
	"time"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

// The defaults of a push query's timing.
const (
	defaultLateness = "24 hours"
	defaultIdle     = "5 seconds"
)

// longestWait keeps a sum of a window's size, its watermark and its lateness within a time.Duration.
const longestWait = 100 * 366 * 24 * time.Hour

// Emit reads the values of a push query's clause. names are the query's columns.
func (b *Binder) Emit(clause *parse.Emit, names []string) (*statement.Emit, statement.Timing, error) {
	for _, name := range []string{statement.OpName, statement.CursorName} {
		if slices.Contains(names, name) {
			b.fail(parse.NoLocation, sqlerr.New(sqlerr.DuplicateColumn, "a push query adds the column %q itself", name).WithHint("give the query's column another name"))
		}
	}
	emit := &statement.Emit{FromStart: clause.FromStart, Progress: clause.Progress, Limit: clause.Limit}
	emit.Stated = clause.FromStart || clause.FromNow || clause.Cursor != nil
	if cursor := clause.Cursor; cursor != nil {
		if emit.Cursor = (&statement.Cursor{Seq: cursor.Seq, Param: cursor.Param - 1}); cursor.Param > 0 {
			if used := b.params[cursor.Param-1]; used != b.given[cursor.Param-1] && used != types.Null && used != types.Int64 {
				b.failf(parse.NoLocation, sqlerr.DatatypeMismatch, "the cursor $%d is also used as %s", cursor.Param, used)
			}
			b.params[cursor.Param-1] = types.Int64
		}
	}
	if clause.For != "" {
		if emit.For = b.duration(clause.For); emit.For == 0 {
			b.failf(parse.NoLocation, sqlerr.InvalidParameterValue, "the interval after FOR must be longer than 0")
		}
	}
	timing := b.timing(clause)
	return emit, timing, b.err
}

func (b *Binder) timing(clause *parse.Emit) statement.Timing {
	timing := statement.Timing{
		HasWatermark: clause.Watermark != "", HasLateness: clause.Lateness != "",
		Watermark: b.duration(cmp.Or(clause.Watermark, "0")), Lateness: b.duration(cmp.Or(clause.Lateness, defaultLateness)),
	}
	if !clause.NeverIdle && (clause.Idle != "" || timing.Lateness > 0) {
		timing.Idle = new(b.duration(cmp.Or(clause.Idle, defaultIdle)))
	}
	if max(timing.Watermark, timing.Lateness) > longestWait {
		b.failf(parse.NoLocation, sqlerr.InvalidParameterValue, "WATERMARK and ALLOWEDLATENESS may be at most 100 years")
	}
	return timing
}

func (b *Binder) duration(text string) time.Duration {
	micros, err := Micros(text)
	b.ok(parse.NoLocation, err)
	return time.Duration(micros) * time.Microsecond
}
