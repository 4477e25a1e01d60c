package inflow

import (
	"slices"

	"freshet/internal/message"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// screen brings incoming rows into a table's columns and types, and finds each that cannot be
// stored, where any other write would stop at the first.
type screen struct {
	def    *catalogpb.Table
	fields []types.Field
	rules  Rules
	// inputs has each column's position among the incoming fields, or -1.
	incoming  []types.Field
	inputs    []int
	converted []vector.Vector
	out       screened
}

// screened is rows of the declared columns. A Delete has only its key, and a kept value is still missing.
type screened struct {
	vector.Batch
	ops    []message.Op
	kept   message.Flags
	faults []message.Fault
}

func newScreen(def *catalogpb.Table, rules Rules) *screen {
	s := &screen{def: def, fields: FieldsOf(def), rules: rules}
	s.converted, s.out.Cols = make([]vector.Vector, len(s.fields)), make([]*vector.Vector, len(s.fields))
	return s
}

func (r *screened) op(row int) message.Op {
	if r.ops == nil {
		return message.Insert
	}
	return r.ops[row]
}

func isSet(flags []bool, row int) bool { return flags != nil && flags[row] }

func (r *screened) keepsAny(row int) bool {
	return slices.ContainsFunc(r.kept, func(flags []bool) bool { return isSet(flags, row) })
}

// sound lists the rows that have no fault.
func (r *screened) sound() []uint32 {
	rows, next := make([]uint32, 0, r.Len-len(r.faults)), 0
	for row := range r.Len {
		if next < len(r.faults) && r.faults[next].Row == row {
			next++
		} else {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// pass returns rows that are valid while the given ones are, and until the next call.
func (s *screen) pass(rows *message.Rows) (*screened, error) {
	if err := s.match(rows.Fields); err != nil {
		return nil, err
	}
	out := &s.out
	out.Len, out.ops, out.kept, out.faults = rows.Len, rows.Ops, nil, append(out.faults[:0], rows.Faults...)
	for column, input := range s.inputs {
		if flags := rows.Kept.Of(input); slices.Contains(flags, true) {
			if out.kept == nil {
				out.kept = make(message.Flags, len(s.fields))
			}
			out.kept[column] = flags
		}
		s.convert(column, rows)
		if err := s.fillDefaults(column, rows); err != nil {
			return nil, err
		}
	}
	out.faults = message.SortFaults(out.faults)
	s.check()
	out.faults = message.SortFaults(out.faults)
	return out, nil
}

func (s *screen) match(incoming []types.Field) error {
	if s.inputs != nil && slices.Equal(incoming, s.incoming) {
		return nil
	}
	inputs := slices.Repeat([]int{-1}, len(s.fields))
	for i, field := range incoming {
		switch column := message.FindField(s.fields, field.Name); {
		case column < 0:
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q of %q does not exist", field.Name, s.def.Name)
		case inputs[column] >= 0:
			return sqlerr.New(sqlerr.DuplicateColumn, "column %q is given more than once", field.Name)
		default:
			inputs[column] = i
		}
	}
	s.incoming, s.inputs = slices.Clone(incoming), inputs
	return nil
}

func (s *screen) isKey(column int) bool {
	return slices.Contains(s.def.Key().GetColumns(), s.def.Columns[column].Id)
}

// isRead reports whether a value matters, which of a Delete only the key does.
func (s *screen) isRead(column, row int) bool {
	return s.out.op(row) != message.Delete || s.isKey(column)
}

func (s *screen) convert(column int, rows *message.Rows) {
	field, converted, out := s.fields[column], &s.converted[column], &s.out
	converted.Reset(field.Type)
	switch input := s.inputs[column]; {
	case input < 0:
		converted.AppendNulls(1)
		out.Cols[column] = new(converted.Repeat(0, rows.Len))
	case rows.Cols[input].Type == field.Type:
		out.Cols[column] = rows.Cols[input]
	default:
		faults := message.ConvertEach(converted, rows.Cols[input], message.Assign, field.Name, nil)
		faults = slices.DeleteFunc(faults, func(fault message.Fault) bool { return !s.isRead(column, fault.Row) })
		out.Cols[column], out.faults = converted, append(out.faults, faults...)
	}
}

// fillDefaults evaluates a default only for the rows that take it, since it may draw on a sequence.
// A row that came with a fault takes none, which would give it the key of another.
func (s *screen) fillDefaults(column int, rows *message.Rows) error {
	input, out := s.inputs[column], &s.out
	absent := rows.Absent.Of(input)
	if s.def.Columns[column].DefaultSql == "" || input >= 0 && absent == nil {
		return nil
	}
	// from has each row's place among the given values, which the defaults follow.
	from, count := vector.Iota(nil, 0, rows.Len), 0
	for row := range from {
		_, isFaulty := slices.BinarySearchFunc(rows.Faults, row, func(fault message.Fault, row int) int { return fault.Row - row })
		if (input < 0 || absent[row]) && !isFaulty && out.op(row) != message.Delete && !isSet(out.kept.Of(column), row) {
			from[row], count = uint32(rows.Len+count), count+1
		}
	}
	if count == 0 {
		return nil
	}
	defaults, err := s.rules.Default(column, count)
	if err != nil {
		return err
	}
	both, filled := out.Cols[column].Clone(), vector.New(s.fields[column].Type)
	both.AppendRange(defaults, 0, count)
	filled.AppendRows(both, from)
	out.Cols[column] = filled
	return nil
}

var errNoKey = sqlerr.New(sqlerr.InvalidDefinition, "it deletes or changes a stored row, but the table has no primary key")

// check applies the constraints to the rows that are whole. The others wait for their kept values.
func (s *screen) check() {
	out := &s.out
	whole, rows := &out.Batch, []uint32(nil)
	if len(out.faults) > 0 || out.ops != nil || out.kept != nil {
		rows = slices.DeleteFunc(out.sound(), func(row uint32) bool {
			partial := out.op(int(row)) == message.Delete || out.keepsAny(int(row))
			if partial {
				s.checkKey(int(row))
			}
			return partial
		})
		whole = out.Picked(rows)
	}
	message.Sift(whole.Len, func(lo, hi int) error { return s.checkWhole(whole.Slice(lo, hi)) }, func(row int, err error) {
		if rows != nil {
			row = int(rows[row])
		}
		out.faults = append(out.faults, message.Fault{Row: row, Err: err})
	})
}

func (s *screen) checkKey(row int) {
	var err error
	if s.def.Key() == nil {
		err = errNoKey
	}
	for _, id := range s.def.Key().GetColumns() {
		if s.out.Cols[s.def.Position(id)].IsNull(row) {
			err = sqlerr.New(sqlerr.NotNullViolation, "it lacks the column %q of the key", s.def.Column(id).Name)
		}
	}
	if err != nil {
		s.out.faults = append(s.out.faults, message.Fault{Row: row, Err: err})
	}
}

func (s *screen) checkWhole(rows *vector.Batch) error {
	// Storage keeps the highest time for NULL, and would fail the whole commit.
	if at := s.def.Position(s.def.TimeColumn); at < len(rows.Cols) {
		times := rows.Cols[at].Flat(new(vector.Vector))
		for row, ticks := range vector.Values[int64](times)[:rows.Len] {
			if ticks == scan.NullTime && !times.IsNull(row) {
				return sqlerr.New(sqlerr.DatetimeOverflow, "the value of the time column %q is out of range", s.fields[at].Name)
			}
		}
	}
	return s.rules.Check(rows)
}

// Screen treats rows as a commit does, for a write that has no source. It returns those that can
// be stored, as a transaction takes them, and the faults of the others.
func Screen(def *catalogpb.Table, rules Rules, rows *message.Rows) (*vector.Batch, []message.Fault, error) {
	passed, err := newScreen(def, rules).pass(rows)
	if err != nil {
		return nil, nil, err
	}
	sound := &passed.Batch
	if len(passed.faults) > 0 {
		sound = sound.Picked(passed.sound())
	}
	return withHidden(def, sound), passed.faults, nil
}

// withHidden takes rows of the declared columns, and leaves room for the arrival time that storage fills in.
func withHidden(def *catalogpb.Table, rows *vector.Batch) *vector.Batch {
	return &vector.Batch{Len: rows.Len, Cols: slices.Concat(rows.Cols, make([]*vector.Vector, len(def.Columns)-len(rows.Cols)))}
}
