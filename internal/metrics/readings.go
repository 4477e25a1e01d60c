package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// reading is one query. Each of its rows gives a sample of each series that is not NULL there.
type reading struct {
	from   string
	labels []label
	series []series
}

type label struct{ name, sql string }

type series struct{ name, sql, help string }

// valueType goes by Prometheus's own rule for names.
func (s series) valueType() prometheus.ValueType {
	if strings.HasSuffix(s.name, "_total") {
		return prometheus.CounterValue
	}
	return prometheus.GaugeValue
}

func seconds(interval string) string { return "extract(epoch FROM " + interval + ")" }
func isSet(column string) string     { return "(" + column + " IS NOT NULL)::int" }

const perSecond = " / 86400.0"

var readings = []reading{
	{"system.server", nil, []series{
		{"start_time_seconds", seconds("started"), "When the server started, since 1970."},
		{"writes_stopped", isSet("writes_stopped"), "1 while writes fail or hang."},
		{"disk_free_bytes", "disk_free_bytes", "Free space on the data folder's disk."},
		{"disk_size_bytes", "disk_total_bytes", "Size of the data folder's disk."},
		{"disk_full_in_seconds", "days_until_full * 86400", "Time until that disk is full, if the tables grow as they lately have."},
		{"memory_budget_bytes", "memory_budget_bytes", "The memory budget."},
		{"memory_used_bytes", "memory_used_bytes", "The part of the memory budget that is in use."},
		{"failed_statements_total", "failed_statements", "Statements that began to run, and failed or were cancelled."},
		{"slow_statements_total", "slow_statements", "Statements that were logged as slow."},
	}},
	{"system.limits", []label{{"limit", "name"}}, []series{
		{"limit_used", "used", "Connections or subscriptions that are open."},
		{"limit_maximum", "maximum", "How many may be open."},
		{"limit_refusals_total", "refused", "Those refused for being past the limit."},
	}},
	{"system.tables", []label{{"schema", "table_schema"}, {"table", "table_name"}}, []series{
		{"table_rows", "rows", "Rows in a table."},
		{"table_rows_written_total", "rows_written", "Rows committed to a table."},
		{"table_memory_bytes", "memory_bytes", "Size of a table's memtables."},
		{"table_growth_bytes_per_second", "growth_bytes_per_day" + perSecond, "How fast a table has lately grown on the disk."},
		{"table_lake_lag_seconds", seconds("lake_lag"), "Age of the oldest change that the lake lacks."},
		{"table_failing", isSet("last_error"), "1 while a table's export or eviction fails."},
	}},
	{"system.files GROUP BY table_schema, table_name, tier", []label{{"schema", "table_schema"}, {"table", "table_name"}, {"tier", "tier"}}, []series{
		{"tier_rows", "sum(rows)", "A table's rows in one tier."},
		{"tier_bytes", "sum(bytes)", "A table's size in one tier."},
		{"tier_files", "count(*)", "A table's files in one tier."},
	}},
	{"system.views", []label{{"schema", "view_schema"}, {"view", "view_name"}}, []series{
		{"view_lag_seconds", seconds("lag"), "How long a stored result has been behind its inputs."},
		{"view_memory_bytes", "memory_bytes", "A stored result's working state in memory."},
		{"view_late_rows", "late_rows", "Rows that came too late for their windows."},
		{"view_failing", isSet("last_error"), "1 while a stored result has an error or is paused."},
	}},
	{"system.sources", []label{{"name", "name"}, {"kind", "kind"}, {"connector", "connector"}}, []series{
		{"link_running", "(state = 'running')::int", "1 while a source or a sink runs."},
		{"link_rows_total", "rows", "Rows that a source has stored, or a sink has sent."},
		{"link_rejects_total", "rejects", "Messages that a source could not store."},
		{"link_lag", "lag", "What a source or a sink has yet to do, in the lag_unit of system.sources."},
	}},
	{"system.queries GROUP BY kind", []label{{"kind", "kind"}}, []series{
		{"running_statements", "count(*)", "Statements that are running, the scrape's own included."},
		{"running_longest_seconds", seconds("max(elapsed)"), "Age of the oldest of them."},
	}},
	{"system.subscriptions", nil, []series{
		{"subscription_longest_lag_seconds", "coalesce(" + seconds("max(lag)") + ", 0)", "How far the slowest subscriber is behind."},
	}},
}
