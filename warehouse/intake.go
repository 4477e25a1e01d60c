package warehouse

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	"freshet/exec/expr"
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// intake turns incoming rows into rows fit to store. Every path of writing goes through it, so
// conversions, defaults, NOT NULL and CHECK mean the same on each.
type intake struct {
	session *Session
	def     *catalogpb.Table
	zone    *time.Location
	// inputs gives each column's position in the incoming rows. A column at -1, or past the end,
	// takes its default.
	inputs           []int
	defaults, checks []*expr.Evaluator
	converted        []vector.Vector
	assigners        []convert.Assigner
	out              vector.Batch
	// seen is the rows before this batch, so that an error can number its row.
	seen int64
}

func (s *Session) newIntake(def *catalogpb.Table, inputs []int, zone *time.Location, now time.Time) (*intake, error) {
	n := len(def.Columns)
	in := &intake{session: s, def: def, zone: zone, inputs: inputs, defaults: make([]*expr.Evaluator, n), converted: make([]vector.Vector, n)}
	in.out.Cols, in.assigners = make([]*vector.Vector, n), make([]convert.Assigner, n)
	return in, in.compileRules(now)
}

// compileRules starts a statement, whose time now() gives.
func (in *intake) compileRules(now time.Time) error {
	in.seen, in.checks = 0, nil
	if len(in.def.Checks) == 0 && !slices.ContainsFunc(in.def.Columns, func(c *catalogpb.Column) bool { return c.DefaultSql != "" }) {
		return nil
	}
	rules, err := in.session.w.rules.get(in.def, in.zone)
	if err != nil {
		return err
	}
	env := &expr.Env{Functions: rules.Functions, Now: now, Zone: in.zone, Server: server{in.session, true}}
	var columnTypes []types.Type
	for i, column := range in.def.Columns {
		columnTypes = append(columnTypes, column.ValueType())
		if rules.Defaults[i] != nil && in.input(i) < 0 {
			compiled, err := expr.Compile(rules.Defaults[i], nil, env)
			if err != nil {
				return err
			}
			in.defaults[i] = compiled.NewEvaluator()
		}
	}
	for _, check := range rules.Checks {
		compiled, err := expr.Compile(check, columnTypes, env)
		if err != nil {
			return err
		}
		in.checks = append(in.checks, compiled.NewEvaluator())
	}
	return nil
}

func (in *intake) input(column int) int {
	if column < len(in.inputs) {
		return in.inputs[column]
	}
	return -1
}

// append checks all of rows before it hands any to the transaction.
func (in *intake) append(ctx context.Context, tx *tslsm.Tx, rows *vector.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	if err := in.prepare(rows); err != nil {
		return err
	}
	if err := in.session.w.admit(ctx, in.def.Id, rows.Len); err != nil {
		return err
	}
	return tx.Append(ctx, in.def, &in.out)
}

// prepare makes in.out, which is valid while rows is and until the next call.
func (in *intake) prepare(rows *vector.Batch) (err error) {
	in.out.Len = rows.Len
	for i := range in.def.Columns {
		if in.out.Cols[i], err = in.column(i, rows); err != nil {
			return err
		}
	}
	if err := in.checkRowSizes(); err != nil {
		return err
	}
	for i := range in.checks {
		if err := in.check(i); err != nil {
			return err
		}
	}
	in.seen += int64(rows.Len)
	return nil
}

// column returns nil for an arrival time, which storage fills in.
func (in *intake) column(i int, rows *vector.Batch) (values *vector.Vector, err error) {
	column, converted := in.def.Columns[i], &in.converted[i]
	switch {
	case in.input(i) >= 0:
		values = rows.Cols[in.input(i)]
	case column.Hidden:
		return nil, nil
	case in.defaults[i] != nil:
		if values, err = in.defaults[i].Eval(&vector.Batch{Len: rows.Len}, nil); err != nil {
			return nil, sqlerr.Within(err, "the default of column %q", column.Name)
		}
	default:
		converted.Reset(column.ValueType())
		converted.AppendNulls(1)
		nulls := converted.Repeat(0, rows.Len)
		values = &nulls
	}
	if values.Type != column.ValueType() {
		converted.Reset(column.ValueType())
		err := in.assigners[i].Assign(converted, values, in.zone)
		if failed, ok := errors.AsType[*convert.RowError](err); ok {
			return nil, sqlerr.Within(failed.Err, "row %d, column %q", in.rowNumber(failed.Row), column.Name)
		} else if err != nil {
			return nil, sqlerr.Within(err, "column %q", column.Name)
		}
		values = converted
	}
	if column.NotNull && values.MayHaveNulls() {
		for row := range values.Len {
			if values.IsNull(row) {
				return nil, sqlerr.New(sqlerr.NotNullViolation, "row %d, column %q: NULL is not allowed in this column of %q",
					in.rowNumber(row), column.Name, in.def.Name)
			}
		}
	}
	return values, nil
}

// checkError is the failure to evaluate a CHECK, whose message may quote the row's values.
type checkError struct{ error }

func (e checkError) Unwrap() error { return e.error }

func (in *intake) check(i int) error {
	check := in.def.Checks[i]
	passes, err := in.checks[i].Eval(&in.out, nil)
	if err != nil {
		return checkError{sqlerr.Within(err, "check constraint %q", check.Name)}
	}
	for row := range passes.Len {
		if stored, at := passes.Locate(row); vector.Values[bool](stored)[at] || passes.IsNull(row) {
			continue
		}
		place := []string{fmt.Sprintf("row %d", in.rowNumber(row))}
		for _, id := range check.Columns {
			place = append(place, fmt.Sprintf("column %q = %s", in.def.Column(id).Name, in.spell(id, row)))
		}
		return sqlerr.New(sqlerr.CheckViolation, "%s: violates check constraint %q of %q, which is %s",
			strings.Join(place, ", "), check.Name, in.def.Name, check.Sql)
	}
	return nil
}

func (in *intake) rowNumber(row int) int64 { return in.seen + int64(row) + 1 }

func (in *intake) spell(column uint32, row int) string {
	values := in.out.Cols[in.def.Position(column)]
	if values.IsNull(row) {
		return "NULL"
	}
	return fmt.Sprintf("%.100s", convert.AppendText(nil, values, row, in.zone))
}

// ruleCache keeps each definition's planned defaults and checks for as long as it is in use.
type ruleCache struct{ rules sync.Map }

type ruleKey struct {
	def  weak.Pointer[catalogpb.Table]
	zone string
}

func (c *ruleCache) get(def *catalogpb.Table, zone *time.Location) (*statement.RowRules, error) {
	key := ruleKey{weak.Make(def), zone.String()}
	if rules, ok := c.rules.Load(key); ok {
		return rules.(*statement.RowRules), nil
	}
	rules, err := planner.RowRules(def, zone)
	if err == nil {
		c.rules.Store(key, rules)
		runtime.AddCleanup(def, c.rules.Delete, any(key))
	}
	return rules, err
}

// matchFields returns an intake's inputs for named fields. A name matches exactly, or else the one
// column that differs from it only in case.
func matchFields(def *catalogpb.Table, fields []types.Field) ([]int, error) {
	columns := def.Declared()
	inputs := slices.Repeat([]int{-1}, len(columns))
	for position, field := range fields {
		at, err := findColumn(def, field.Name)
		if err != nil {
			return nil, err
		}
		column := columns[at]
		if inputs[at] >= 0 {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q is given more than once", column.Name)
		}
		if field.Type.Kind != types.KindText && !convert.Allowed(field.Type, column.ValueType(), convert.Assignment) {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s, but the incoming values are of type %s",
				column.Name, column.ValueType(), field.Type)
		}
		inputs[at] = position
	}
	return inputs, nil
}

func findColumn(def *catalogpb.Table, name string) (int, error) {
	var names []string
	var alike []int
	for at, column := range def.Declared() {
		if column.Name == name {
			return at, nil
		}
		if names = append(names, column.Name); strings.EqualFold(column.Name, name) {
			alike = append(alike, at)
		}
	}
	if len(alike) == 1 {
		return alike[0], nil
	}
	return 0, sqlerr.New(sqlerr.UndefinedColumn, "column %q of %q does not exist", name, def.Name).
		WithHint("its columns are %.300s", strings.Join(names, ", "))
}
