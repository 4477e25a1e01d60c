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
)

// The wildcards.
const (
	anything param = 255 - iota // each argument keeps its type
	common                      // all arguments take their common type
	compared                    // all arguments take the type in which they compare
)

func (p param) isWildcard() bool { return p >= compared }

// overload is one signature and its kernel.
type overload struct {
	params   []param
	variadic bool // the last parameter repeats
	exact    bool // no argument is widened to fit
	result   param
	// derive gives a numeric result's precision and scale. Without it they are the first argument's.
	derive func(args []types.Type) (types.Type, error)
	build  builder
	urn    string // where it is not the function's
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

// lastOptional returns o without its last parameter, and o.
func (o overload) lastOptional() []overload {
	shorter := o
	shorter.params = o.params[:len(o.params)-1]
	return []overload{shorter, o}
}

func (o *overload) param(i int) param { return o.params[min(i, len(o.params)-1)] }

// Signature describes one overload, for the reference.
type Signature struct {
	URN string
	// Params and Result are kinds, with KindNull for any type.
	Params   []types.Kind
	Result   types.Kind
	Variadic bool
	// SameType says that the arguments of any type, and such a result, all have one type.
	SameType bool
}

// Signatures lists what the function takes and gives.
func (f *Function) Signatures() []Signature {
	kindOf := func(p param) types.Kind {
		if p.isWildcard() {
			return types.KindNull
		}
		return types.Kind(p)
	}
	signatures := make([]Signature, len(f.overloads))
	for i, o := range f.overloads {
		s := Signature{URN: f.urnOf(&o), Result: kindOf(o.result), Variadic: o.variadic}
		for _, p := range o.params {
			s.Params = append(s.Params, kindOf(p))
			s.SameType = p == common || p == compared
		}
		signatures[i] = s
	}
	return signatures
}
