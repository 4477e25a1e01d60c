package tslsm

import (
	"math"
	"slices"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/internal/calendar"
	"freshet/internal/compare"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// verify reads a commit in every way that the scan contract allows.
func (h *history) verify(p pinned) {
	if p.snapshot.catalog == nil {
		return
	}
	if current := h.store.Catalog().Table(p.def.Id); current != nil {
		// A dropped column cannot be read, even at an earlier commit.
		p.model = p.redefined(sharedColumns(p.def, current))
	} else if p.snapshot.catalog.byID[p.def.Id].table.currentLayout().def != p.def {
		return
	}
	if p.def.Layout == catalogpb.Layout_LAYOUT_KEY {
		h.verifyLookups(p)
	}
	source := p.snapshot.Source(p.def.Id)
	require.Equal(h.t, p.offset, p.snapshot.Producers(p.def.Id)["p"])
	if p.def.Id == h.model.def.Id && p.snapshot.seq == h.store.applied {
		require.EqualValues(h.t, len(p.rows), describe(h.t, h.store, p.def.Id).Rows)
	}
	request := scan.Request{Columns: columnIDs(p.def), Filters: h.filters(p.model, h.IntN(3))}
	want := p.where(request.Filters, true)
	if len(p.def.Indexes) > 0 {
		request.Index = pick(h.Rand, p.def.Indexes...).Id
	}
	h.sameRows(exectest.Sorted(slices.Clone(want)), exectest.Sorted(h.read(source, request)))
	request.Order = scan.WriteOrder
	h.sameRows(want, h.read(source, request))
	if p.def.Layout == catalogpb.Layout_LAYOUT_TIME {
		request.Order = scan.SeriesOrder
		h.verifySeries(p.model, source, request, want)
		h.verifySummaries(p.model, source)
	}
}

// verifyLookups asks for whole keys, of which some repeat and some have no row or no longer have one.
func (h *history) verifyLookups(p pinned) {
	key, byKey := p.def.Indexes[0], map[string]exectest.Row{}
	for _, row := range p.rows {
		byKey[p.keyOf(row, key)] = row
	}
	var asked, want []exectest.Row
	for range pick(h.Rand, 1, 3, 40, 200, 5000) {
		row := make(exectest.Row, len(p.def.Columns))
		for _, id := range key.Columns {
			row[p.def.Position(id)] = h.value(p.def.Column(id))
		}
		if len(p.rows) > 0 && h.IntN(2) == 0 {
			row = pick(h.Rand, p.rows...)
		}
		if name := p.keyOf(row, key); name != "" {
			asked, want = append(asked, row), append(want, byKey[name])
		}
	}
	if asked == nil {
		return
	}
	all, keys := batchOf(p.def, asked), &vector.Batch{Len: len(asked)}
	request := scan.Request{Columns: columnIDs(p.def)}
	for _, id := range key.Columns {
		keys.Cols = append(keys.Cols, all.Cols[p.def.Position(id)])
		request.Filters = append(request.Filters, scan.Filter{Column: id, Predicate: compare.OneOf(new(keys.Cols[len(keys.Cols)-1].Slice(0, min(keys.Len, 10))))})
	}
	account := memory.NewBudget(1 << 40).NewAccount()
	found, err := p.snapshot.LookUp(ctx, p.def.Id, keys, request.Columns, account)
	require.NoError(h.t, err)
	got := make([]exectest.Row, len(asked))
	for i, row := range exectest.Rows(&found.Batch) {
		require.Equal(h.t, found.Firsts[found.Keys[i]], found.Keys[i])
		got[found.Keys[i]] = row
	}
	for i, first := range found.Firsts {
		got[i] = got[first]
	}
	require.GreaterOrEqual(h.t, account.Held(), int64(vector.FlatBytes(found.Cols, 0, found.Len)-8*found.Len), "all but _seq is charged")
	h.sameRows(want, got)
	h.sameRows(exectest.Sorted(p.where(request.Filters, true)), exectest.Sorted(h.read(p.snapshot.Source(p.def.Id), request)))
}

func sharedColumns(old, current *catalogpb.Table) *catalogpb.Table {
	shared := &catalogpb.Table{Id: old.Id, Layout: old.Layout, SeriesColumns: old.SeriesColumns}
	gone := func(id uint32) bool { return current.Position(id) < 0 }
	shared.Columns = slices.DeleteFunc(slices.Clone(old.Columns), func(c *catalogpb.Column) bool { return gone(c.Id) })
	shared.Indexes = slices.DeleteFunc(slices.Clone(old.Indexes), func(x *catalogpb.Index) bool { return slices.ContainsFunc(x.Columns, gone) })
	return shared
}

func (h *history) read(source scan.Source, request scan.Request) []exectest.Row {
	rows, err := scanRows(source, request)
	require.NoError(h.t, err)
	return rows
}

func (h *history) sameRows(want, got []exectest.Row) {
	h.t.Helper()
	for i := range min(len(want), len(got)) {
		if !slices.Equal(want[i], got[i]) {
			require.Equal(h.t, want[i], got[i], "row %d of %d, where %d are due", i, len(got), len(want))
		}
	}
	require.Equal(h.t, len(want), len(got))
}

func storedTime(row exectest.Row) int64 {
	if row[0] == nil {
		return scan.NullTime
	}
	return row[0].(int64)
}

func edgeOf(rows []exectest.Row, edge scan.Edge) []exectest.Row {
	switch {
	case edge == scan.AllRows || len(rows) == 0:
		return rows
	case edge == scan.FirstRow:
		return rows[:1]
	}
	return rows[len(rows)-1:]
}

func (h *history) verifySeries(m model, source scan.Source, request scan.Request, want []exectest.Row) {
	request.Edge = scan.Edge(h.IntN(3))
	s, err := source.Scan(ctx, request)
	require.NoError(h.t, err)
	defer s.Close()
	bySeries, ids := make([][]exectest.Row, 1), map[any]int{}
	if len(m.def.SeriesColumns) > 0 {
		tags := s.Tags(tagColumn)
		bySeries = make([][]exectest.Row, tags.Len)
		for id := range tags.Len {
			ids[exectest.Value(tags, id)] = id
		}
	}
	for _, row := range want {
		id := ids[m.value(row, tagColumn)]
		bySeries[id] = append(bySeries[id], row)
	}
	var ordered, got []exectest.Row
	for _, rows := range bySeries {
		slices.SortStableFunc(rows, func(a, b exectest.Row) int { return exectest.Compare(a[0], b[0]) })
		ordered = append(ordered, edgeOf(rows, request.Edge)...)
	}
	reader := s.NewReader()
	collect := func(batch *scan.Batch) {
		rows, start := exectest.Rows(&batch.Batch), uint32(0)
		for _, run := range batch.Runs {
			require.Less(h.t, start, run.End)
			require.EqualValues(h.t, ids[m.value(rows[start], tagColumn)], run.Series)
			require.EqualValues(h.t, ids[m.value(rows[run.End-1], tagColumn)], run.Series)
			start = run.End
		}
		require.EqualValues(h.t, batch.Len, start)
		got = append(got, rows...)
	}
	for morsel := range s.Morsels() {
		reader.Open(morsel)
		require.NoError(h.t, drain(reader, collect))
	}
	h.sameRows(ordered, got)
	for i := 0; i < 5 && len(want) > 0; i++ {
		series, edge := h.IntN(len(bySeries)), scan.Edge(h.IntN(3))
		times := scan.TimeRange{Min: pick(h.Rand, math.MinInt64, storedTime(pick(h.Rand, want...))), Max: storedTime(pick(h.Rand, want...))}
		got = nil
		reader.OpenSeries(uint32(series), times, edge)
		require.NoError(h.t, drain(reader, collect))
		h.sameRows(edgeOf(slices.DeleteFunc(slices.Clone(bySeries[series]), func(row exectest.Row) bool {
			return storedTime(row) < times.Min || storedTime(row) > times.Max
		}), edge), got)
	}
}

// verifySummaries compares count and sum per tag and bucket.
func (h *history) verifySummaries(m model, source scan.Source) {
	summaries := &scan.SummaryRequest{Width: pick(h.Rand, 0, 60*second, hour, 7*day), Origin: pick(h.Rand, 0, 17*second)}
	request := scan.Request{Columns: []uint32{tsColumn, tagColumn, valueColumn}, Filters: h.filters(m, h.IntN(2)), Summaries: summaries}
	if summaries.Totals = h.IntN(2) == 0; summaries.Totals {
		request.Columns[1] = tsColumn
	}
	type group struct {
		tag    any
		bucket int64
	}
	add := func(groups map[group][2]int64, time, tag, sum any, count int64) {
		var key group
		if !summaries.Totals {
			key.tag = tag
		}
		if time, ok := time.(int64); ok && summaries.Width > 0 {
			key.bucket = calendar.Bucket(time-summaries.Origin, summaries.Width)
		}
		value, _ := sum.(int64)
		groups[key] = [2]int64{groups[key][0] + count, groups[key][1] + value}
	}
	want, got := map[group][2]int64{}, map[group][2]int64{}
	for _, row := range m.where(request.Filters, true) {
		add(want, row[0], m.value(row, tagColumn), m.value(row, valueColumn), 1)
	}
	_, err := eachBatch(source, request, func(batch *scan.Batch) {
		for row := range batch.Len {
			time, tag := exectest.Value(batch.Cols[0], row), exectest.Value(batch.Cols[1], row)
			if batch.Nodes == nil {
				add(got, time, tag, exectest.Value(batch.Cols[2], row), 1)
			} else {
				add(got, time, tag, vector.Values[int64](batch.Nodes[2][0])[row], batch.NodeRows[row])
			}
		}
	})
	require.NoError(h.t, err)
	require.Equal(h.t, want, got)
}

// verifyChanges compares what was added and deleted between two commits.
func (h *history) verifyChanges(old, now pinned) {
	if old.def.Id != now.def.Id {
		return
	}
	idsOf := func(m model) (ids []int64) {
		for _, row := range m.rows {
			ids = append(ids, m.value(row, idColumn).(int64))
		}
		return ids
	}
	minus := func(ids, others []int64) []int64 {
		others = slices.Sorted(slices.Values(others))
		return append([]int64{}, slices.DeleteFunc(slices.Clone(ids), func(id int64) bool {
			_, found := slices.BinarySearch(others, id)
			return found
		})...)
	}
	changed := func(deleted bool) []int64 {
		request := scan.Request{Columns: []uint32{idColumn}, After: old.snapshot.seq, Deleted: deleted, Order: scan.WriteOrder}
		ids := []int64{}
		for _, row := range h.read(now.snapshot.Source(now.def.Id), request) {
			ids = append(ids, row[0].(int64))
		}
		return ids
	}
	require.Equal(h.t, minus(idsOf(now.model), idsOf(old.model)), changed(false))
	deleted := minus(idsOf(old.model), idsOf(now.model))
	if now.truncations == old.truncations {
		deleted = minus(deleted, now.expired)
	}
	require.Equal(h.t, deleted, changed(true))
}
