package read

import (
	"slices"

	"freshet/internal/calendar"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// node is one summary node of a file, or its total.
type node struct {
	*source
	series, number, rows uint32
	first                int64
}

// chooseNodes notes whether a source's total stands for it, or else whether its nodes may stand for
// the rows that tombstones and the snapshot leave alone.
func (s *Scan) chooseNodes(src *source) {
	request := s.request.Summaries
	if request == nil || s.request.Order != scan.AnyOrder || s.tree.Summarizer == nil ||
		src.file == nil || len(s.filters) > 0 || len(src.cuts) > 0 {
		return
	}
	if s.nodeFields == nil {
		s.nodeFields = map[uint32][]types.Type{}
		for _, output := range s.outputs {
			if column := s.slots[output.slot]; output.slot != seriesSlot {
				s.nodeFields[column.Id] = s.tree.Summarizer.Fields(column)
			}
		}
	}
	version, times, ticks := s.tree.Summarizer.Version(), src.info.Times, s.slots[timeSlot].ValueType().TicksPerSecond()
	takesAll := !src.masked && src.times == times && s.selected == nil && s.tree.Points == nil
	src.totalled = request.Totals && takesAll && times.Max != scan.NullTime && shareBucket(request, times.Min, times.Max) && src.file.HasTotal(version, s.nodeFields)
	src.summarized = !src.totalled && src.file.Summarizes(version, s.nodeFields, (request.Width+ticks-1)/ticks)
}

func shareBucket(request *scan.SummaryRequest, first, last int64) bool {
	return request.Width == 0 || calendar.Bucket(first-request.Origin, request.Width) == calendar.Bucket(last-request.Origin, request.Width)
}

// queueNodes queues the nodes that cover a piece, and the rows that they leave.
func (r *reader) queueNodes(piece span) error {
	nodes, err := piece.file.Nodes()
	if err != nil {
		return err
	}
	doubtful := piece.doubtfulBlocks()
	usable := func(n int) bool {
		if !shareBucket(r.request.Summaries, nodes.First[n], nodes.Last[n]) {
			return false
		}
		at, _ := slices.BinarySearch(doubtful, piece.info.BlockOf(nodes.Start[n]))
		return at == len(doubtful) || piece.info.Start(doubtful[at]) >= nodes.Start[n]+nodes.Rows[n]
	}
	nodes.Cover(piece.lo, piece.hi, usable,
		func(n int) {
			r.nodes = append(r.nodes, node{piece.source, piece.series, uint32(n), nodes.Rows[n], nodes.First[n]})
		},
		func(lo, hi uint32) { r.queue = append(r.queue, span{piece.cursor, piece.series, lo, hi}) })
	return nil
}

// doubtfulBlocks lists the blocks of a span that may hold a row that does not count.
func (s span) doubtfulBlocks() (blocks []int) {
	for block := s.info.BlockOf(s.lo); s.masked && s.info.Start(block) < s.hi; block++ {
		if !s.scan.tree.allCount(s.seqZone(block)) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// nodeBuffers is the memory behind a batch of nodes.
type nodeBuffers struct {
	batch   scan.Batch
	views   []vector.Vector
	numbers []uint32
	codes   []uint32
	firsts  []int64
}

// nodeBatch returns the next queued nodes of one file.
func (r *reader) nodeBatch() (*scan.Batch, error) {
	b, file := &r.nodeBuffers, r.nodes[r.nodesDone].file
	out, fieldsOf := &b.batch, file.Fields
	if r.nodes[r.nodesDone].totalled {
		fieldsOf = file.Total
	}
	if out.Nodes == nil {
		b.views = make([]vector.Vector, len(r.outputs))
		out.Cols, out.Nodes = make([]*vector.Vector, len(r.outputs)), make([][]*vector.Vector, len(r.outputs))
	}
	b.numbers, b.codes, b.firsts, out.NodeRows, out.Runs = b.numbers[:0], b.codes[:0], b.firsts[:0], out.NodeRows[:0], out.Runs[:0]
	rows := int64(0)
	for _, n := range r.nodes[r.nodesDone:] {
		if n.file != file || len(b.numbers) == r.batchSize.rows {
			break
		}
		b.numbers, b.codes, b.firsts = append(b.numbers, n.number), append(b.codes, n.series), append(b.firsts, n.first)
		out.NodeRows, rows = append(out.NodeRows, int64(n.rows)), rows+int64(n.rows)
		out.Runs = extendRuns(out.Runs, n.series, len(b.numbers), true)
	}
	out.Len = len(b.numbers)
	r.nodesDone += out.Len
	r.rowsSummarized.Add(rows)
	for i, output := range r.outputs {
		if output.tags != nil {
			b.views[i] = tagged(output.tags, b.codes)
			out.Cols[i] = &b.views[i]
			continue
		}
		column := r.slots[output.slot]
		if output.slot == timeSlot {
			b.views[i] = *vector.Of(column.ValueType(), b.firsts...)
			out.Cols[i] = &b.views[i]
		}
		fields, err := fieldsOf(column.Id)
		if err != nil {
			return nil, err
		}
		for j, field := range fields {
			if j == len(out.Nodes[i]) {
				out.Nodes[i] = append(out.Nodes[i], new(vector.Vector))
			}
			out.Nodes[i][j].Reset(field.Type)
			out.Nodes[i][j].AppendRows(field, b.numbers)
		}
	}
	return out, nil
}
