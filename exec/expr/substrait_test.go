package expr_test

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/substrait-io/substrait"

	"freshet/exec/function"
)

var (
	substraitCase    = regexp.MustCompile(`^((\w+)\(.*\)) *(?:\[(.*)\])? *= *(.*?) *(?:#[^']*)?$`)
	substraitLiteral = regexp.MustCompile(`('(?:[^']|'')*'|[\w.+-]+)::(\w+)\??(<[\d, ]+>)?`)
	sqlTypes         = map[string]string{
		"bool": "bool", "i8": "int2", "i16": "int2", "i32": "int4", "i64": "int8", "fp32": "float4", "fp64": "float8", "dec": "numeric", "str": "text",
		"date": "date", "time": "time", "ts": "timestamp", "tstz": "timestamptz", "iday": "interval", "iyear": "interval",
	}
	// ourOptions are the choices that Freshet makes. A case that asks for another is for other engines.
	ourOptions = strings.Fields(`overflow:ERROR on_domain_error:ERROR on_log_zero:ERROR on_division_by_zero:ERROR
		complex_number_result:ERROR division_type:TRUNCATE rounding:TIE_TO_EVEN spaces_only:FALSE full_unicode:TRUE negative_start:LEFT_OF_BEGINNING`)
)

// asSQL respells Substrait's typed literals.
func asSQL(source string) string {
	return substraitLiteral.ReplaceAllStringFunc(source, func(literal string) string {
		parts := substraitLiteral.FindStringSubmatch(literal)
		value, name := parts[1], sqlTypes[parts[2]]
		if name == "numeric" {
			name += strings.NewReplacer("<", "(", ">", ")").Replace(parts[3])
		}
		if strings.EqualFold(value, "null") {
			return "NULL::" + name
		}
		if value[0] != '\'' {
			value = "'" + value + "'"
		}
		return value + "::" + name
	})
}

func declaredUnder(name, urn string) bool {
	for _, group := range function.Groups() {
		for _, f := range group.Functions {
			if f.Name == name && slices.ContainsFunc(f.Signatures(), func(s function.Signature) bool { return s.URN == urn }) {
				return true
			}
		}
	}
	return false
}

// The cases come from Substrait's own repository, for each function that plans name by its URN.
func TestSubstraitFunctionCases(t *testing.T) {
	files := substrait.GetSubstraitTestsFS()
	departures := map[string]string{}
	for _, q := range readScripts(t, "testdata/substrait.txt") {
		departures[q.sql] = q.answer
	}
	ran := 0
	for _, file := range must(fs.Glob(files, "tests/cases/*/*.test")) {
		urn := "extension:io.substrait:functions_" + path.Base(path.Dir(file))
		for line := range strings.SplitSeq(string(must(files.ReadFile(file))), "\n") {
			parts := substraitCase.FindStringSubmatch(line)
			if parts == nil || !declaredUnder(parts[2], urn) {
				continue
			}
			call, options, result := parts[1], strings.Fields(strings.ReplaceAll(parts[3], ",", " ")), parts[4]
			isForeign := func(option string) bool { return !slices.Contains(ourOptions, option) }
			// Freshet has no 8-bit integer, so nothing overflows at that width.
			if slices.ContainsFunc(options, isForeign) || result == "<!UNDEFINED>" || result == "<!ERROR>" && strings.Contains(call, "::i8") {
				continue
			}
			sql := fmt.Sprintf("%q%s", parts[2], asSQL(call[len(parts[2]):]))
			got := answer(t, sql, time.UTC)
			if want, departs := departures[sql]; departs {
				assert.Equal(t, want, got, sql)
			} else {
				assert.True(t, meets(t, got, result), "%s => %s, not %s", sql, got, result)
			}
			ran++
		}
	}
	require.Greater(t, ran, 500)
}

func meets(t *testing.T, got, result string) bool {
	if result == "<!ERROR>" {
		return strings.HasPrefix(got, "error 22")
	}
	want := answer(t, asSQL(result), time.UTC)
	x, gotErr := strconv.ParseFloat(got, 64)
	y, wantErr := strconv.ParseFloat(want, 64)
	if gotErr != nil || wantErr != nil || got == want {
		return got == want
	}
	tolerance := 0.0
	if strings.Contains(result, "::fp") {
		tolerance = 1e-6 // many cases give only the digits of a 32-bit float
	}
	return x == y || max(x-y, y-x) <= tolerance*max(y, -y)
}
