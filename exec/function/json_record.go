package function

import (
	"freshet/internal/jsonb"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

var jsonRecords = []*Function{{
	Name: "json_record", Description: "An object whose members are to be columns, and an error for any other value.",
	Example: `(SELECT a FROM json_to_record('{"a": 1}') AS r(a int))`, Gives: "1",
	overloads: []overload{
		takes(jsonBinary).gives(jsonBinary, shared(kernel.EachText(requireObject))),
		takes(jsonText).gives(jsonText, shared(kernel.EachText(requireObject))),
	},
}}

func requireObject(dst []byte, r kernel.Row) ([]byte, error) {
	if kind := jsonb.KindOf(r.Bytes(0)); kind != jsonb.Object {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a record needs a JSON object, not a JSON %s", kind)
	}
	return append(dst, r.Bytes(0)...), nil
}
