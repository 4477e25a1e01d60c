package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"google.golang.org/grpc/status"

	"freshet/planner/parse"
)

// scriptError is a failure, and the lines that show where in the script it is.
type scriptError struct {
	message string
	place   []string
}

func (e *scriptError) Error() string { return e.message }

var position = regexp.MustCompile(` \(at character (\d+)\)`)

// placed points at the character that an error names, which counts from a statement's start. If it
// names none, the statement's first line is shown, unless that is the script's first.
func placed(err error, script string, start int) error {
	// shownAround keeps a very long line from wrapping away from the mark under it.
	const shownAround = 60
	failure, at := &scriptError{message: status.Convert(err).Message()}, start
	found := position.FindStringSubmatch(failure.message)
	if found != nil {
		character, _ := strconv.Atoi(found[1])
		statement := []rune(script[start:])
		at += len(string(statement[:min(max(character-1, 0), len(statement))]))
		failure.message = strings.Replace(failure.message, found[0], "", 1)
	} else if !strings.Contains(script[:start], "\n") {
		return failure
	}
	before := []rune(script[strings.LastIndexByte(script[:at], '\n')+1 : at])
	rest, _, _ := strings.Cut(script[at:], "\n")
	spelt := func(text string) string { return printable(strings.ReplaceAll(text, "\t", " ")) }
	number := 1 + strings.Count(script[:at], "\n")
	// A script's errors often end up in a log.
	if parse.MayHoldSecret(script[start:at]+rest) || parse.MayHoldSecret(string(before)) {
		failure.place = []string{fmt.Sprintf("line %d, column %d", number, len(before)+1)}
		return failure
	}
	lead := fmt.Sprintf("line %d: %s", number, spelt(string(before[max(len(before)-shownAround, 0):])))
	failure.place = []string{lead + clip(spelt(strings.TrimSuffix(rest, "\r")), shownAround)}
	if found != nil {
		failure.place = append(failure.place, strings.Repeat(" ", text.StringWidth(lead))+"^")
	}
	return failure
}
