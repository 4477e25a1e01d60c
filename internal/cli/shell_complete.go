package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/planner/lookup"
	"freshet/warehouse"
)

// tableColumn names a column that the user may see.
type tableColumn struct{ schema, table, column string }

// listColumns returns nothing if the server is slow or gone: a key press must not wait for it.
func (c client) listColumns(ctx context.Context) (columns []tableColumn) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	rows, _ := c.cells(ctx, "SELECT table_schema, table_name, column_name FROM information_schema.columns")
	for _, row := range rows {
		columns = append(columns, tableColumn{row[0].text, row[1].text, row[2].text})
	}
	return columns
}

var (
	// unfinishedName is the name before the cursor, with the schema or table that qualifies it.
	unfinishedName = regexp.MustCompile(`(?:([\pL\w]+)\.)?("[^"]*|[\pL\w]*)$`)
	wantsTable     = regexp.MustCompile(`(?i)\b(from|join|into|update|table|stream|view|truncate|checkpoint|vacuum)\s+$`)
	bareName       = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
)

// completeName offers tables where one must come. Elsewhere it offers the columns of the tables
// that the statement mentions, or of all if it mentions none.
func completeName(columns []tableColumn, before, after string) (head string, names []string) {
	// A quote that closes a name does not start one.
	from := 0
	if strings.Count(before, `"`)%2 == 0 {
		from = strings.LastIndexByte(before, '"') + 1
	}
	match := unfinishedName.FindStringSubmatch(before[from:])
	qualifier, typed := strings.ToLower(match[1]), strings.ToLower(strings.TrimPrefix(match[2], `"`))
	statement := strings.ToLower(strings.TrimSuffix(before, match[2]) + " " + after)
	mentioned := func(c tableColumn) bool { return strings.Contains(statement, strings.ToLower(c.table)) }
	anyMentioned, tableNext := slices.ContainsFunc(columns, mentioned), wantsTable.MatchString(strings.TrimSuffix(before, match[0]))
	for _, c := range columns {
		name := c.column
		switch {
		case qualifier == c.schema, tableNext && qualifier == "" && c.schema == warehouse.DefaultSchema:
			name = c.table
		case tableNext && qualifier == "":
			name = c.schema
		case tableNext, anyMentioned && !mentioned(c), !anyMentioned && c.schema != warehouse.DefaultSchema:
			continue
		}
		if strings.HasPrefix(strings.ToLower(name), typed) && printable(name) == name {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for i, name := range names {
		names[i] = asTyped(name)
	}
	return strings.TrimSuffix(before, match[2]), names
}

// asTyped quotes a name only if SQL needs it.
func asTyped(name string) string {
	if bareName.MatchString(name) {
		if scanned, err := pg.Scan(name); err == nil && scanned.Tokens[0].KeywordKind < pg.KeywordKind_TYPE_FUNC_NAME_KEYWORD {
			return name
		}
	}
	return lookup.Quote(name)
}
