package lookup

import (
	"regexp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/planner/parse"
)

var (
	plainName = regexp.MustCompile(`^[a-z_][a-z0-9_$]*$`)
	namePart  = regexp.MustCompile(`"(?:[^"]|"")*"|[^.,\s]+`)
)

// Spell writes names as SplitNames reads them, with a separator between them.
func Spell(separator string, names ...string) string {
	spelt := make([]string, len(names))
	for i, name := range names {
		if spelt[i] = name; !plainName.MatchString(name) {
			spelt[i] = Quote(name)
		}
	}
	return strings.Join(spelt, separator)
}

// Quote writes a name in double quotes.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// SplitNames reads names that are given as a text value, with dots or commas between them.
func SplitNames(text string) []string {
	names := namePart.FindAllString(text, -1)
	for i, name := range names {
		if names[i] = parse.LowerCase(name); len(name) > 1 && name[0] == '"' && name[len(name)-1] == '"' {
			names[i] = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
	}
	return names
}

// Qualified reads the parts of [[catalog.]schema.]name.
func Qualified(parts []string, location int32) *pg.RangeVar {
	parts = append([]string{"", ""}, parts...)
	last := len(parts) - 1
	return &pg.RangeVar{
		Catalogname: strings.Trim(strings.Join(parts[:last-1], "."), "."), Schemaname: parts[last-1], Relname: parts[last], Location: location,
	}
}
