package repair

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"freshet/internal/convert"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// subject names a table as its users know it. def is nil for one that has been dropped.
func (e *examination) subject(def *catalogpb.Table) string {
	switch {
	case def == nil:
		return "a dropped table"
	case def.ShelfOf != 0:
		return "the working state of " + e.subject(e.store.Table(def.ShelfOf))
	}
	return fmt.Sprintf("%s %q", def.Noun(), def.Schema+"."+def.Name)
}

func lossOf(damage tslsm.Damage) string {
	switch damage.Harm {
	case tslsm.LostRows:
		column := damage.Table.Column(damage.Table.TimeColumn)
		return fmt.Sprintf("%s of the %s rows that it stores, with %s from %s to %s", humanize.Comma(int64(damage.Rows)),
			humanize.Comma(int64(damage.Stored)), column.Name, timeText(column, damage.Times.Min), timeText(column, damage.Times.Max))
	case tslsm.LostDeletions:
		return "the record of deletions: deleted and overwritten rows that are still stored come back, unless their key has a later row"
	case tslsm.LostSeries:
		return "every row of the table, since the file has the values of its series columns"
	case tslsm.LostCommits:
		if damage.After.IsZero() {
			return "every commit in the log, changes of users and rights too: each table goes back to its last seal"
		}
		return fmt.Sprintf("every commit after the one of %s, changes of users and rights too, except what a table has sealed since",
			damage.After.UTC().Format("2006-01-02 15:04:05.000000 MST"))
	}
	return "nothing: what it held is made again, or is no longer needed"
}

func timeText(column *catalogpb.Column, stored int64) string {
	if stored == scan.NullTime {
		return "NULL"
	}
	return string(convert.AppendText(nil, vector.Of(column.ValueType(), stored), 0, time.UTC))
}
