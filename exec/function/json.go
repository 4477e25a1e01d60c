package function

import (
	"slices"
	"strconv"
	"unsafe"

	"freshet/internal/array"
	"freshet/internal/jsonb"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

var jsonReaders = slices.Concat(
	[]*Function{
		extraction("json_get", "->", "The member with a key, or the element at an index from 0 or back from -1; else NULL.",
			`'{"a": [1, 2]}'::jsonb -> 'a' -> -1`, "2", false, extractor{text, memberOf}, extractor{bigint, elementAt}),
		extraction("json_get_text", "->>", "The same as text: a string loses its quotes, and null is NULL.",
			`'{"a": "x"}'::json ->> 'a'`, "x", true, extractor{text, memberOf}, extractor{bigint, elementAt}),
		extraction("json_get_path", "#>", "The value at the end of a path of keys and indexes, or NULL.",
			`'{"a": ["x"]}'::jsonb #> '{a,0}'`, `"x"`, false, extractor{textArray, alongArray}),
		extraction("json_get_path_text", "#>>", "The same as text.", `'{"a": ["x"]}'::jsonb #>> '{a,0}'`, "x", true, extractor{textArray, alongArray}),
	},
	forJSONAndJSONB(func(name string, t param) []*Function {
		return []*Function{
			{
				Name: name + "_extract_path", Description: "As #>, with each step an argument.",
				Example: name + `_extract_path('{"a": [5]}', 'a', '0')`, Gives: "5",
				overloads: []overload{takes(t, text).gives(t, extracting(alongArguments, false)).repeating()},
			},
			{
				Name: name + "_extract_path_text", Description: "As #>>, with each step an argument.",
				Example: name + `_extract_path_text('{"a": "x"}', 'a')`, Gives: "x",
				overloads: []overload{takes(t, text).gives(text, extracting(alongArguments, true)).repeating()},
			},
			{
				Name: name + "_typeof", Description: "object, array, string, number, boolean or null.", Example: name + "_typeof('1.5')", Gives: "number",
				overloads: []overload{takes(t).gives(text, building(func(dst []byte, r kernel.Row) ([]byte, error) {
					return append(dst, jsonb.KindOf(r.Bytes(0)).String()...), nil
				}))},
			},
			{
				Name: name + "_array_length", Description: "The number of elements of a JSON array.", Example: name + "_array_length('[1, [2, 3]]')", Gives: "2",
				overloads: []overload{takes(t).gives(integer, shared(kernel.EachRow(func(r kernel.Row) (int32, error) {
					return int32(jsonb.Len(r.Bytes(0))), expectJSON(r.Bytes(0), jsonb.Array)
				})))},
			},
		}
	}),
	[]*Function{
		containment("jsonb_contains", "@>", "Whether the first has all the members and elements of the second, at the same depths.",
			`'{"a": [1, 2], "b": 3}'::jsonb @> '{"a": [2]}'`, 0, 1),
		containment("jsonb_contained", "<@", "Whether the second contains the first.", `'[2]' <@ '[1, 2]'::jsonb`, 1, 0),
		{
			Name: "jsonb_exists", Aliases: []string{"?"}, Description: "Whether a text is a key of an object or a string of an array.",
			Example: `'{"a": 1}'::jsonb ? 'a'`, Gives: "t",
			overloads: []overload{takes(jsonBinary, text).gives(boolean, shared(kernel.EachRow(func(r kernel.Row) (bool, error) {
				return jsonb.Has(r.Bytes(0), r.Text(1)), nil
			})))},
		},
		existence("jsonb_exists_any", "?|", "Whether any of the texts is.", `'{"a": 1}'::jsonb ?| '{a,b}'`, false),
		existence("jsonb_exists_all", "?&", "Whether each of the texts is.", `'["a", "b"]'::jsonb ?& '{a,b}'`, true),
		{
			Name: "is_json", Description: "Whether a text is JSON, of the kind that the second argument names: value, scalar, array or object.",
			Example: `'[1]' IS JSON ARRAY`, Gives: "t",
			overloads: []overload{takes(text, text).gives(boolean, shared(kernel.EachRow(isJSON)))},
		},
		itemList("json_elements", "The elements of a JSON array.", `json_elements('[1, "a"]'::jsonb)`, `{1,"\"a\""}`, jsonb.Array, asJSON),
		itemList("json_elements_text", "The elements as text.", `json_elements_text('[null, "a"]'::jsonb)`, "{NULL,a}", jsonb.Array, asText),
		itemList("json_keys", "The keys of an object.", `json_keys('{"a": 1, "b": 2}'::jsonb)`, "{a,b}", jsonb.Object, asKey),
		itemList("json_values", "The values of an object.", `json_values('{"a": 1, "b": 2}'::jsonb)`, "{1,2}", jsonb.Object, asJSON),
		itemList("json_values_text", "The values as text.", `json_values_text('{"a": "x"}'::jsonb)`, "{x}", jsonb.Object, asText),
	},
)

// forJSONAndJSONB lists functions that PostgreSQL has under two names, one for each type.
func forJSONAndJSONB(functions func(typeName string, t param) []*Function) []*Function {
	return slices.Concat(functions("json", jsonText), functions("jsonb", jsonBinary))
}

// finder returns the part of the first argument that the others name, or nil. The keys of an
// object are unique in JSONB.
type finder func(r kernel.Row, unique bool) []byte

type extractor struct {
	by   param
	find finder
}

func extraction(name, symbol, description, example, gives string, givesText bool, extractors ...extractor) *Function {
	f := &Function{Name: name, Aliases: []string{symbol}, Description: description, Example: example, Gives: gives}
	for _, t := range []param{jsonBinary, jsonText} {
		result := t
		if givesText {
			result = text
		}
		for _, e := range extractors {
			f.overloads = append(f.overloads, takes(t, e.by).gives(result, extracting(e.find, givesText)))
		}
	}
	return f
}

func extracting(find finder, givesText bool) builder {
	return func(c call) kernel.Func {
		unique := c.Args[0] == types.JSONB
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			switch found := find(r, unique); {
			case found == nil, givesText && jsonb.KindOf(found) == jsonb.Null:
				return nil, nil
			case givesText:
				return jsonb.AppendText(dst, found), nil
			default:
				return append(dst, found...), nil
			}
		})
	}
}

func memberOf(r kernel.Row, unique bool) []byte { return jsonb.Field(r.Bytes(0), r.Text(1), unique) }

// elementAt takes a JSONB scalar for an array of one element, as PostgreSQL does.
func elementAt(r kernel.Row, isJSONB bool) []byte {
	value, at := r.Bytes(0), arrayPosition(r, 1)
	if isJSONB && jsonb.KindOf(value) < jsonb.Array && (at == 0 || at == -1) {
		return value
	}
	return jsonb.Element(value, at)
}

var textLayout = array.LayoutOf(types.Text)

// elementText views a packed element of text that is not NULL.
func elementText(element []byte) string {
	value := array.Bytes(element)
	return unsafe.String(unsafe.SliceData(value), len(value))
}

func alongArray(r kernel.Row, unique bool) []byte {
	value := jsonb.Trim(r.Bytes(0))
	for step := range textLayout.Elements(r.Bytes(1)) {
		if array.IsNull(step) {
			return nil
		}
		value = jsonb.Step(value, elementText(step), unique)
	}
	return value
}

func alongArguments(r kernel.Row, unique bool) []byte {
	value := r.Bytes(0)
	for arg := 1; arg < len(r.Args); arg++ {
		value = jsonb.Step(value, r.Text(arg), unique)
	}
	return value
}

func expectJSON(value []byte, wanted jsonb.Kind) error {
	if kind := jsonb.KindOf(value); kind != wanted {
		return sqlerr.New(sqlerr.InvalidParameterValue, "a JSON %s is needed, and %s is a JSON %s", wanted, strconv.Quote(string(value[:min(len(value), 60)])), kind)
	}
	return nil
}

func containment(name, symbol, description, example string, whole, part int) *Function {
	return &Function{
		Name: name, Aliases: []string{symbol}, Description: description, Example: example, Gives: "t",
		overloads: []overload{takes(jsonBinary, jsonBinary).gives(boolean, func(call) kernel.Func {
			var matcher jsonb.Matcher
			return kernel.EachRow(func(r kernel.Row) (bool, error) { return matcher.Contains(r.Bytes(whole), r.Bytes(part)), nil })
		})},
	}
}

// existence skips the NULLs among its texts.
func existence(name, symbol, description, example string, all bool) *Function {
	return &Function{
		Name: name, Aliases: []string{symbol}, Description: description, Example: example, Gives: "t",
		overloads: []overload{takes(jsonBinary, textArray).gives(boolean, shared(kernel.EachRow(func(r kernel.Row) (bool, error) {
			for key := range textLayout.Elements(r.Bytes(1)) {
				if !array.IsNull(key) && jsonb.Has(r.Bytes(0), elementText(key)) != all {
					return !all, nil
				}
			}
			return all, nil
		})))},
	}
}

func isJSON(r kernel.Row) (bool, error) {
	kind, wanted := jsonb.KindOf(r.Bytes(0)), r.Text(1)
	fits := wanted == "value" || wanted == "scalar" && kind < jsonb.Array || wanted == kind.String()
	return fits && jsonb.Validate(r.Bytes(0)) == nil, nil
}

// itemForm is what an array holds of each item of a JSON value.
type itemForm uint8

const (
	asJSON itemForm = iota
	asText
	asKey
)

func itemList(name, description, example, gives string, container jsonb.Kind, form itemForm) *Function {
	build := func(call) kernel.Func {
		var scratch []byte
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			for key, item := range jsonb.Items(r.Bytes(0)) {
				if form == asKey {
					item = key
				}
				switch {
				case form == asJSON:
					dst = array.AppendBytes(dst, item)
				case jsonb.KindOf(item) == jsonb.Null:
					dst = textLayout.AppendNull(dst)
				default:
					scratch = jsonb.AppendText(scratch[:0], item)
					dst = array.AppendBytes(dst, scratch)
				}
			}
			return dst, expectJSON(r.Bytes(0), container)
		})
	}
	f := &Function{Name: name, Description: description, Example: example, Gives: gives}
	for _, t := range []param{jsonBinary, jsonText} {
		result := textArray
		if form == asJSON {
			result = arrayOf + t
		}
		f.overloads = append(f.overloads, takes(t).gives(result, build))
	}
	return f
}
