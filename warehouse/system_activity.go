package warehouse

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/warehouse/monitor"
	"freshet/warehouse/system"
)

var (
	queriesTable = newSystemTable("queries", describeQueries,
		system.Bigints("id"), system.Texts("kind", "query", "application_name"), system.Typed(types.TimestampTZ, "started"), system.Typed(types.Interval, "elapsed"), system.Texts("user_name"),
		system.Typed(types.Float64, "progress"), system.Bigints("rows_read", "memory_bytes"), system.Texts("plan"))
	latenciesTable = newSystemTable("latencies", describeLatencies,
		system.Texts("kind"), system.Typed(types.Interval, "up_to"), system.Bigints("statements"), system.Typed(types.Interval, "total_time"))
)

// These keep a statement that is mostly data from filling system.queries and the log.
const (
	shownText = 4096
	shownPlan = 16 * shownText
)

func describeQueries(d *describer) error {
	running := d.w.activity.running()
	for _, id := range slices.Sorted(maps.Keys(running)) {
		active := running[id]
		fraction, isKnown := active.progress.Fraction()
		rows, bytes := any(active.progress.Rows()), active.memory.Held()
		if active.subscription != nil {
			rows, bytes = nil, active.subscription.MemoryBytes()
		}
		d.Add(id, active.kind, active.text(), system.OrNull(active.application), active.started, time.Since(active.started), system.OrNull(active.permit.session.User()),
			system.ValueIf(isKnown, fraction), rows, bytes, system.OrNull(active.plan()))
	}
	return nil
}

func describeLatencies(d *describer) error {
	for kind, tally := range d.w.activity.tallies() {
		for i, bucket := range tally.Buckets {
			var bound any
			if i < len(monitor.Bounds) {
				bound = monitor.Bounds[i]
			}
			d.Add(finiteKinds[kind], bound, bucket.Statements, bucket.Time)
		}
	}
	return nil
}

// isAboutData reports whether the statement's literals are data. Elsewhere they may be passwords or keys.
func (a activeStatement) isAboutData() bool {
	switch a.planned.Statement.(type) {
	case *statement.Query, *statement.Write, *statement.Explain:
		return true
	}
	return false
}

func (a activeStatement) text() string {
	sql := a.planned.sql()
	if !a.isAboutData() {
		sql = parse.Redact(sql)
	}
	return fmt.Sprintf("%.*s", shownText, sql)
}

func (a activeStatement) plan() string {
	if !a.isAboutData() {
		return ""
	}
	return fmt.Sprintf("%.*s", shownPlan, strings.Join(a.planned.Explain(), "\n"))
}

// logSlow gives no value of the statement's, and so no error's text either. A secret can be spelt as
// a name, so of a definition that may hold one it gives only the command.
func (a activeStatement) logSlow(id int64, took time.Duration, failure error) {
	sql := a.planned.sql()
	switch {
	case a.planned.key.isSubstrait:
	case !a.isAboutData() && parse.MayHoldSecret(sql):
		sql = a.planned.Command
	default:
		sql = parse.Shape(sql)
	}
	outcome := "ok"
	if failure != nil {
		outcome = string(sqlerr.CodeOf(failure))
	}
	slog.Warn("slow statement", "id", id, "kind", a.kind, "seconds", took.Round(time.Millisecond).Seconds(), "outcome", outcome, "rows_read", a.progress.Rows(),
		"user", a.permit.session.User(), "application", a.application, "query", fmt.Sprintf("%.*s", shownText, sql))
}

var subscriptionsTable = newSystemTable("subscriptions", describeSubscriptions,
	system.Bigints("id"), system.Texts("query", "application_name", "user_name"), system.Typed(types.TimestampTZ, "started"), system.Texts("state"),
	system.Bigints("computation", "rows_sent", "cursor", "oldest_cursor"), system.Typed(types.Interval, "lag"),
	system.Typed(types.TimestampTZ, "event_clock", "next_window_due"), system.Bigints("late_rows", "future_rows", "lookup_misses"))

func describeSubscriptions(d *describer) error {
	running := d.w.activity.running()
	for _, id := range slices.Sorted(maps.Keys(running)) {
		active := running[id]
		if active.subscription == nil {
			continue
		}
		s := active.subscription.Status()
		d.Add(id, active.text(), system.OrNull(active.application), system.OrNull(active.permit.session.User()), active.started, s.State,
			s.Computation, s.RowsSent, s.Cursor, system.ValueIf(s.OldestCursor != 0, s.OldestCursor), s.Lag,
			system.TimeOrNull(s.Timing.EventClock), system.TimeOrNull(s.Timing.NextDue),
			s.Timing.LateRows, s.Timing.FutureRows, s.LookupMisses)
	}
	return nil
}
