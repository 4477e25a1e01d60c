package regex

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
)

func randomPattern(rng *rand.Rand, depth int) string {
	atoms := []string{"a", "b", "é", ".", "[ab]", "[^a]"}
	if depth == 0 {
		return atoms[rng.IntN(len(atoms))]
	}
	one, other := randomPattern(rng, rng.IntN(depth)), randomPattern(rng, depth-1)
	forms := []string{one + other, one + other, one + "|" + other, "(" + other + ")", "(" + other + ")*", "(?:" + other + ")+", "(?:" + other + ")*", "(" + other + "){0,2}", "^" + other, other + "$"}
	return forms[rng.IntN(len(forms))]
}

func TestMatchesAreThoseOfPackageRegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		pattern := randomPattern(rng, 5)
		m, err := Compile(pattern, "")
		require.NoError(t, err, pattern)
		oracle := regexp.MustCompile(pattern)
		oracle.Longest()
		for range 10 {
			var text strings.Builder
			for range rng.IntN(40) {
				text.WriteRune([]rune("aaabbéc")[rng.IntN(7)])
			}
			want := oracle.FindStringSubmatchIndex(text.String())
			require.Equal(t, want, m.Find(text.String(), 0), "%s in %s", pattern, &text)
			require.Equal(t, want != nil, m.Matches(text.String()), "%s in %s", pattern, &text)
		}
	}
}

func TestNestedRepeatsVisitEachChoiceOnce(t *testing.T) {
	m, err := Compile("(a*)*(a|aa)+b", "")
	require.NoError(t, err)
	text := strings.Repeat("a", 100_000)
	require.False(t, m.Matches(text))
	require.LessOrEqual(t, 64*len(m.visited), (len(text)+64)*m.forks)
}

func TestHugePatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{strings.Repeat("a", maxInstructions+1), strings.Repeat("a{1000}", 101)} {
		_, err := Compile(pattern, "")
		require.Equal(t, sqlerr.LimitExceeded, sqlerr.CodeOf(err))
	}
}
