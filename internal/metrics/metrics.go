// Package metrics serves Prometheus. A scrape queries the system tables as the user who asks, so it
// shows no more than they would, and nothing is counted for its sake.
package metrics

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/warehouse"
)

const prefix = "freshet_"

// Serve answers a request that has a session in its context. An admin gets the figures of the
// process too.
func Serve(answer http.ResponseWriter, r *http.Request) {
	session, registry := warehouse.SessionOf(r.Context()), prometheus.NewRegistry()
	registry.MustRegister(scrape{r.Context(), session})
	if session.IsAdmin() {
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	// Metrics are most wanted when something is broken, so one that fails must not take the rest.
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(answer, r)
}

// scrape collects for one request.
type scrape struct {
	ctx     context.Context
	session *warehouse.Session
}

// Describe promises nothing, since the metrics depend on the user.
func (scrape) Describe(chan<- *prometheus.Desc) {}

var failures = prometheus.NewDesc(prefix+"scrape_failures", "Queries of system tables that failed in this scrape.", nil, nil)

// Collect leaves out what the user may not read.
func (s scrape) Collect(out chan<- prometheus.Metric) {
	failed := 0.0
	note := func(err error) {
		if err != nil && sqlerr.CodeOf(err) != sqlerr.PermissionDenied {
			failed++
		}
	}
	for _, r := range readings {
		note(s.collect(r, out))
	}
	note(s.collectLatencies(out))
	out <- prometheus.MustNewConstMetric(failures, prometheus.GaugeValue, failed)
}

func (s scrape) collect(r reading, out chan<- prometheus.Metric) error {
	var names, texts, numbers []string
	for _, l := range r.labels {
		names, texts = append(names, l.name), append(texts, l.sql)
	}
	described := make([]*prometheus.Desc, len(r.series))
	for i, one := range r.series {
		numbers, described[i] = append(numbers, one.sql), prometheus.NewDesc(prefix+one.name, one.help, names, nil)
	}
	return s.eachRow(texts, numbers, r.from, func(labels []string, values []float64) {
		for i, value := range values {
			if !math.IsNaN(value) {
				out <- prometheus.MustNewConstMetric(described[i], r.series[i].valueType(), value, labels...)
			}
		}
	})
}

var latencies = prometheus.NewDesc(prefix+"statement_duration_seconds", "How long statements took, with the sending of their rows.", []string{"kind"}, nil)

func (s scrape) collectLatencies(out chan<- prometheus.Metric) error {
	buckets, count, sum := map[float64]uint64{}, uint64(0), 0.0
	numbers := []string{seconds("up_to"), "statements", seconds("total_time")}
	return s.eachRow([]string{"kind"}, numbers, "system.latencies ORDER BY kind, up_to", func(labels []string, values []float64) {
		count, sum = count+uint64(values[1]), sum+values[2]
		if bound := values[0]; !math.IsNaN(bound) {
			buckets[bound] = count
			return
		}
		out <- prometheus.MustNewConstHistogram(latencies, count, sum, buckets, labels...)
		buckets, count, sum = map[float64]uint64{}, 0, 0
	})
}

// eachRow selects some texts and some numbers. A NULL text is empty, and a NULL number is NaN.
func (s scrape) eachRow(texts, numbers []string, from string, use func(texts []string, numbers []float64)) error {
	var columns []string
	for _, text := range texts {
		columns = append(columns, fmt.Sprintf("coalesce(%s, '')", text))
	}
	for _, number := range numbers {
		columns = append(columns, fmt.Sprintf("coalesce((%s)::float8, 'NaN')", number))
	}
	result, err := s.session.ExecuteScript(s.ctx, "SELECT "+strings.Join(columns, ", ")+" FROM "+from)
	if err != nil {
		return err
	}
	defer result.Close()
	return result.Stream(s.ctx, func(batch *vector.Batch) error {
		var flat [][]float64
		for _, column := range batch.Cols[len(texts):] {
			flat = append(flat, vector.Values[float64](column.Flat(new(vector.Vector))))
		}
		for row := range batch.Len {
			labels, values := make([]string, len(texts)), make([]float64, len(numbers))
			for i := range labels {
				labels[i] = string(convert.AppendText(nil, batch.Cols[i], row, nil))
			}
			for i := range values {
				values[i] = flat[i][row]
			}
			use(labels, values)
		}
		return nil
	})
}
