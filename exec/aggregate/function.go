// Package aggregate holds each aggregate function once, as a flat state that can be updated,
// merged, run over window frames, encoded and finished. GROUP BY, windows, push queries and the
// summary nodes of SSTables all use these same states.
//
// Resolve finds a Function, which is immutable. Its States are an array indexed by group number,
// hold no pointer per group, and belong to one goroutine.
package aggregate

import (
	"strings"

	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Function is an aggregate with its argument types settled.
type Function struct {
	// Name and URN identify it in a plan. Resolving Name and Args again gives the same function.
	Name, URN string
	// Args are the types to which the caller casts the arguments.
	Args   []types.Type
	Result types.Type
	// Fields are the columns of an encoded state.
	Fields []types.Type
	// Retractable says that a row can be taken back exactly.
	Retractable bool
	// IgnoresRepeats says that adding the same arguments again changes nothing.
	IgnoresRepeats bool
	// Counts says that the result over no rows is 0. That of every other function is NULL.
	Counts bool
	// HasSetting says that the last argument must be the same in every row of a group.
	HasSetting bool
	// TakesJSON says that the caller converts each argument with to_json, in place of a cast.
	TakesJSON bool
	Pick      Pick
	Ordering  Ordering

	family family
	// partial makes the result the packed state.
	partial bool
	// nullable flags the arguments in which a NULL does not keep a row from counting.
	nullable []bool
	// order is that of the rows within a group, unless the function is Unordered.
	order     []SortKey
	newKernel func(f *Function) kernel
	// byRank is the reduce of a collection that selects.
	byRank func(dst *vector.Vector, m *members) error
}

// Pick is the one row on which an aggregate's result depends, if there is such a row.
type Pick uint8

// The picks. The first two go by the first argument, the others by the arguments after it.
const (
	NoPick Pick = iota
	Least
	Greatest
	First
	Last
)

// family is a kind of state. Functions of one family differ only in how they finish, or pick.
type family uint8

const (
	counting family = iota
	summing
	picking
	spreading
	quantiles
	distincts
	// unsummarized states have no part in summary nodes.
	unsummarized
)

// Version names the meaning of encoded states and of summary nodes. Whoever stores either must
// store it too, and not use those of another version.
const Version = 1

// resolver returns nil if the arguments do not fit.
type resolver func(args []types.Type) *Function

// Resolve finds the aggregate that takes arguments of the given types. types.Null stands for an
// argument whose type is still open.
func Resolve(name string, args []types.Type) (*Function, error) {
	if !Is(name) {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "aggregate %s does not exist", name)
	}
	canonical := name
	if target, ok := aliases[name]; ok {
		canonical = target
	}
	def := registry[canonical]
	var f *Function
	if def.resolve != nil {
		f = def.resolve(args)
	}
	if f == nil {
		spelt := make([]string, len(args))
		for i, t := range args {
			spelt[i] = t.String()
		}
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(spelt, ", ")).
			WithHint("%s takes %s", name, def.usage)
	}
	f.Name = canonical
	return f, nil
}

// settle gives an argument whose type is open the type that the function prefers.
func settle(t, preferred types.Type) types.Type {
	if t == types.Null {
		return preferred
	}
	return t
}

// arithmeticURN is where Substrait defines sum, avg, min and max over a type.
func arithmeticURN(t types.Type) string {
	switch {
	case t.Kind == types.KindDecimal:
		return plan.URNArithmeticDecimal
	case t.IsNumber():
		return plan.URNArithmetic
	}
	return plan.URNFreshet
}
