package jsonb

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
)

// What the readers and editors give is compared with PostgreSQL in tests/test_types.py.

func decode(t *testing.T, text []byte) (value any) {
	require.NoError(t, json.Unmarshal(text, &value), "%s", text)
	return value
}

// Random runs of tokens are now and then valid. The others must only be survived.
func TestNormalFormKeepsTheValue(t *testing.T) {
	tokens := strings.Split(`{|}|[|]|[|]|,|:| |{"b":|,"a":|,"\u0062":|"\ud83d\ude00"|"\/\u0000"|null|true|-1.25e-2|10E1|0|"|\|e`, "|")
	rng := rand.New(rand.NewPCG(1, 2))
	var n Normalizer
	var matcher Matcher
	valid := 0
	for range 100_000 {
		var text []byte
		for range rng.IntN(8) {
			text = append(text, tokens[rng.IntN(len(tokens))]...)
		}
		normal, err := n.Append(nil, text)
		AppendKey(AppendPretty(AppendStripped(AppendText(nil, text), text, true), text, 0), text)
		matcher.Contains(text, text)
		if Validate(text) != nil || sqlerr.CodeOf(err) == sqlerr.OutOfRange {
			continue
		}
		require.NoError(t, err)
		again, err := n.Append(nil, normal)
		require.NoError(t, err)
		require.Equal(t, normal, again)
		require.True(t, matcher.Contains(normal, normal))
		if !bytes.Contains(text, []byte("E1")) { // More digits could follow, and pass what a float holds.
			require.Equal(t, decode(t, text), decode(t, normal))
		}
		valid++
	}
	require.Greater(t, valid, 1000)
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for text, code := range map[string]sqlerr.Code{
		nested(MaxDepth + 1): sqlerr.LimitExceeded, "1e401": sqlerr.OutOfRange, "1e-99999999999999999999": sqlerr.OutOfRange,
	} {
		_, err := new(Normalizer).Append(nil, []byte(text))
		require.Equal(t, code, sqlerr.CodeOf(err))
	}
	for text, size := range map[string]int{nested(MaxDepth): 2 * MaxDepth, "1e400": 401, "1e-400": 402} {
		normal, err := new(Normalizer).Append(nil, []byte(text))
		require.NoError(t, err)
		require.Len(t, normal, size)
	}
	require.NoError(t, Validate([]byte(nested(10_000))))
	require.Error(t, Validate([]byte(nested(10_001))))
}

func TestTheScannerAgreesWithEncodingJSON(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	parts := strings.Fields(`{ } [ ] , : " "a" "a": \ \u 00e9 / n true false null nul 0 1 - + . e E 1.5`)
	parts = append(parts, " ", "\n", "\x00", "\x01", "\xff")
	valid := 0
	for range 200_000 {
		text := []byte([]string{"", string(reading), `["\n\u00e9", -0.5e+3]`}[rng.IntN(3)])
		for range 1 + rng.IntN(3) {
			at := rng.IntN(len(text) + 1)
			text = slices.Replace(text, at, min(len(text), at+rng.IntN(2)), []byte(parts[rng.IntN(len(parts))])...)
		}
		want := json.Valid(text)
		if want != (&scanner{text: text}).valid() {
			t.Fatalf("%q is valid: %t", text, want)
		}
		if want {
			valid++
		}
	}
	require.Greater(t, valid, 10_000)
}

var reading = []byte(`{"id": 184467, "site": "north-17", "tags": ["roof", "solar"], "limits": {"max": 40.5, "min": -3}, "firmware": "2.14.1"}`)

func BenchmarkParse(b *testing.B) {
	var n Normalizer
	var normal []byte
	b.SetBytes(int64(len(reading)))
	for b.Loop() {
		require.NoError(b, Validate(reading))
		normal, _ = n.Append(normal[:0], reading)
	}
}

func BenchmarkField(b *testing.B) {
	b.SetBytes(int64(len(reading)))
	for b.Loop() {
		Field(reading, "firmware", true)
	}
}
