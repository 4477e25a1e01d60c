package cli

import (
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// terminalOf returns a standard stream's descriptor, if it is a terminal.
func terminalOf(stream any) (descriptor int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

func isTerminal(stream any) bool {
	_, ok := terminalOf(stream)
	return ok
}

// isCommand reports whether a terminal would obey a character, or reorder text because of it.
func isCommand(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

func escapeCommands(text string, escape func(rune) string) string {
	if !strings.ContainsFunc(text, isCommand) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if isCommand(r) {
			escaped.WriteString(escape(r))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// printable spells out the characters that a terminal would obey.
func printable(text string) string {
	return escapeCommands(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}
