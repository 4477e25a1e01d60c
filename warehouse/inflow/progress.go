package inflow

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// A table's positions hold those of all its sources, and go with its rows to the lake:
//
//	<source>/<part>    a part of the position, as the connector spells it
//	<source>#rows      the rows that it has applied
//	<source>#rejects   the messages that it has rejected
//
// They go by the source's name and not its id, so that a table that is rebuilt elsewhere is taken
// up by a new source of that name.
const (
	partMark    = "/"
	rowsMark    = "#rows"
	rejectsMark = "#rejects"
)

// stemOf has neither a slash nor a hash.
func stemOf(source *catalogpb.Object) string { return url.PathEscape(source.Name) }

// Progress is how far a source has come.
type Progress struct {
	Position      map[string]string
	Rows, Rejects int64
}

// ProgressOf reads the progress of one of a snapshot's sources.
func ProgressOf(snapshot *tslsm.Snapshot, source *catalogpb.Object) Progress {
	stem, all := stemOf(source), snapshot.Positions(source.GetLink().Table)
	p := Progress{Position: map[string]string{}}
	for key, value := range all {
		if part, ok := strings.CutPrefix(key, stem+partMark); ok {
			p.Position[part] = value
		}
	}
	// A count that is missing is 0.
	p.Rows, _ = strconv.ParseInt(all[stem+rowsMark], 10, 64)
	p.Rejects, _ = strconv.ParseInt(all[stem+rejectsMark], 10, 64)
	return p
}

// CheckName refuses a new source if its table has come from the lake with the position of one by
// another name, which no source has taken up. Starting from the beginning would double the rows.
func CheckName(locked *tslsm.Snapshot, source *catalogpb.Object) error {
	table := source.GetLink().Table
	positions := locked.Positions(table)
	if positions[stemOf(source)+rowsMark] != "" {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(positions)) {
		stem, isCount := strings.CutSuffix(key, rowsMark)
		name, err := url.PathUnescape(stem)
		if isCount && err == nil && !strings.Contains(stem, partMark) && !locked.Catalog().Object(catalogpb.SourceKind.Key("", name)).Reads(table) {
			return sqlerr.New(sqlerr.NotReady, "the table was rebuilt with the position of the source %q", name).
				WithHint("create the source under that name to resume there; dropping it then forgets the position")
		}
	}
	return nil
}

// Forget stages the end of a source's progress and rejects. The snapshot is that of its table's lock.
func Forget(tx *tslsm.Tx, locked *tslsm.Snapshot, source *catalogpb.Object) {
	stem, link := stemOf(source), source.GetLink()
	erased := map[string]string{stem + rowsMark: "", stem + rejectsMark: ""}
	for part := range ProgressOf(locked, source).Position {
		erased[stem+partMark+part] = ""
	}
	tx.SetPositions(link.Table, erased)
	tx.Drop(locked.Catalog().Table(link.Rejects))
}
