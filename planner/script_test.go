package planner_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner"
	"freshet/planner/define"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// TestScripts runs the files of testdata; go test -rewrite fills in their results. Each file
// starts with the tables of the constant schema, and has these commands:
//
//	plan       print the statement's EXPLAIN
//	describe   print what each statement returns or does, and apply DDL to the catalog
//	refuse     print each line's error, with » at its position
//	substrait  print the statement's plan as JSON
//
// They take the arguments unoptimized, zone=NAME, bound=(TYPE,...) and larger=TABLE.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		tables := newCatalog(t)
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			options := scriptOptions(t, d)
			switch d.Cmd {
			case "plan":
				return strings.Join(mustPlan(t, "EXPLAIN "+d.Input, tables, options).Statement.(*statement.Explain).Lines, "\n")
			case "describe":
				return tables.run(t, d.Input, options)
			case "refuse":
				return refusals(t, d.Input, tables, options)
			case "substrait":
				return asJSON(t, mustPlan(t, d.Input, tables, options).Statement.(*statement.Query).Plan)
			}
			t.Fatalf("%s: unknown command %s", d.Pos, d.Cmd)
			return ""
		})
	})
}

const schema = `
CREATE STREAM readings (ts TIMESTAMP, sid INT, val NUMERIC(10,2)) WITH (series = 'sid');
CREATE TABLE sensors (sid INT PRIMARY KEY, region VARCHAR(8) NOT NULL DEFAULT 'none', height REAL);
CREATE STREAM trades (ts TIMESTAMPTZ, sym TEXT, price DOUBLE, size BIGINT) WITH (series = 'sym');
CREATE STREAM quotes (ts TIMESTAMPTZ, sym TEXT, bid DOUBLE) WITH (series = 'sym');
CREATE TABLE "Frame" ("Temperature" DOUBLE, "Ab" INT, "aB" INT, day DATE)`

type catalog struct {
	tables  []*catalogpb.Table
	objects []*catalogpb.Object
}

func newCatalog(t testing.TB) *catalog {
	system, err := define.FromFields("", "tables", []types.Field{{Name: "table_name", Type: types.Text}}, nil)
	require.NoError(t, err)
	system.Schema = statement.SystemSchema
	c := &catalog{tables: []*catalogpb.Table{system}}
	c.run(t, schema, planner.Options{})
	return c
}

func (c *catalog) Tables() []*catalogpb.Table { return c.tables }

func (c *catalog) Objects() []*catalogpb.Object { return c.objects }

func (c *catalog) Object(key string) *catalogpb.Object {
	if at := slices.IndexFunc(c.objects, func(object *catalogpb.Object) bool { return object.Key() == key }); at >= 0 {
		return c.objects[at]
	}
	return nil
}

func (c *catalog) Find(schema, name string) *catalogpb.Table {
	for _, table := range c.tables {
		if table.Schema == schema && table.Name == name {
			return table
		}
	}
	return nil
}

func mustPlan(t testing.TB, sql string, tables *catalog, options planner.Options) *planner.Planned {
	t.Helper()
	planned, err := planner.Plan(sql, tables, options)
	require.NoError(t, err, "%.300s", sql)
	return planned
}

func scriptOptions(t *testing.T, d *datadriven.TestData) planner.Options {
	options := planner.Options{DisableRules: d.HasArg("unoptimized")}
	var zone, larger string
	if d.MaybeScanArgs(t, "zone", &zone) {
		var err error
		options.Zone, err = time.LoadLocation(zone)
		require.NoError(t, err)
	}
	if d.MaybeScanArgs(t, "larger", &larger) {
		options.EstimateRows = func(table *catalogpb.Table) int64 { return map[bool]int64{true: 1e9, false: 10}[table.Name == larger] }
	}
	var bound []string
	d.MaybeScanArgs(t, "bound", &bound)
	named := map[string]types.Type{"null": types.Null, "bigint": types.Int64, "text": types.Text, "double": types.Float64, "nanos": types.TimestampNano}
	for _, name := range bound {
		require.Contains(t, named, name)
		options.ParamTypes = append(options.ParamTypes, named[name])
	}
	return options
}

func refusals(t *testing.T, lines string, tables *catalog, options planner.Options) string {
	var out strings.Builder
	for sql := range strings.SplitSeq(lines, "\n") {
		_, err := planner.Plan(sql, tables, options)
		failure, ok := errors.AsType[*sqlerr.Error](err)
		require.True(t, ok, "%s: %v", sql, err)
		require.NotEqual(t, sqlerr.Internal, failure.Code, "%s: %v", sql, err)
		marked, unplaced := []rune(sql), *failure
		if unplaced.Position = 0; failure.Position > 0 {
			marked = slices.Insert(marked, failure.Position-1, '»')
		}
		fmt.Fprintf(&out, "%s\n    %s %v\n", string(marked), failure.Code, &unplaced)
	}
	return out.String()
}

func asJSON(t *testing.T, message proto.Message) string {
	// protojson varies its spacing on purpose. Every type is nullable, so that is left out.
	spaced, err := protojson.Marshal(message)
	require.NoError(t, err)
	var out bytes.Buffer
	require.NoError(t, json.Compact(&out, spaced))
	return relationStart.ReplaceAllString(nullable.Replace(out.String()), "\n$0")
}

var (
	nullable      = strings.NewReplacer(`,"nullability":"NULLABILITY_NULLABLE"`, "", `"nullability":"NULLABILITY_NULLABLE"`, "", `,"nullable":true`, "")
	relationStart = regexp.MustCompile(`"(extensions|relations|input|baseSchema|filter|projection|advancedExtension|measures|sorts|windowFunctions|detail)":`)
)

func (c *catalog) run(t testing.TB, script string, options planner.Options) string {
	statements, err := parse.Split(script)
	require.NoError(t, err)
	var lines []string
	for _, sql := range statements {
		planned := mustPlan(t, sql, c, options)
		line := c.apply(t, planned.Statement)
		if len(planned.Params) > 0 {
			line += fmt.Sprintf(" taking %v", planned.Params)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func (c *catalog) apply(t testing.TB, planned statement.Statement) string {
	switch s := planned.(type) {
	case *statement.Query:
		return spell(s.Fields, func(f types.Field) string { return f.Name + " " + f.Type.String() + when(f.Key, " key") })
	case *statement.Write:
		return spell(s.Steps, func(step *statement.Step) string {
			return []string{"hold", "insert", "update", "delete"}[step.Action] + when(step.Direct != nil, fmt.Sprintf(" direct %v", step.Direct))
		}) + when(s.Locks != nil, " locking "+spell(s.Locks, (*catalogpb.Table).GetName))
	case *statement.Explain:
		return fmt.Sprintf("explain analyze=%t substrait=%t", s.Analyze, s.Substrait)
	case *statement.Define:
		return c.define(t, s)
	case *statement.Checkpoint:
		return "checkpoint (" + spell(s.Tables, (*catalogpb.Table).GetName) + ")"
	case *statement.Vacuum:
		return "vacuum (" + spell(s.Tables, (*catalogpb.Table).GetName) + ")"
	}
	return fmt.Sprintf("%T%+v", planned, planned)
}

func (c *catalog) define(t testing.TB, s *statement.Define) string {
	c.tables = slices.DeleteFunc(c.tables, func(table *catalogpb.Table) bool { return slices.Contains(s.DropTables, table) })
	c.objects = append(slices.DeleteFunc(c.objects, func(object *catalogpb.Object) bool { return slices.Contains(s.DropObjects, object) }), s.PutObjects...)
	lines := []string{
		when(s.DropTables != nil, "drop "+spell(s.DropTables, (*catalogpb.Table).GetName)),
		when(s.Truncate != nil, "truncate "+spell(s.Truncate, (*catalogpb.Table).GetName)),
		when(s.DropObjects != nil, "drop "+spell(s.DropObjects, (*catalogpb.Object).Label)),
		when(s.PutObjects != nil, "put "+spell(s.PutObjects, (*catalogpb.Object).Label)),
	}
	if s.Create != nil {
		c.tables, lines = append(c.tables, s.Create), append(lines, describeTable(t, s.Create))
	}
	for _, alteration := range s.Alter {
		c.tables[slices.Index(c.tables, alteration.Old)], lines = alteration.New, append(lines, describeTable(t, alteration.New))
		for _, obstacle := range alteration.Obstacles {
			lines = append(lines, fmt.Sprintf("  may fail: %v", obstacle.Err))
		}
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// describeTable also checks that what the record holds as SQL can be planned again.
func describeTable(t testing.TB, table *catalogpb.Table) string {
	rules, err := planner.RowRules(table, nil)
	require.NoError(t, err)
	require.Len(t, rules.Defaults, len(table.Columns))
	require.Len(t, rules.Checks, len(table.Checks))

	names := func(ids ...uint32) string {
		return spell(ids, func(id uint32) string { return table.Column(id).Name })
	}
	text := fmt.Sprintf("%s %s time(%s) series(%s)", table.Name, table.Layout, names(table.TimeColumn), names(table.SeriesColumns...)) +
		when(table.Stream, " stream") + when(table.ReplaceOnConflict, " replace") + when(table.VersionColumn != 0, " version("+names(table.VersionColumn)+")")
	for i, micros := range []*int64{table.HotMicros, table.RetentionMicros, table.LakeLagMicros, table.ChangeRetentionMicros} {
		if micros != nil {
			text += fmt.Sprintf(" %s=%v", []string{"hot", "retention", "lake_lag", "change_retention"}[i], time.Duration(*micros)*time.Microsecond)
		}
	}
	for i, c := range table.Columns {
		require.Equal(t, c.DefaultSql != "", rules.Defaults[i] != nil)
		text += fmt.Sprintf("\n  %d %s %s", c.Id, c.Name, c.ValueType()) + when(c.NotNull, " not null") + when(c.Hidden, " hidden") +
			when(c.Sketches, " sketches") + when(c.DefaultSql != "", " default "+c.DefaultSql)
		if c.Fill != nil {
			text += fmt.Sprintf(" fill %q", convert.AppendText(nil, c.FillValue(), 0, nil))
		}
	}
	for _, index := range table.Indexes {
		text += fmt.Sprintf("\n  %d index %s (%s)", index.Id, index.Name, names(index.Columns...)) + when(index.Unique, " unique") + when(index.Primary, " primary")
	}
	for _, check := range table.Checks {
		text += fmt.Sprintf("\n  check %s on (%s): %s", check.Name, names(check.Columns...), check.Sql)
	}
	return text
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func spell[T any](items []T, text func(T) string) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, text(item))
	}
	return strings.Join(texts, ", ")
}
