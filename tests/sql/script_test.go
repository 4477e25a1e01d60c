// Package sql_test runs the SQL scripts in scripts/, each under several settings that must not
// change an answer. Those in scripts/standard also run on DuckDB, in test_standard.py.
//
// A script is a series of cases: a directive, SQL, "----", and the expected output.
//
//	exec              statements; the output is the rows affected, if any
//	query             a query; the output is its column names and rows
//	query unordered   the same, with the rows sorted as text
//	types             a query; the output is its columns' names and types
//
// A failure's output is its code and message. A case marked "once" depends on the settings, and
// runs only under the default ones. To rewrite the outputs, and then read the diff:
//
//	go test ./tests/sql -run Scripts/default -rewrite
package sql_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/warehouse"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// setting is one way to run every script.
type setting struct {
	name   string
	memory int64
	tuning warehouse.Tuning
	// afterExec is a statement to run after each exec case, and restarts reopens the folder then.
	afterExec string
	restarts  bool
	// viaSubstrait runs each query from the bytes that EXPLAIN (FORMAT SUBSTRAIT) gives.
	viaSubstrait bool
}

var tiny = warehouse.Tuning{MemtableBytes: 1 << 10, ChunkRows: 2, BatchRows: 3}

var settings = []setting{
	{name: "default"},
	{name: "rules-off", tuning: warehouse.Tuning{DisableRules: true}},
	{name: "tiny", tuning: tiny},
	{name: "substrait", viaSubstrait: true},
	{name: "tiny-memory", memory: 32 << 20, tuning: warehouse.Tuning{BatchRows: 2, SpillBytes: 1}},
	{name: "checkpoint", afterExec: "CHECKPOINT"},
	{name: "evicted", tuning: warehouse.Tuning{NothingHot: true}, afterExec: "CHECKPOINT"},
	{name: "restart", restarts: true},
	{name: "tiny-vacuum-restart", tuning: tiny, afterExec: "VACUUM", restarts: true},
}

func TestScripts(t *testing.T) {
	for i, setting := range settings {
		t.Run(setting.name, func(t *testing.T) {
			datadriven.Walk(t, "scripts", func(t *testing.T, path string) {
				t.Parallel()
				r := &runner{setting: setting, isDefault: i == 0, dir: t.TempDir()}
				r.open(t)
				defer func() { require.NoError(t, r.warehouse.Close()) }()
				datadriven.RunTest(t, path, r.run)
			})
		})
	}
}

type runner struct {
	setting
	isDefault bool
	dir       string
	warehouse *warehouse.Warehouse
	session   *warehouse.Session
}

// open keeps the session's time zone, the one setting that changes results.
func (r *runner) open(t *testing.T) {
	zone := "UTC"
	if r.session != nil {
		zone = r.session.Zone().String()
	}
	var err error
	r.warehouse, err = warehouse.Open(warehouse.Config{Dir: r.dir, Memory: r.memory, Tuning: r.tuning})
	require.NoError(t, err)
	r.session = r.warehouse.NewSession()
	_, err = r.session.ExecuteScript(t.Context(), "SET TIME ZONE '"+zone+"'")
	require.NoError(t, err)
}

func (r *runner) run(t *testing.T, c *datadriven.TestData) string {
	if c.HasArg("once") && !r.isDefault {
		return c.Expected
	}
	output, err := r.execute(t, c)
	if err != nil {
		require.NotEqual(t, sqlerr.Internal, sqlerr.CodeOf(err), "%s: %v", c.Pos, err)
		output = fmt.Sprintf("error %s: %v", sqlerr.CodeOf(err), err)
	}
	if c.Cmd == "exec" && r.afterExec != "" {
		_, err := r.session.ExecuteScript(t.Context(), r.afterExec)
		require.NoError(t, err, c.Pos)
	}
	if c.Cmd == "exec" && r.restarts {
		require.NoError(t, r.warehouse.Close(), c.Pos)
		r.open(t)
	}
	return output
}

func (r *runner) execute(t *testing.T, c *datadriven.TestData) (string, error) {
	start := r.session.ExecuteScript
	if r.viaSubstrait {
		start = r.executeViaSubstrait
	}
	result, err := start(t.Context(), c.Input)
	if err != nil {
		return "", err
	}
	defer result.Close()
	var lines []string
	switch c.Cmd {
	case "exec":
		if result.Affected > 0 {
			lines = append(lines, fmt.Sprintf("%d affected", result.Affected))
		}
	case "types":
		for _, field := range result.Fields {
			lines = append(lines, field.Name+" "+field.Type.String())
		}
	case "query":
		if lines, err = r.rows(t, result); c.HasArg("unordered") {
			slices.Sort(lines[1:])
		}
	default:
		c.Fatalf(t, "unknown directive %q", c.Cmd)
	}
	return strings.Join(lines, "\n"), err
}

func (r *runner) rows(t *testing.T, result *warehouse.Result) ([]string, error) {
	cells := make([]string, len(result.Fields))
	for i, field := range result.Fields {
		cells[i] = field.Name
	}
	lines := []string{strings.Join(cells, " | ")}
	err := result.Stream(t.Context(), func(batch *vector.Batch) error {
		for row := range batch.Len {
			for i, field := range result.Fields {
				if got := batch.Cols[i].Type; got != field.Type {
					return fmt.Errorf("column %q was announced as %s, and came as %s", field.Name, field.Type, got)
				}
				cells[i] = r.spell(batch.Cols[i], row)
			}
			lines = append(lines, strings.Join(cells, " | "))
		}
		return nil
	})
	return lines, err
}

// spell rounds doubles to 12 digits, since the order of a sum may change the last ones.
func (r *runner) spell(column *vector.Vector, row int) string {
	if column.IsNull(row) {
		return "NULL"
	}
	if stored, at := column.Locate(row); column.Type == types.Float64 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(vector.Values[float64](stored)[at], 'g', 12, 64), 64)
		column, row = vector.Of(types.Float64, rounded), 0
	}
	if text := convert.AppendText(nil, column, row, r.session.Zone()); len(text) > 0 {
		return string(text)
	}
	return "''"
}
