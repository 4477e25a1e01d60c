package tablefiles

import (
	"regexp"
	"strconv"
)

// HintName is the file that tells readers of a table's folder which version to try first.
const HintName = "version-hint.text"

var versionName = regexp.MustCompile(`^v(\d{1,15})(\.gz)?\.metadata\.json(\.gz)?$`)

// VersionNumber returns N for the name vN.metadata.json, and 0 for any other. A table that needs
// no catalog commits by creating the next such file.
func VersionNumber(name string) int {
	match := versionName.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1])
	return number
}

// NewestVersion returns the name with the highest version number, or "" if none has one.
func NewestVersion(names []string) (newest string) {
	for _, name := range names {
		if VersionNumber(name) > VersionNumber(newest) {
			newest = name
		}
	}
	return newest
}
