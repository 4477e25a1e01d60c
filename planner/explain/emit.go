package explain

import (
	"strconv"

	"freshet/planner/statement"
)

// Emit describes what a push query sends.
func Emit(query *statement.Query) string {
	emit, text := query.Emit, "Emit changes from now"
	if emit.FromStart {
		text = "Emit changes from start"
	} else if emit.Cursor != nil {
		text = "Emit changes from a cursor"
	}
	text += clause(" keyed by ", list(emit.KeyColumns, func(key int) string { return query.Fields[key].Name }))
	if emit.Progress {
		text += " with progress"
	}
	if emit.For > 0 {
		text += " for " + emit.For.String()
	}
	if emit.Limit > 0 {
		text += " limit " + strconv.FormatInt(emit.Limit, 10)
	}
	return text
}
