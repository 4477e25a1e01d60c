package files

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// temporarySuffixes end the names that programs give a file until it is whole.
var temporarySuffixes = []string{".tmp", ".temp", ".part", ".partial", ".crdownload", ".filepart", ".inprogress", "._COPYING_"}

// isTemporary reports whether a name that matches a pattern is that of an unfinished or a hidden
// file, and the pattern does not ask for such names. Spark and Hadoop hide theirs by an underscore.
func isTemporary(name, pattern string) bool {
	base, rest := doublestar.SplitPattern(pattern)
	if base != "." {
		name = strings.TrimPrefix(name, base)
	}
	for _, mark := range []string{"/.", "/_"} {
		if strings.Contains("/"+name, mark) && !strings.Contains("/"+rest, mark) {
			return true
		}
	}
	return slices.Contains(temporarySuffixes, path.Ext(name)) && path.Ext(name) != path.Ext(pattern)
}
