package streaming_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/warehouse"
)

// Every row expires while the server is down, those that the views have yet to see included.
func TestARestartWithTheClockADayAhead(t *testing.T) {
	totals := "SELECT k, count(*) AS n, max(v) AS highest FROM $ GROUP BY k"
	windows := "SELECT k, WindowBegin() AS t0, sum(v) AS total FROM $ GROUP BY k, TUMBLE(ts, INTERVAL '5 seconds')"
	fill := event{sql: twice("INSERT INTO $ SELECT now(), n % 50, 'x', n FROM generate_series(1, 500) n")}
	drawn := &trial{tuning: warehouse.Tuning{MemtableBytes: 4 << 10}, tables: []string{"brief", "whole"}}
	drawn.keep("MATERIALIZED VIEW", "totals", on(totals, "brief"), on(totals, "whole"))
	drawn.keep("MATERIALIZED VIEW", "windows", on(windows, "brief"), on(windows, "whole"))
	drawn.events = []event{
		{action: define}, fill, {action: check}, fill,
		{action: restart, n: int(24 * time.Hour / time.Second)},
		fill, {sql: "CHECKPOINT"}, {action: check},
		{sql: "REFRESH MATERIALIZED VIEW totals"},
	}
	require.NoError(t, attempt(t, drawn))
}
