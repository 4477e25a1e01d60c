// Package function is the registry of scalar functions and operators. Each is one entry: its
// names, description and example, and a kernel for each signature. The planner resolves calls
// here and the executor runs them, so the two cannot disagree on a type.
//
// The registry and a Resolved are immutable. A kernel.Runner belongs to one goroutine.
package function

import (
	"slices"
	"strings"
	"time"

	"freshet/internal/calendar"
	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/kernel"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

//go:generate go run ./reference ../..

// Volatility says what a result depends on besides the arguments.
type Volatility uint8

// The volatilities.
const (
	Immutable Volatility = iota // nothing
	Stable                      // the statement's time zone, clock or catalog
	Volatile                    // each call may differ
)

// Function is a registry entry.
type Function struct {
	// Name is the one in plans, and Substrait's where it has the function.
	Name string
	// Aliases are other names and operator symbols.
	Aliases     []string
	Description string
	// Example is a SQL expression, and Gives the text of its value unless that varies.
	Example, Gives string
	// Parameters names the arguments, where a call may do so.
	Parameters []string

	urn        string // empty for Freshet's own extension
	seesNulls  bool
	readsZone  bool // when an argument is a timestamptz
	volatile   bool
	hasEffects bool
	// readsCatalog and alias are as in Resolved.
	readsCatalog bool
	alias        types.Alias
	comparison   *compare.Op
	overloads    []overload
}

// Group is the functions on one topic.
type Group struct {
	Title     string
	Functions []*Function
}

// Groups returns the whole registry, in the order of the reference.
func Groups() []Group { return groups }

var groups = []Group{
	{"Comparison", comparisons},
	{"Logic and conditions", conditions},
	{"Arithmetic", arithmetic},
	{"Rounding", rounding},
	{"Mathematics", slices.Concat(mathematics, wholeNumbers, randoms)},
	{"Trigonometry", trigonometry},
	{"Dates and times", slices.Concat(bucketFunctions, gapFunctions, times, precisions, intervals, clocks)},
	{"Formatting", formats},
	{"Text", slices.Concat(texts, unicodeFunctions, quoting)},
	{"Bytes", binaries},
	{"Patterns", slices.Concat(patterns, regexps)},
	{"Arrays", slices.Concat(arrayFunctions, arraySearches)},
	{"JSON", slices.Concat(jsonReaders, jsonRecords, jsonBuilders)},
	{"UUIDs", uuidFunctions},
}

var byName = func() map[string][]*Function {
	index := map[string][]*Function{}
	for _, group := range append(slices.Clip(groups), Group{Functions: ServerFunctions}) {
		for _, f := range group.Functions {
			for _, name := range append([]string{f.Name}, f.Aliases...) {
				index[name] = append(index[name], f)
			}
		}
	}
	return index
}()

// Names lists the names and aliases that can be written as a call, in order.
func Names() []string {
	var names []string
	for name := range byName {
		if !IsOperator(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// IsCalledByName tells a function that queries call by this name from one that stands behind an
// operator or other syntax, as add does. Its example shows which.
func IsCalledByName(name string) bool {
	return slices.ContainsFunc(byName[name], func(f *Function) bool { return name != f.Name || strings.Contains(f.Example, name+"(") })
}

// Parameters returns the names that a call may give its arguments, and whether those that it skips are 0.
func Parameters(name string) (names []string, optional bool) {
	for _, f := range byName[name] {
		names, optional = f.Parameters, len(f.overloads[0].params) == 0
	}
	return names, optional
}

// IsOperator tells a symbol from a name.
func IsOperator(name string) bool { return name != "" && (name[0] < 'a' || name[0] > 'z') }

// Resolved is a function chosen for the types of its arguments.
type Resolved struct {
	Name, URN string
	// Args are the types that the caller must cast the arguments to.
	Args       []types.Type
	Result     types.Type
	Volatility Volatility
	// ReadsClock marks now() and its kin, as against the Stable functions of the time zone alone.
	ReadsClock bool
	// ReadsCatalog marks the functions that ask a Catalog, and so take OIDs.
	ReadsCatalog bool
	// Alias is that of the result.
	Alias types.Alias

	function *Function
	overload *overload
}

// call is what a kernel is built for.
type call struct {
	*Resolved
	now      time.Time
	location *time.Location
	server   Server
	watch    halt.Watch
}

// zoneOf returns the zone whose wall clock a value of type t is read in.
func (c call) zoneOf(t types.Type) *calendar.Zone {
	if t.Kind == types.KindTimestampTZ {
		return calendar.NewZone(c.location)
	}
	return calendar.NewZone(time.UTC)
}

// NewRunner returns the function's kernel for a statement's clock and time zone. server may be nil.
func (r *Resolved) NewRunner(now time.Time, zone *time.Location, server Server, watch halt.Watch) *kernel.Runner {
	return &kernel.Runner{
		Func:       r.overload.build(call{r, now, zone, server, watch}),
		Watch:      watch,
		Result:     r.Result,
		SeesNulls:  r.function.seesNulls,
		Volatile:   r.Volatility == Volatile,
		HasEffects: r.function.hasEffects,
	}
}

// TightResult is Result without the decimals that the call makes zero, as round does, given the
// arguments that are constants and nil for the others. Casting the result to it changes no value.
func (r *Resolved) TightResult(constants []*vector.Vector) types.Type {
	if r.overload.tighten == nil || constants[len(constants)-1] == nil || constants[len(constants)-1].IsNull(0) {
		return r.Result
	}
	return r.overload.tighten(r, kernel.Row{Args: constants})
}

// Comparison returns the test that the function is, if it is one of the six comparisons or a
// test for NULL.
func (r *Resolved) Comparison() (compare.Op, bool) {
	if r.function.comparison == nil {
		return 0, false
	}
	return *r.function.comparison, true
}

// Fold applies a function that does not read the clock to one row. The result is flat.
func Fold(r *Resolved, args []*vector.Vector, zone *time.Location) (*vector.Vector, error) {
	if r.ReadsClock {
		return nil, sqlerr.New(sqlerr.Internal, "%s has no value before the statement runs", r.Name)
	}
	result := vector.New(r.Result)
	if err := r.NewRunner(time.Time{}, zone, nil, halt.Watch{}).RunInto(result, args, 1, nil); err != nil {
		return nil, kernel.Cause(err)
	}
	return result, nil
}

func (f *Function) urnOf(o *overload) string {
	switch {
	case o.urn != "":
		return o.urn
	case f.urn != "":
		return f.urn
	}
	return plan.URNFreshet
}
