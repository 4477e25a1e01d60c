package metrics

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"freshet/warehouse"
)

func TestPrometheusReadsAScrape(t *testing.T) {
	w, err := warehouse.Open(warehouse.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	defer w.Close()
	session := w.NewSession()
	const name, quoted = "a \"b\"\n\\é", "\"a \"\"b\"\"\n\\é\""
	_, err = session.ExecuteScript(t.Context(), strings.ReplaceAll(
		"CREATE STREAM @ (x INT); CREATE MATERIALIZED VIEW v AS SELECT sum(x) FROM @; INSERT INTO @ VALUES (1), (2), (3); CHECKPOINT", "@", quoted))
	require.NoError(t, err)
	answer := httptest.NewRecorder()
	Serve(answer, httptest.NewRequestWithContext(warehouse.WithSession(t.Context(), session), http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, answer.Code)

	problems, err := promlint.New(strings.NewReader(answer.Body.String())).Lint()
	require.NoError(t, err)
	require.Empty(t, problems)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(answer.Body)
	require.NoError(t, err)

	require.Zero(t, families["freshet_scrape_failures"].Metric[0].Gauge.GetValue())
	require.EqualValues(t, warehouse.DefaultMemory, families["freshet_memory_budget_bytes"].Metric[0].Gauge.GetValue())
	require.Positive(t, families["go_goroutines"].Metric[0].Gauge.GetValue())
	require.Len(t, families["freshet_view_lag_seconds"].Metric, 1)
	written := families["freshet_table_rows_written_total"].Metric[0]
	require.Equal(t, name, written.Label[1].GetValue())
	require.EqualValues(t, 3, written.Counter.GetValue())
	writes := families["freshet_statement_duration_seconds"].Metric[2]
	require.Equal(t, "write", writes.Label[0].GetValue())
	require.EqualValues(t, 3, writes.Histogram.GetSampleCount())
	require.EqualValues(t, 3, writes.Histogram.Bucket[len(writes.Histogram.Bucket)-2].GetCumulativeCount())
	require.Positive(t, writes.Histogram.GetSampleSum())
}

func TestEveryMetricIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/operating.md")
	require.NoError(t, err)
	for _, r := range readings {
		for _, one := range r.series {
			require.True(t, strings.Contains(string(page), "`"+one.name+"`"), one.name)
		}
	}
}
