package aggregate

import (
	"slices"

	"freshet/internal/jsonb"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// jsonForm tells the JSON aggregates apart. All take their arguments as JSON: how a value is
// spelt can depend on the session's time zone, so the caller converts it with to_json.
type jsonForm struct {
	result types.Type
	object bool
	// strict leaves out NULL values, and unique refuses a key that comes twice.
	strict, unique bool
}

// withJSON adds the JSON aggregates to some definitions.
func withJSON(all map[string]definition) map[string]definition {
	for _, t := range []types.Type{types.JSON, types.JSONB} {
		for suffix, form := range map[string]jsonForm{
			"_agg": {}, "_agg_strict": {strict: true},
			"_object_agg": {object: true}, "_object_agg_strict": {object: true, strict: true},
			"_object_agg_unique": {object: true, unique: true}, "_object_agg_unique_strict": {object: true, unique: true, strict: true},
		} {
			form.result = t
			all[t.String()+suffix] = form.definition()
		}
	}
	return all
}

func (f jsonForm) definition() definition {
	def := definition{f.resolve, "(value)", "The values as a JSON array."}
	if f.object {
		def.usage, def.description = memberUsage, "The pairs as a JSON object."
	}
	if f.strict {
		def.description += " NULL values are left out."
	}
	if f.unique {
		def.description += " A repeated key is an error."
	}
	return def
}

func (f jsonForm) resolve(args []types.Type) *Function {
	c := collection{args: []types.Type{types.JSON}, nullable: []bool{true}, result: f.result, ordering: AsListed, reduce: f.reduce}
	if f.object {
		c.args, c.nullable = []types.Type{types.JSON, types.JSON}, []bool{true, true}
	}
	if len(args) != len(c.args) {
		return nil
	}
	function := c.function()
	function.TakesJSON = true
	return function
}

func (f jsonForm) reduce(dst *vector.Vector, m *members) (err error) {
	values, opening, closing := m.args[0], "[", "]"
	if f.object {
		values, opening, closing = m.args[1], "{ ", " }"
		if err := f.checkKeys(m); err != nil {
			return err
		}
	}
	text := m.buffer[:0]
	text = append(text, opening...)
	for _, row := range m.rows {
		null := values.IsNull(int(row))
		if null && f.strict {
			continue
		}
		if len(text) > len(opening) {
			text = append(text, ", "...)
		}
		if f.object {
			text = append(appendKey(text, m.args[0].Bytes(int(row))), " : "...)
		}
		if null {
			text = append(text, "null"...)
		} else {
			text = append(text, values.Bytes(int(row))...)
		}
	}
	text = append(text, closing...)
	if m.buffer = text; f.result == types.JSONB {
		if m.normalized, err = m.normalizer.Append(m.normalized[:0], text); err != nil {
			return err
		}
		text = m.normalized
	}
	dst.AppendBytes(text)
	return nil
}

// jsonScratch is the working memory of the JSON aggregates.
type jsonScratch struct {
	normalizer jsonb.Normalizer
	normalized []byte
	byKey      []uint32
}

func (f jsonForm) checkKeys(m *members) error {
	keys := m.args[0]
	for _, row := range m.rows {
		if keys.IsNull(int(row)) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "the key of a JSON object must not be NULL")
		}
		if first := keys.Bytes(int(row))[0]; first == '[' || first == '{' {
			return sqlerr.New(sqlerr.InvalidParameterValue, "the key of a JSON object must not be an array or an object")
		}
	}
	if !f.unique {
		return nil
	}
	order := func(a, b uint32) int { return slices.Compare(keys.Bytes(int(a)), keys.Bytes(int(b))) }
	m.byKey = append(m.byKey[:0], m.rows...)
	slices.SortFunc(m.byKey, order)
	for i, row := range m.byKey[1:] {
		if order(m.byKey[i], row) == 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "the key %s of a JSON object is repeated", keys.Bytes(int(row)))
		}
	}
	return nil
}

// appendKey quotes a number or a boolean.
func appendKey(text, key []byte) []byte {
	if key[0] == '"' {
		return append(text, key...)
	}
	return append(append(append(text, '"'), key...), '"')
}
