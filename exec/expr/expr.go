// Package expr compiles Substrait expressions and evaluates them on batches.
//
// Compile runs once for each execution: it makes parameters and the clock constants, folds what
// is constant, and finds the conditions that storage can test. The Expr is immutable and may be
// shared. Each goroutine evaluates it through its own Evaluator, which owns the buffers.
package expr

import (
	"bytes"
	"slices"
	"time"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/function"
	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Env is what one execution adds to a plan.
type Env struct {
	// Functions maps the plan's anchors to names.
	Functions map[uint32]string
	// Params has one row for each parameter.
	Params []*vector.Vector
	Now    time.Time
	Zone   *time.Location
	// Server may be nil.
	Server function.Server
	Watch  halt.Watch
	// Subquery, unless nil, runs a relation that gives one value.
	Subquery func(*pb.Rel) (SubqueryResult, error)
}

type kind uint8

const (
	fieldKind    kind = iota
	constantKind      // value
	callKind          // function(args)
	castKind          // args[0] as resultType
	caseKind          // args are condition, result, ..., and the result for all other rows
	memberKind        // args[0] IN (the constants of list, args[1:]...)
	failureKind       // failure, for any row that reaches it
)

// Expr is a compiled expression.
type Expr struct {
	kind       kind
	resultType types.Type
	args       []*Expr
	column     int
	value      *vector.Vector // flat, one row
	function   *function.Resolved
	failure    error
	list       constantList
	now        time.Time
	zone       *time.Location
	server     function.Server
	watch      halt.Watch
	// test passes exactly the rows where the expression is true. It says nothing of whether the
	// others are false or NULL.
	test *columnTest
	// lookup, unless nil, stands for the conditions of an OR or a CASE.
	lookup *lookup
}

type constantList struct {
	compare.Predicate
	hasNull bool
}

// Type returns the type of the result.
func (e *Expr) Type() types.Type { return e.resultType }

// Moved returns the expression for an input whose columns have each moved to another place.
func (e *Expr) Moved(place func(column int) int) *Expr {
	moved := *e
	if e.kind == fieldKind {
		moved.column = place(e.column)
	}
	if e.test != nil {
		moved.test = &columnTest{place(e.test.column), e.test.Predicate}
	}
	if e.lookup != nil {
		moved.lookup = e.lookup.moved(place)
	}
	moved.args = make([]*Expr, len(e.args))
	for i, arg := range e.args {
		moved.args[i] = arg.Moved(place)
	}
	return &moved
}

// Columns lists, in order, the input columns that the expression reads.
func (e *Expr) Columns() []int {
	columns := e.appendColumns(nil)
	slices.Sort(columns)
	return slices.Compact(columns)
}

func (e *Expr) appendColumns(columns []int) []int {
	if e.kind == fieldKind {
		return append(columns, e.column)
	}
	for _, arg := range e.args {
		columns = arg.appendColumns(columns)
	}
	return columns
}

// IsVolatile reports whether the expression may give another value each time it is evaluated.
func (e *Expr) IsVolatile() bool {
	return e.kind == callKind && e.function.Volatility == function.Volatile || slices.ContainsFunc(e.args, (*Expr).IsVolatile)
}

// Field returns the input column that the expression is, if it is no more than that.
func (e *Expr) Field() (int, bool) { return e.column, e.kind == fieldKind }

// Constant returns the expression's value as a flat vector of one row, if it is known.
func (e *Expr) Constant() (*vector.Vector, bool) { return e.value, e.kind == constantKind }

// Conjuncts returns the operands of an AND, or else the expression alone.
func (e *Expr) Conjuncts() []*Expr {
	if e.calls("and") {
		return slices.Clone(e.args)
	}
	return []*Expr{e}
}

// Predicate returns a test of one column, in that column's own type, that passes exactly the
// rows where the expression is true.
func (e *Expr) Predicate() (column int, p compare.Predicate, ok bool) {
	if e.test == nil {
		return 0, p, false
	}
	return e.test.column, e.test.Predicate, true
}

// Bucket reports whether the expression rounds a column down to start plus a multiple of width,
// in that column's ticks.
func (e *Expr) Bucket() (column int, width, start int64, ok bool) {
	if column, buckets, ok := e.buckets(); ok {
		width, start, ok = buckets.Grid()
		return column, width, start, ok
	}
	return 0, 0, 0, false
}

// Period is for buckets that are no grid, such as months and the days of a time zone. It finds a
// grid within whose steps the result never changes, while the column is in [from, to].
func (e *Expr) Period(from, to int64) (column int, width, start int64, ok bool) {
	if column, buckets, ok := e.buckets(); ok {
		width, ok = buckets.Step(from, to)
		return column, width, 0, ok
	}
	return 0, 0, 0, false
}

func (e *Expr) buckets() (column int, buckets function.Buckets, ok bool) {
	if e.kind != callKind {
		return 0, buckets, false
	}
	constants := make([]*vector.Vector, len(e.args))
	for i, arg := range e.args {
		constants[i] = arg.value
	}
	input, buckets, ok := e.function.Buckets(constants, e.zone)
	if !ok || e.args[input].kind != fieldKind {
		return 0, buckets, false
	}
	return e.args[input].column, buckets, true
}

// same reports whether two expressions are written alike. It may miss that they are.
func (e *Expr) same(other *Expr) bool {
	switch {
	case e.kind != other.kind || e.resultType != other.resultType || e.column != other.column || e.kind == memberKind || e.kind == failureKind:
		return false
	case e.kind == constantKind:
		return e.value.IsNull(0) == other.value.IsNull(0) && bytes.Equal(e.value.Data, other.value.Data) && slices.Equal(e.value.Offsets, other.value.Offsets)
	case e.kind == callKind && e.function.Name != other.function.Name:
		return false
	}
	return slices.EqualFunc(e.args, other.args, (*Expr).same)
}

func (e *Expr) calls(name string) bool { return e.kind == callKind && e.function.Name == name }

func (e *Expr) isConstant() bool { return e.kind == constantKind }

// is reports whether e is that boolean constant.
func (e *Expr) is(value bool) bool {
	return e.isConstant() && !e.value.IsNull(0) && vector.Values[bool](e.value)[0] == value
}

func constant(value *vector.Vector) *Expr {
	return &Expr{kind: constantKind, resultType: value.Type, value: value}
}

func null(t types.Type) *Expr { return constant(vector.Null(t)) }
