package main

import (
	"fmt"
	"slices"
	"strings"

	"freshet/exec/aggregate"
	"freshet/exec/function"
	"freshet/internal/plan"
	"freshet/internal/types"
)

// implementation is one signature, in Substrait's names for types.
type implementation struct {
	args     []string
	result   string
	variadic bool
}

func extension() []byte {
	file := fmt.Appendf(nil, "# Written by `make generate` from exec/function and exec/aggregate.\nurn: %s\nscalar_functions:\n", plan.URNFreshet)
	for _, group := range function.Groups() {
		for _, f := range group.Functions {
			file = appendFunction(file, f.Name, f.Description, scalarImplementations(f))
		}
	}
	file = append(file, "aggregate_functions:\n"...)
	for _, name := range aggregate.Names() {
		if _, description := aggregate.Describe(name); description != "" {
			file = appendFunction(file, name, description, aggregateImplementations(name))
		}
	}
	return file
}

func appendFunction(file []byte, name, description string, implementations []implementation) []byte {
	if len(implementations) == 0 {
		return file
	}
	file = fmt.Appendf(file, "  - name: %q\n    description: %q\n    impls:\n", name, description)
	for _, impl := range implementations {
		args := make([]string, len(impl.args))
		for i, arg := range impl.args {
			args[i] = fmt.Sprintf("{value: %q}", arg)
		}
		variadic := ""
		if impl.variadic {
			variadic = " variadic: {min: 1, parameterConsistency: INCONSISTENT},"
		}
		file = fmt.Appendf(file, "      - {args: [%s],%s return: %q}\n", strings.Join(args, ", "), variadic, impl.result)
	}
	return file
}

var substraitNames = [...]string{
	types.KindNull: "any", types.KindBool: "boolean", types.KindInt16: "i16", types.KindInt32: "i32", types.KindInt64: "i64",
	types.KindFloat32: "fp32", types.KindFloat64: "fp64", types.KindDecimal: "decimal<P,S>", types.KindText: "string",
	types.KindBytes: "binary", types.KindDate: "date", types.KindTimestamp: "precision_timestamp<T>",
	types.KindTimestampTZ: "precision_timestamp_tz<T>", types.KindInterval: "interval_compound<6>",
	types.KindTime: "precision_time<6>",
	types.KindUUID: "uuid", types.KindJSON: "string", types.KindJSONB: "string", types.KindArray: "list<any1>",
}

// samples has a type of each kind, in the order of kinds from KindBool.
var samples = []types.Type{
	types.Bool, types.Int16, types.Int32, types.Int64, types.Float32, types.Float64, types.Decimal(10, 2),
	types.Text, types.Bytes, types.Date, types.Timestamp, types.TimestampTZ, types.Interval,
}

// resultName spells a result from what it is for the samples.
func resultName(result types.Type, args []types.Type) string {
	switch sample := samples[types.KindDecimal-1]; {
	case result.IsArray():
		return "list<" + resultName(result.Element(), args) + ">"
	case result.IsTimestamp() && !slices.ContainsFunc(args, types.Type.IsTimestamp):
		return strings.Replace(substraitNames[result.Kind], "<T>", "<6>", 1)
	case result.Kind != types.KindDecimal, result == sample:
		return substraitNames[result.Kind]
	case !slices.Contains(args, sample):
		return fmt.Sprintf("decimal<%d,%d>", result.Precision, result.Scale)
	case result.Scale == 0:
		return fmt.Sprintf("precision = min(P - S + %d, 38)\ndecimal<precision,0>", result.Precision-(sample.Precision-sample.Scale))
	default:
		return fmt.Sprintf("precision = min(P + %d, 38)\ndecimal<precision,S>", result.Precision-sample.Precision)
	}
}

func sampleOf(t types.Type) types.Type {
	switch {
	case t.IsArray():
		return types.ArrayOf(sampleOf(t.Element()))
	case int(t.Kind) > len(samples):
		return t
	}
	return samples[max(t.Kind, 1)-1]
}

func paramName(t types.Type, sameType bool) string {
	switch {
	case t.IsArray():
		return "list<" + paramName(t.Element(), sameType) + ">"
	case t == types.Null && sameType:
		return "any1"
	}
	return substraitNames[t.Kind]
}

func scalarImplementations(f *function.Function) (implementations []implementation) {
	for _, s := range f.Signatures() {
		if s.URN != plan.URNFreshet {
			continue
		}
		impl := implementation{variadic: s.Variadic}
		var args []types.Type
		for _, t := range s.Params {
			impl.args, args = append(impl.args, paramName(t, s.SameType)), append(args, sampleOf(t))
		}
		resolved, err := function.Resolve(f.Name, args)
		if err != nil {
			panic(err)
		}
		if impl.result = resultName(resolved.Result, args); s.Result.Kind == types.KindNull || s.Result.IsArray() {
			impl.result = paramName(s.Result, true)
		}
		implementations = append(implementations, impl)
	}
	return implementations
}

// aggregateSignatures tries the samples as arguments, and keeps the lists that need no cast. A
// third argument is always a row's _seq.
func aggregateSignatures(name string) (signatures []*aggregate.Function) {
	lists := [][]types.Type{nil}
	for _, first := range samples {
		lists = append(lists, []types.Type{first})
	}
	for _, second := range samples {
		for _, rest := range [][]types.Type{{second}, {second, types.Int64}} {
			for _, first := range samples {
				lists = append(lists, append([]types.Type{first}, rest...))
			}
		}
	}
	for _, args := range lists {
		if f, err := aggregate.Resolve(name, args); err == nil && slices.Equal(f.Args, args) {
			signatures = append(signatures, f)
		}
	}
	return signatures
}

// aggregateImplementations writes a run of signatures that covers every first argument as one.
func aggregateImplementations(name string) (implementations []implementation) {
	own := slices.DeleteFunc(aggregateSignatures(name), func(f *aggregate.Function) bool { return f.URN != plan.URNFreshet })
	for len(own) > 0 {
		f, covered := own[0], 1
		impl := implementation{result: resultName(f.Result, f.Args)}
		for _, arg := range f.Args {
			impl.args = append(impl.args, substraitNames[arg.Kind])
		}
		if last := len(samples) - 1; last < len(own) && f.Args[0] == samples[0] && own[last].Args[0] == samples[last] {
			impl.args[0], covered = "any1", len(samples)
			if own[last].Result != f.Result {
				impl.result = "any1"
			}
		}
		implementations, own = append(implementations, impl), own[covered:]
	}
	return implementations
}
