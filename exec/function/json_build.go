package function

import (
	"slices"
	"strconv"
	"time"

	"freshet/internal/array"
	"freshet/internal/convert"
	"freshet/internal/jsonb"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

var jsonBuilders = slices.Concat(
	forJSONAndJSONB(func(name string, t param) []*Function {
		colon, comma := " : ", ","
		if t == jsonBinary {
			colon, comma = ": ", ", "
		}
		return []*Function{
			{
				Name: "to_" + name, Description: "Any value as JSON: a number, a boolean, an array, or else a string.",
				Example: "to_" + name + "(ARRAY[1, 2])", Gives: "[1" + comma + "2]", readsZone: true,
				overloads: []overload{takes(anything).gives(t, writingJSON(toJSON))},
			},
			{
				Name: name + "_build_array", Description: "A JSON array of the arguments.",
				Example: name + "_build_array(1, 'a', NULL)", Gives: `[1, "a", null]`, seesNulls: true, readsZone: true,
				overloads: takes(anything).gives(t, writingJSON(buildArray(false))).repeating().lastOptional(),
			},
			{
				Name: name + "_build_object", Description: "An object from arguments that are keys and values in turn.",
				Example: name + "_build_object('a', 1)", Gives: `{"a"` + colon + "1}", seesNulls: true, readsZone: true,
				overloads: takes(anything).gives(t, writingJSON(buildObject(" : ", ", ", false))).repeating().lastOptional(),
			},
			{
				Name: name + "_object", Description: "An object from an array of keys and values in turn, or from an array of each.",
				Example: name + "_object('{a,1}')", Gives: `{"a"` + colon + `"1"}`,
				overloads: takes(textArray, textArray).gives(t, writingJSON(objectOfArrays)).lastOptional(),
			},
			{
				Name: name + "_strip_nulls", Description: "Without the members that are null, at any depth; on request without such elements too.",
				Example: name + `_strip_nulls('[{"a": null}, null]')`, Gives: "[{}" + comma + "null]",
				overloads: takes(t, boolean).gives(t, writingJSON(func(_ *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
					return jsonb.AppendStripped(dst, r.Bytes(0), valueOr(r, 1, false)), nil
				})).lastOptional(),
			},
		}
	}),
	[]*Function{
		{
			Name: "array_to_json", Description: "An array as JSON.", Example: "array_to_json(ARRAY['a'])", Gives: `["a"]`, readsZone: true,
			overloads: []overload{takes(anyArray).gives(jsonText, writingJSON(toJSON))},
		},
		{
			Name: "json_build_array_skip_null", Description: "A JSON array of the arguments that are not NULL.",
			Example: "JSON_ARRAY(1, NULL, 2)", Gives: "[1, 2]", seesNulls: true, readsZone: true,
			overloads: takes(anything).gives(jsonText, writingJSON(buildArray(true))).repeating().lastOptional(),
		},
		{
			Name: "json_build_object_skip_null", Description: "An object of the pairs whose value is not NULL.",
			Example: "JSON_OBJECT('a': 1, 'b': NULL ABSENT ON NULL)", Gives: `{"a" : 1}`, seesNulls: true, readsZone: true,
			overloads: takes(anything).gives(jsonText, writingJSON(buildObject(" : ", ", ", true))).repeating().lastOptional(),
		},
		{
			Name: "json_of_row", Description: "An object, with no spaces, from column names and values in turn.",
			Example: "json_of_row('id', 1)", Gives: `{"id":1}`, seesNulls: true, readsZone: true,
			overloads: takes(anything).gives(jsonText, writingJSON(buildObject(":", ",", false))).repeating().lastOptional(),
		},
		{
			Name: "row_to_json", Description: "A row as an object. Like to_json, the json_build functions and the JSON aggregates, it takes ROW(...) or the name of a table in FROM.",
			Example: "row_to_json(ROW(1, 'x'))", Gives: `{"f1":1,"f2":"x"}`,
			overloads: []overload{takes(jsonText).gives(jsonText, shared(kernel.Copy))},
		},
		{
			Name: "jsonb_concat", Aliases: []string{"||"}, Description: "Two objects merged, the second's values winning; or else one array of both.",
			Example: `'{"a": 1}'::jsonb || '{"b": 2}'`, Gives: `{"a": 1, "b": 2}`,
			overloads: []overload{takes(jsonBinary, jsonBinary).gives(jsonBinary, writingJSON(func(_ *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
				return jsonb.AppendJoined(dst, r.Bytes(0), r.Bytes(1)), nil
			}))},
		},
		{
			Name: "jsonb_delete", Aliases: []string{"-"}, Description: "Without a key or a string, several of them, or the element at an index.",
			Example: `'{"a": 1, "b": 2}'::jsonb - 'a'`, Gives: `{"b": 2}`,
			overloads: []overload{
				takes(jsonBinary, text).gives(jsonBinary, writingJSON(deleteKey)), takes(jsonBinary, textArray).gives(jsonBinary, writingJSON(deleteKeys)),
				takes(jsonBinary, bigint).gives(jsonBinary, writingJSON(deleteIndex)),
			},
		},
		{
			Name: "jsonb_delete_path", Aliases: []string{"#-"}, Description: "Without the item at the end of a path.",
			Example: `'{"a": [1, 2]}'::jsonb #- '{a,0}'`, Gives: `{"a": [2]}`,
			overloads: []overload{takes(jsonBinary, textArray).gives(jsonBinary, writingJSON(func(w *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
				return w.change(dst, r, jsonb.Delete, nil)
			}))},
		},
		{
			Name: "jsonb_set", Description: "With the item at the end of a path replaced. A missing last step is added, unless the fourth argument is false.",
			Example: `jsonb_set('{"a": [1]}', '{a,0}', '"x"')`, Gives: `{"a": ["x"]}`,
			overloads: takes(jsonBinary, textArray, jsonBinary, boolean).gives(jsonBinary, writingJSON(func(w *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
				return w.change(dst, r, setting(r), r.Bytes(2))
			})).lastOptional(),
		},
		{
			Name: "jsonb_set_lax", Description: "As jsonb_set. For a NULL value, the fifth argument is use_json_null (the default), delete_key, return_target or raise_exception.",
			Example: `jsonb_set_lax('{"a": 1}', '{a}', NULL)`, Gives: `{"a": null}`, seesNulls: true,
			overloads: takes(jsonBinary, textArray, jsonBinary, boolean, text).gives(jsonBinary, writingJSON(setLax)).optionalFrom(3),
		},
		{
			Name: "jsonb_insert", Description: "With a new key, or a new element before the one at the end of a path; after it if the fourth argument is true.",
			Example: `jsonb_insert('[1, 3]', '{1}', '2')`, Gives: "[1, 2, 3]",
			overloads: takes(jsonBinary, textArray, jsonBinary, boolean).gives(jsonBinary, writingJSON(func(w *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
				if valueOr(r, 3, false) {
					return w.change(dst, r, jsonb.InsertAfter, r.Bytes(2))
				}
				return w.change(dst, r, jsonb.InsertBefore, r.Bytes(2))
			})).lastOptional(),
		},
		{
			Name: "jsonb_pretty", Description: "As indented text, an item to a line.", Example: "length(jsonb_pretty('[1]'))", Gives: "9",
			overloads: []overload{takes(jsonBinary).gives(text, building(func(dst []byte, r kernel.Row) ([]byte, error) {
				return jsonb.AppendPretty(dst, r.Bytes(0), 0), nil
			}))},
		},
	},
)

// jsonWriter is the state of a kernel that makes JSON.
type jsonWriter struct {
	zone *time.Location
	path []string
}

// jsonWriting appends valid JSON to the empty dst, or returns nil for NULL.
type jsonWriting func(w *jsonWriter, dst []byte, r kernel.Row) ([]byte, error)

// writingJSON normalizes what is written if the function's result is JSONB.
func writingJSON(write jsonWriting) builder {
	return func(c call) kernel.Func {
		w, written := &jsonWriter{zone: c.location}, make([]byte, 0, 64)
		var normalizer jsonb.Normalizer
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			if c.Result == types.JSON {
				return write(w, dst, r)
			}
			value, err := write(w, written[:0], r)
			if value == nil || err != nil {
				return nil, err
			}
			written = value
			return normalizer.Append(dst, value)
		})
	}
}

func toJSON(w *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
	return convert.AppendJSON(dst, r.Args[0], r.Index, w.zone), nil
}

func buildArray(skipsNulls bool) jsonWriting {
	return func(w *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
		dst = append(dst, '[')
		comma := ""
		for _, arg := range r.Args {
			if !skipsNulls || !arg.IsNull(r.Index) {
				dst, comma = convert.AppendJSON(append(dst, comma...), arg, r.Index, w.zone), ", "
			}
		}
		return append(dst, ']'), nil
	}
}

var errUnpairedKey = sqlerr.New(sqlerr.InvalidParameterValue, "an object needs a value for each key, and so an even number of arguments")

func buildObject(colon, comma string, skipsNulls bool) jsonWriting {
	return func(w *jsonWriter, dst []byte, r kernel.Row) (_ []byte, err error) {
		if len(r.Args)%2 != 0 {
			return nil, errUnpairedKey
		}
		dst = append(dst, '{')
		for i := 0; i < len(r.Args); i += 2 {
			if skipsNulls && r.Args[i+1].IsNull(r.Index) && !r.Args[i].IsNull(r.Index) {
				continue
			}
			if len(dst) > len("{") {
				dst = append(dst, comma...)
			}
			if dst, err = convert.AppendJSONKey(dst, r.Args[i], r.Index, w.zone); err != nil {
				return nil, err
			}
			dst = convert.AppendJSON(append(dst, colon...), r.Args[i+1], r.Index, w.zone)
		}
		return append(dst, '}'), nil
	}
}

func objectOfArrays(_ *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
	keys := r.Bytes(0)
	values := &keys
	if len(r.Args) > 1 {
		values = new(r.Bytes(1))
	}
	dst = append(dst, '{')
	for comma := ""; len(keys) > 0 || len(*values) > 0; comma = ", " {
		var key, value []byte
		key, keys = textLayout.Cut(keys, 1)
		switch value, *values = textLayout.Cut(*values, 1); {
		case len(key) == 0 || len(value) == 0:
			return nil, sqlerr.New(sqlerr.ArraySubscript, "an object needs as many values as keys")
		case array.IsNull(key):
			return nil, convert.ErrNullKey
		}
		if dst = append(jsonb.AppendQuoted(append(dst, comma...), array.Bytes(key)), " : "...); array.IsNull(value) {
			dst = append(dst, "null"...)
		} else {
			dst = jsonb.AppendQuoted(dst, array.Bytes(value))
		}
	}
	return append(dst, '}'), nil
}

func deleteKey(_ *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
	return jsonb.AppendWithout(dst, r.Bytes(0), func(quoted []byte) bool { return jsonb.Spells(quoted, r.Text(1)) })
}

func deleteKeys(_ *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
	return jsonb.AppendWithout(dst, r.Bytes(0), func(quoted []byte) bool {
		for key := range textLayout.Elements(r.Bytes(1)) {
			if !array.IsNull(key) && jsonb.Spells(quoted, elementText(key)) {
				return true
			}
		}
		return false
	})
}

func deleteIndex(w *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
	if err := expectJSON(r.Bytes(0), jsonb.Array); err != nil {
		return nil, err
	}
	w.path = append(w.path[:0], strconv.Itoa(arrayPosition(r, 1)))
	return jsonb.Change{Action: jsonb.Delete, Path: w.path}.Append(dst, r.Bytes(0))
}

// change edits the first argument at the path that is the second.
func (w *jsonWriter) change(dst []byte, r kernel.Row, action jsonb.Action, value []byte) ([]byte, error) {
	w.path = w.path[:0]
	for step := range textLayout.Elements(r.Bytes(1)) {
		if array.IsNull(step) {
			return nil, sqlerr.New(sqlerr.NullNotAllowed, "step %d of the path is NULL", len(w.path)+1)
		}
		w.path = append(w.path, elementText(step))
	}
	return jsonb.Change{Action: action, Path: w.path, Value: value}.Append(dst, r.Bytes(0))
}

func setting(r kernel.Row) jsonb.Action {
	if valueOr(r, 3, true) {
		return jsonb.Set
	}
	return jsonb.Replace
}

var jsonNull = []byte("null")

func setLax(w *jsonWriter, dst []byte, r kernel.Row) ([]byte, error) {
	if isNullArg(r, 0) || isNullArg(r, 1) || len(r.Args) > 3 && isNullArg(r, 3) {
		return nil, nil
	}
	treatment := "use_json_null"
	if len(r.Args) > 4 {
		treatment = r.Text(4)
	}
	switch {
	case len(r.Args) > 4 && isNullArg(r, 4):
	case !isNullArg(r, 2):
		return w.change(dst, r, setting(r), r.Bytes(2))
	case treatment == "use_json_null":
		return w.change(dst, r, setting(r), jsonNull)
	case treatment == "delete_key":
		return w.change(dst, r, jsonb.Delete, nil)
	case treatment == "return_target":
		return append(dst, r.Bytes(0)...), nil
	case treatment == "raise_exception":
		return nil, sqlerr.New(sqlerr.NullNotAllowed, "the new value is NULL, and jsonb_set_lax was told to raise an exception")
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the treatment of NULL must be use_json_null, delete_key, return_target or raise_exception")
}
