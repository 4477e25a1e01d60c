package function

import (
	"freshet/internal/kernel"
	"freshet/internal/types"
)

// param is a kind of type, or one of the wildcards. A decimal argument keeps its precision and
// scale, and all timestamps of a call take the finest precision among its arguments.
type param uint8

const (
	boolean     = param(types.KindBool)
	smallint    = param(types.KindInt16)
	integer     = param(types.KindInt32)
	bigint      = param(types.KindInt64)
	float4      = param(types.KindFloat32)
	float8      = param(types.KindFloat64)
	numeric     = param(types.KindDecimal)
	text        = param(types.KindText)
	bytea       = param(types.KindBytes)
	date        = param(types.KindDate)
	timestamp   = param(types.KindTimestamp)
	timestamptz = param(types.KindTimestampTZ)
	interval    = param(types.KindInterval)
	timeOfDay   = param(types.KindTime)
	uuid        = param(types.KindUUID)
	jsonText    = param(types.KindJSON)
	jsonBinary  = param(types.KindJSONB)
)

// arrayOf, added to a kind, makes its array.
const (
	arrayOf      param = 64
	textArray          = arrayOf + text
	integerArray       = arrayOf + integer
)

// The wildcards.
const (
	anything   param = 255 - iota // each argument keeps its type
	anyElement                    // all such arguments, and the elements of each anyArray, take their common type
	anyArray
	common   // all arguments take their common type
	compared // all arguments take the type in which they compare
)

func (p param) isWildcard() bool { return p >= compared }

// wanted returns the type that p asks for, less its precision. Any type is types.Null.
func (p param) wanted() types.Type {
	switch {
	case p == anyArray:
		return types.ArrayOf(types.Null)
	case p.isWildcard():
		return types.Null
	case p > arrayOf:
		return types.ArrayOf((p - arrayOf).wanted())
	}
	return types.Type{Kind: types.Kind(p)}
}

// overload is one signature and its kernel.
type overload struct {
	params   []param
	variadic bool // the last parameter repeats
	exact    bool // no argument is widened to fit
	result   param
	// readsClock and readsZone mark a result that depends on the statement, whatever the arguments.
	readsClock, readsZone bool
	// derive gives a numeric result's precision and scale. Without it they are the first argument's.
	derive func(args []types.Type) (types.Type, error)
	// tighten gives a narrower type that holds every result, from the last argument if that is a constant.
	tighten func(r *Resolved, constants kernel.Row) types.Type
	build   builder
	urn     string // where it is not the function's
	// bucketing is set where the function rounds its second argument down by the others.
	bucketing func(call, kernel.Row) (Buckets, error)
}

// builder makes a kernel for one goroutine.
type builder func(call) kernel.Func

// shared is the builder of a kernel that keeps no state.
func shared(f kernel.Func) builder { return func(call) kernel.Func { return f } }

// signature starts an overload.
type signature []param

func takes(params ...param) signature { return params }

func (s signature) gives(result param, build builder) overload {
	return overload{params: s, result: result, build: build}
}

func (o overload) repeating() overload {
	o.variadic = true
	return o
}

func (o overload) exactly() overload {
	o.exact = true
	return o
}

func (o overload) in(urn string) overload {
	o.urn = urn
	return o
}

func (o overload) derived(derive func([]types.Type) (types.Type, error)) overload {
	o.derive = derive
	return o
}

func (o overload) tightened(tighten func(*Resolved, kernel.Row) types.Type) overload {
	o.tighten = tighten
	return o
}

func (o overload) byClock() overload {
	o.readsClock = true
	return o
}

func (o overload) byZone() overload {
	o.readsZone = true
	return o
}

// optionalFrom returns o with its first few parameters, with one more, and so on up to all.
func (o overload) optionalFrom(required int) (overloads []overload) {
	for params, variadic := o.params, o.variadic; required <= len(params); required++ {
		o.params, o.variadic = params[:required], variadic && required == len(params)
		overloads = append(overloads, o)
	}
	return overloads
}

func (o overload) lastOptional() []overload { return o.optionalFrom(len(o.params) - 1) }

// valueOr returns an optional argument.
func valueOr[T types.Fixed](r kernel.Row, arg int, fallback T) T {
	if arg < len(r.Args) {
		return kernel.Get[T](r, arg)
	}
	return fallback
}

func (o *overload) param(i int) param { return o.params[min(i, len(o.params)-1)] }

// Signature describes one overload, for the reference.
type Signature struct {
	URN string
	// Params and Result have no precision, and KindNull for any type or any element.
	Params   []types.Type
	Result   types.Type
	Variadic bool
	// SameType says that the arguments of any type, and such a result, all have one type.
	SameType bool
}

// Signatures lists what the function takes and gives.
func (f *Function) Signatures() []Signature {
	signatures := make([]Signature, len(f.overloads))
	for i, o := range f.overloads {
		s := Signature{URN: f.urnOf(&o), Result: o.result.wanted(), Variadic: o.variadic}
		for _, p := range o.params {
			s.Params = append(s.Params, p.wanted())
			s.SameType = s.SameType || p.isWildcard() && p != anything
		}
		signatures[i] = s
	}
	return signatures
}
