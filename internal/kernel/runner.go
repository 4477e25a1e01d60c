package kernel

import (
	"errors"
	"slices"

	"freshet/internal/halt"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Runner applies a Func to vectors of any form, so that only selected rows can fail.
//
// Where it is cheaper, the Func first runs on values that nobody asked for: a whole dictionary,
// unselected rows, the values under NULLs. If that fails, the rows that count are gathered and
// run alone, and only their failure is reported.
type Runner struct {
	Func   Func
	Result types.Type
	// SeesNulls leaves NULL arguments to the Func. Otherwise any NULL gives NULL.
	SeesNulls bool
	// Volatile says that equal arguments may give different results.
	Volatile bool
	// HasEffects keeps the Func from running on a row that does not count, or on any row twice.
	HasEffects bool
	Watch      halt.Watch

	out, view, gathered vector.Vector
	args                []*vector.Vector
	scratch, constants  []vector.Vector
	live, null          []uint32
	merger              Merger
}

// Run returns a vector of any form with a result for each row in sel, and arbitrary values in
// the others. It is valid until the next call, and while the arguments are.
func (r *Runner) Run(args []*vector.Vector, rows int, sel []uint32) (*vector.Vector, error) {
	selected := rows
	if sel != nil {
		selected = len(sel)
	}
	if selected == 0 || !r.SeesNulls && slices.ContainsFunc(args, isConstantNull) {
		r.out.Reset(r.Result)
		r.out.AppendNulls(1)
		r.view = r.out.Repeat(0, rows)
		return &r.view, nil
	}
	r.args = append(r.args[:0], args...)
	r.scratch, r.constants = vector.Sized(r.scratch, len(args)), vector.Sized(r.constants, len(args))

	varying, last := 0, 0
	for i, arg := range args {
		if !arg.Const {
			varying, last = varying+1, i
		}
	}
	switch {
	case r.HasEffects:
	case varying == 0 && !r.Volatile:
		if r.runAll(1) == nil {
			r.view = r.out.Repeat(0, rows)
			return &r.view, nil
		}
	case varying == 1 && !r.Volatile && args[last].Dict != nil && args[last].Dict.Len <= selected:
		r.args[last] = args[last].Dict
		if r.runAll(args[last].Dict.Len) == nil {
			r.view = vector.Vector{Type: r.Result, Len: rows, Dict: &r.out, Codes: args[last].Codes}
			return &r.view, nil
		}
	case r.worthRunningAll(args, rows, selected):
		for i, arg := range args {
			if arg.Dict != nil {
				r.args[i] = arg.Flat(&r.scratch[i])
			}
		}
		if r.runAll(rows) == nil {
			return &r.out, nil
		}
	}
	return &r.out, r.runLive(args, rows, sel)
}

// RunInto is Run with a flat result that dst owns.
func (r *Runner) RunInto(dst *vector.Vector, args []*vector.Vector, rows int, sel []uint32) error {
	r.out = *dst
	result, err := r.Run(args, rows, sel)
	if err == nil {
		*dst = *result.Flat(new(vector.Vector))
	}
	r.out = vector.Vector{}
	return err
}

func isConstantNull(v *vector.Vector) bool { return v.Const && v.IsNull(0) }

// worthRunningAll never builds text for a row that does not count: its size has no useful bound.
func (r *Runner) worthRunningAll(args []*vector.Vector, rows, selected int) bool {
	if r.Result.Width() > 0 {
		return 3*selected >= rows
	}
	return selected == rows && (r.SeesNulls || !slices.ContainsFunc(args, (*vector.Vector).MayHaveNulls))
}

// call gives the constants among r.args the length of the others, and runs the Func.
func (r *Runner) call(out *vector.Vector, rows int) error {
	for i, arg := range r.args {
		if arg.Const && arg.Len != rows {
			r.constants[i] = arg.Repeat(0, rows)
			r.args[i] = &r.constants[i]
		}
	}
	out.Reset(r.Result)
	bytes := 0
	for _, arg := range r.args {
		if !arg.Const && arg.Type.Width() == 0 {
			bytes += int(arg.Offsets[arg.Len] - arg.Offsets[0])
		}
	}
	if bytes > 2*pieceBytes && rows > 1 {
		return r.callInPieces(out, rows, max(1, rows*pieceBytes/bytes))
	}
	return r.Func(out, r.args, rows)
}

// pieceBytes is about the most text that a Func is given between two looks for a cancellation.
const pieceBytes = 1 << 20

func (r *Runner) callInPieces(out *vector.Vector, rows, step int) error {
	var result vector.Vector
	views, args := make([]vector.Vector, len(r.args)), make([]*vector.Vector, len(r.args))
	for lo := 0; lo < rows; lo += step {
		r.Watch.Spend(pieceBytes)
		hi := min(rows, lo+step)
		for i, arg := range r.args {
			views[i], args[i] = arg.Slice(lo, hi), &views[i]
		}
		result.Reset(r.Result)
		if err := r.Func(&result, args, hi-lo); err != nil {
			if failure, ok := errors.AsType[*RowError](err); ok {
				return Blame(lo+failure.Row, err)
			}
			return err
		}
		if len(out.Data)+len(result.Data) > MaxTextBytes {
			return Blame(lo, ErrTooMuchText)
		}
		out.AppendRange(&result, 0, hi-lo)
	}
	return nil
}

// runAll runs the Func on every stored value of r.args.
func (r *Runner) runAll(rows int) error {
	if err := r.call(&r.out, rows); err != nil || r.SeesNulls {
		return err
	}
	for _, arg := range r.args {
		if !arg.Const && len(arg.Nulls) > 0 {
			flags := vector.Cast[uint8](r.out.NullFlags())
			for i, null := range vector.Cast[uint8](arg.Nulls[:len(flags)]) {
				flags[i] |= null
			}
		}
	}
	return nil
}

// runLive runs the Func on exactly the rows that are selected and need it.
func (r *Runner) runLive(args []*vector.Vector, rows int, sel []uint32) error {
	r.live, r.null = Selection(r.live, sel, rows), r.null[:0]
	for _, arg := range args {
		if !r.SeesNulls {
			r.live, r.null = SplitNulls(arg, r.live, r.null)
		}
	}
	for i, arg := range args {
		if r.args[i] = arg; !arg.Const {
			r.args[i] = &r.scratch[i]
			r.args[i].Reset(arg.Type)
			r.args[i].AppendRows(arg, r.live)
		}
	}
	if len(r.live) > 0 {
		if err := r.call(&r.gathered, len(r.live)); err != nil {
			if failure, ok := errors.AsType[*RowError](err); ok {
				return Blame(int(r.live[failure.Row]), err)
			}
			return Blame(int(r.live[0]), err)
		}
	}
	r.merger.Reset(r.Result, rows)
	r.merger.Spread(&r.gathered, r.live)
	r.merger.SetNull(r.null)
	r.out.Reset(r.Result)
	r.merger.AppendTo(&r.out)
	return nil
}
