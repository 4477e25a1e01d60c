package warehouse

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/inflow"
	"freshet/warehouse/system"
)

var (
	sourcesTable = newSystemTable("sources", describeLinks,
		system.Texts("name", "kind", "connector", "table_name", "state", "position"), system.Bigints("lag"), system.Texts("lag_unit"),
		system.Bigints("rows", "rejects"), system.Texts("last_error", "ignored_keys", "options", "table_schema"))
	rejectsTable = newSystemTable("rejects", describeRejects,
		system.Texts("source", "table_name"), inflow.RejectFields, system.Typed(types.Text, "table_schema"))
)

func describeLinks(d *describer) error {
	snapshot := d.w.store.Snapshot()
	defer snapshot.Release()
	for _, object := range linksIn(snapshot.Catalog()) {
		link, status := object.GetLink(), LinkStatus{}
		if d.w.connectors != nil {
			status = d.w.connectors.Status(object)
		}
		var position, rows, rejects any
		switch object.Kind() {
		case catalogpb.SourceKind:
			progress := inflow.ProgressOf(snapshot, object)
			position, rows, rejects = spellPosition(progress.Position), progress.Rows, progress.Rejects
		case catalogpb.SinkKind:
			cursor, err := d.w.counter(object.Key()), error(nil)
			position, rows = system.ValueIf(cursor.Used, strconv.FormatInt(cursor.Value, 10)), d.w.counter(sentKey(object)).Value
			if status.Lag, err = d.rowsAfter(snapshot, link.Table, cursor); err == nil {
				status.LagUnit = "rows"
			}
		}
		def := snapshot.Catalog().Table(link.Table)
		d.Add(cmp.Or(link.DroppedName, object.Name), string(link.Direction()), status.Connector, system.OrNull(def.GetName()), status.State, position,
			system.ValueIf(status.LagUnit != "", status.Lag), system.OrNull(status.LagUnit), rows, rejects, system.OrNull(status.LastError),
			system.OrNull(strings.Join(status.IgnoredKeys, ", ")), spellAsJSON(status.Options), system.OrNull(def.GetSchema()))
	}
	return nil
}

// rowsAfter counts the rows that a sink has not been sent.
func (d *describer) rowsAfter(snapshot *tslsm.Snapshot, id uint64, cursor tslsm.Counter) (count int64, err error) {
	var request scan.Request
	if cursor.Used {
		if request.After = uint64(cursor.Value - d.w.store.Cursor(0)); !snapshot.Changed(id, request.After) {
			return 0, nil
		}
	}
	err = scanEach(d.ctx, snapshot.Source(id), request, func(rows *vector.Batch) error {
		count += int64(rows.Len)
		return nil
	})
	return count, err
}

// shownParts keeps a position that names many files from filling its cell.
const shownParts = 256

func spellPosition(position map[string]string) string {
	if hidden := len(position) - shownParts; hidden > 0 {
		for _, part := range slices.Sorted(maps.Keys(position))[:hidden] {
			delete(position, part)
		}
		position["..."] = fmt.Sprintf("%d more", hidden)
	}
	return spellAsJSON(position)
}

func spellAsJSON(values map[string]string) string {
	text, _ := json.Marshal(values) // Text always has a spelling.
	return string(text)
}

func describeRejects(d *describer) error {
	snapshot := d.w.store.Snapshot()
	defer snapshot.Release()
	for _, object := range linksIn(snapshot.Catalog()) {
		if object.Kind() != catalogpb.SourceKind {
			continue
		}
		rejects, err := inflow.RejectsOf(d.ctx, snapshot, object.GetLink().Rejects)
		if err != nil {
			return err
		}
		def := snapshot.Catalog().Table(object.GetLink().Table)
		for _, r := range rejects {
			d.Add(object.Name, def.Name, r.At, system.OrNull(r.Place), string(r.Message), r.Size, r.Reason, def.Schema)
		}
	}
	return nil
}
