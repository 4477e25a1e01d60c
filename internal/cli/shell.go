package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/peterh/liner"

	"freshet/planner/parse"
)

// shell reads statements from the terminal until Ctrl-D. Ctrl-C ends the running one.
func (c runner) shell(ctx context.Context) error {
	editor := liner.NewLiner()
	defer editor.Close()
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	editor.SetTabCompletionStyle(liner.TabPrints)
	var lines []string
	editor.SetWordCompleter(func(line string, cursor int) (string, []string, string) {
		before, after := string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
		head, names := completeName(c.listColumns(ctx), before, after+" "+strings.Join(lines, " "))
		return head, names, after
	})
	history, err := openHistory(editor)
	if err != nil {
		report(c.notes, fmt.Errorf("the history will not be saved: %w", err))
	}
	defer history.Close()
	fmt.Fprintln(c.notes, "End a statement with a semicolon. Tab completes names, Ctrl-C stops a statement, and Ctrl-D leaves.")
	for {
		prompt := "freshet> "
		if len(lines) > 0 {
			prompt = "     ... "
		}
		line, err := editor.Prompt(prompt)
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			lines = nil
			continue
		case errors.Is(err, io.EOF), len(lines) == 0 && isFarewell(line):
			return nil
		case err != nil:
			return err
		case len(lines) == 0 && strings.TrimSpace(line) == "":
			continue
		}
		lines = append(lines, line)
		if script := strings.Join(lines, "\n"); isComplete(script) {
			remember(editor, history, script)
			lines = nil
			if err := c.runScript(ctx, script); err != nil {
				report(c.notes, err)
			}
		}
	}
}

func isFarewell(line string) bool {
	return slices.Contains([]string{`\q`, "quit", "exit"}, strings.ToLower(strings.Trim(line, " ;")))
}

// isComplete reports whether a word on the next line would be a statement of its own, which it
// is not after a semicolon inside a string or a comment.
func isComplete(script string) bool {
	before, err := parse.Split(script)
	if err != nil {
		return false
	}
	after, err := parse.Split(script + "\ncommit")
	return err == nil && len(after) > len(before)
}
