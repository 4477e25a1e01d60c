package plan

import (
	"slices"
	"strings"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"github.com/substrait-io/substrait-protobuf/go/substraitpb/extensions"
)

// The extensions that define the functions in a plan.
const (
	URNAggregateGeneric  = "extension:io.substrait:functions_aggregate_generic"
	URNArithmetic        = "extension:io.substrait:functions_arithmetic"
	URNArithmeticDecimal = "extension:io.substrait:functions_arithmetic_decimal"
	URNBoolean           = "extension:io.substrait:functions_boolean"
	URNComparison        = "extension:io.substrait:functions_comparison"
	URNLogarithmic       = "extension:io.substrait:functions_logarithmic"
	URNRounding          = "extension:io.substrait:functions_rounding"
	URNRoundingDecimal   = "extension:io.substrait:functions_rounding_decimal"
	URNString            = "extension:io.substrait:functions_string"
	// URNFreshet holds the functions that Substrait does not define.
	URNFreshet = "extension:freshet:functions"
)

// Extensions numbers the functions that one plan calls. The zero value is ready.
type Extensions struct {
	urns      []string
	functions []declaredFunction
}

type declaredFunction struct {
	urn  uint32
	name string
}

// Anchor returns the number by which the plan refers to a function.
func (e *Extensions) Anchor(urn, name string) uint32 {
	return anchor(&e.functions, declaredFunction{anchor(&e.urns, urn), name})
}

// anchor returns item's place in list, from 1, adding it if it is new.
func anchor[T comparable](list *[]T, item T) uint32 {
	if at := slices.Index(*list, item); at >= 0 {
		return uint32(at + 1)
	}
	*list = append(*list, item)
	return uint32(len(*list))
}

// Declare writes every anchor given out so far into p.
func (e *Extensions) Declare(p *pb.Plan) {
	p.ExtensionUrns, p.Extensions = nil, nil
	for i, urn := range e.urns {
		p.ExtensionUrns = append(p.ExtensionUrns, &extensions.SimpleExtensionURN{ExtensionUrnAnchor: uint32(i + 1), Urn: urn})
	}
	for i, function := range e.functions {
		p.Extensions = append(p.Extensions, &extensions.SimpleExtensionDeclaration{
			MappingType: &extensions.SimpleExtensionDeclaration_ExtensionFunction_{
				ExtensionFunction: &extensions.SimpleExtensionDeclaration_ExtensionFunction{
					ExtensionUrnReference: function.urn, FunctionAnchor: uint32(i + 1), Name: function.name,
				},
			},
		})
	}
}

// FunctionNames maps p's anchors to function names, without their ":signature" suffixes.
func FunctionNames(p *pb.Plan) map[uint32]string {
	names := make(map[uint32]string, len(p.GetExtensions()))
	for _, declaration := range p.GetExtensions() {
		if function := declaration.GetExtensionFunction(); function != nil {
			names[function.GetFunctionAnchor()], _, _ = strings.Cut(function.GetName(), ":")
		}
	}
	return names
}
