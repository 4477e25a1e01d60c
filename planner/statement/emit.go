package statement

import (
	"time"

	"freshet/proto/catalogpb"
)

// The columns that follow a push query's own.
const (
	OpName     = "_op"
	CursorName = "_cursor"
)

// Emit is an EMIT CHANGES clause, with its defaults applied.
type Emit struct {
	// FromStart sends the present result before the changes.
	FromStart bool
	// Stated says that the clause has a FROM, so that FromStart is no default.
	Stated bool
	// Cursor, unless nil, is where the changes start. The query filters and projects one table.
	Cursor   *Cursor
	Progress bool
	// For is how long the subscription lasts; 0 is for ever.
	For time.Duration
	// Limit ends it with the step that reaches this many rows; 0 is no limit.
	Limit int64
	// KeyColumns lists the fields that have Key set. It is empty for a result with no visible
	// key, and for an aggregate with no GROUP BY.
	KeyColumns []int
	// Bodies lists the views and functions that the query uses, as they were defined.
	Bodies []*catalogpb.Object
}

// Cursor names the commit after which a feed resumes.
type Cursor struct {
	Seq uint64
	// Param, unless it is -1, is the BIGINT parameter that holds the cursor in place of Seq.
	Param int
	// KeyIDs has the table's column for each of KeyColumns.
	KeyIDs []uint32
}

// Timing says when a push query's windows are sent. The planner writes it into the plan.
type Timing struct {
	// Each says that its clause was written.
	HasWatermark, HasLateness bool
	Watermark, Lateness       time.Duration
	// Idle is nil for IDLE NONE.
	Idle *time.Duration
}
