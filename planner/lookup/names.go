// Package lookup matches the names that users write to those that exist, and suggests the near
// name when none does.
package lookup

import (
	"strings"

	"freshet/internal/sqlerr"
)

// Quoting tells which names were written in double quotes. A nil Quoting says that none was.
type Quoting func(name string) bool

// Match returns the places of the candidates that a name means: those spelt just so, or else, if
// it is not quoted, those that differ only in case.
func (quoted Quoting) Match(name string, candidates []string) (places []int) {
	for i, candidate := range candidates {
		if candidate == name {
			places = append(places, i)
		}
	}
	if places != nil {
		return places
	}
	for i, candidate := range candidates {
		if strings.EqualFold(candidate, name) {
			places = append(places, i)
		}
	}
	if places != nil && quoted != nil && quoted(name) {
		return nil
	}
	return places
}

// Suggest adds the candidate nearest to a name as a hint, if one is near enough to be a slip.
func Suggest(err *sqlerr.Error, name string, candidates []string) *sqlerr.Error {
	written := []rune(strings.ToLower(name))
	nearest, least := "", min(len(written)/4+2, len(written), 4)
	for _, candidate := range candidates {
		// The lengths bound the distance from below, and so the work on a huge name.
		if other := []rune(strings.ToLower(candidate)); max(len(written)-len(other), len(other)-len(written)) < least {
			if d := distance(written, other); d < least {
				nearest, least = candidate, d
			}
		}
	}
	if nearest == "" {
		return err
	}
	return err.WithHint("did you mean %q?", nearest)
}

// distance counts the insertions, deletions, replacements and swaps of neighbours from a to b.
func distance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range b {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
