package calendar

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// abbreviations gives minutes ahead of UTC. Each stands for one offset the whole year round, even
// where a zone has the same name. Those with several common meanings, such as IST, are left out.
var abbreviations = map[string]int{
	"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "BST": 60, "CET": 60, "MET": 60, "CEST": 120, "EET": 120, "EEST": 180, "MSK": 180, "SAST": 120,
	"HKT": 480, "SGT": 480, "AWST": 480, "JST": 540, "KST": 540, "ACST": 570, "ACDT": 630, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780,
	"EDT": -240, "EST": -300, "CDT": -300, "CST": -360, "MDT": -360, "MST": -420, "PDT": -420, "PST": -480, "AKDT": -480, "AKST": -540, "HST": -600,
}

// Abbreviation returns the seconds by which a name such as PST, in any case, is ahead of UTC.
func Abbreviation(name string) (int64, bool) {
	if name == "Z" { // most timestamps that have an offset end so
		return 0, true
	}
	minutes, ok := abbreviations[strings.ToUpper(name)]
	return int64(minutes) * 60, ok
}

var posixOffset = regexp.MustCompile(`^(?i:UTC|GMT)?([+-]?)(\d|1[0-5]|0\d)(?::([0-5]\d))?$`)

// LoadZoneOrOffset is LoadZone for AT TIME ZONE and its kin, which also take an abbreviation or
// an offset. As in POSIX, the offset counts westward: UTC+5 is five hours behind.
func LoadZoneOrOffset(name string) (*time.Location, error) {
	seconds, ok := Abbreviation(name)
	if parts := posixOffset.FindStringSubmatch(name); parts != nil {
		hours, _ := strconv.ParseInt(parts[1]+parts[2], 10, 64)
		minutes, _ := strconv.ParseInt(parts[1]+"0"+parts[3], 10, 64)
		seconds, ok = -(hours*60+minutes)*60, true
	}
	switch {
	case !ok:
		return LoadZone(name)
	case seconds == 0:
		return time.UTC, nil
	}
	return time.FixedZone(strings.Clone(name), int(seconds)), nil
}

// LoadSessionZone is LoadZone for a session, which may also be at an offset. It takes no
// abbreviation, since some of those are the names of zones too.
func LoadSessionZone(name string) (*time.Location, error) {
	if posixOffset.MatchString(name) {
		return LoadZoneOrOffset(name)
	}
	return LoadZone(name)
}
