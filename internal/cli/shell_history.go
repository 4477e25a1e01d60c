package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/peterh/liner"
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/planner/parse"
)

// openHistory gives the editor the earlier statements, and returns the file to which more are added.
// Each is added at once, so shells that run side by side lose none.
func openHistory(editor *liner.State) (*os.File, error) {
	folder, err := os.UserConfigDir()
	if err != nil {
		return nil, err
	}
	folder = filepath.Join(folder, "freshet")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(folder, "history"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	earlier, err := os.ReadFile(file.Name())
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	for line := range strings.Lines(string(earlier)) {
		editor.AppendHistory(strings.TrimSuffix(line, "\n"))
	}
	return file, nil
}

// remember takes a nil file if history cannot be kept.
func remember(editor *liner.State, file *os.File, script string) {
	if line, ok := oneLine(script); ok && !parse.MayHoldSecret(script) {
		if editor.AppendHistory(line); file != nil {
			fmt.Fprintln(file, line)
		}
	}
}

// oneLine joins lines and keeps their meaning, so it drops comments, and fails if a string spans lines.
func oneLine(script string) (string, bool) {
	scanned, err := pg.Scan(script)
	if err != nil {
		return "", false
	}
	var line strings.Builder
	var end int32
	for _, token := range scanned.Tokens {
		if slices.Contains([]pg.Token{pg.Token_SQL_COMMENT, pg.Token_C_COMMENT}, token.Token) {
			continue
		}
		if token.Start > end && line.Len() > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(script[token.Start:token.End])
		end = token.End
	}
	return line.String(), !strings.Contains(line.String(), "\n")
}
