package memtable

import (
	"context"

	"freshet/internal/scan"
	"freshet/internal/simd"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
)

// hashed is the leading rows of a segment as they came, with chains in place of an order.
type hashed struct {
	info  part.Info
	index part.Index
	rows  part.Rows
}

// Linking a row into its chain costs about as much as passing over it in searchesPerLinking searches.
const searchesPerLinking = 16

// ForLookups returns every row so far of a segment of the key layout, as a part in which so many whole
// keys are to be found. It sorts nothing, so a writer who looks up each key pays for each row once.
func (s *Segment) ForLookups(keys int) part.Part {
	if frozen := s.frozen.Load(); frozen != nil {
		return frozen
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if frozen := s.frozen.Load(); frozen != nil {
		return frozen
	}
	if s.hashed == nil || s.hashed.info.Rows < s.rows.Len() {
		s.hashed = s.hashed.through(s.lend(0, s.rows.Len()))
	}
	if h := s.hashed; !h.index.Chains.IsLinked() {
		if s.searches += keys; s.searches > searchesPerLinking {
			s.hashed, s.searches = &hashed{h.info, part.Index{Chains: h.index.Chains.Linked()}, h.rows}, 0
			s.measure()
		}
	}
	return s.hashed
}

// through returns the part of some rows, of which h, unless nil, has the leading ones.
func (h *hashed) through(rows part.Rows) *hashed {
	if h == nil {
		h = &hashed{index: part.Index{Chains: new(part.Chains)}}
	}
	seqs := rows.Seqs()
	earliest, latest := simd.MinMax(rows.Times()[h.info.Rows:])
	size := h.info.Estimate().Plus(scan.Estimate{Rows: int64(len(seqs) - h.info.Rows), Times: scan.TimeRange{Min: earliest, Max: latest}})
	return &hashed{
		info:  part.Info{Rows: len(seqs), Bytes: rows.Size(), Times: size.Times, MinSeq: uint64(seqs[0]), MaxSeq: uint64(seqs[len(seqs)-1]), Whole: true},
		index: part.Index{Chains: h.index.Chains.Over(rows.Cols[part.KeyAt])},
		rows:  rows,
	}
}

func (h *hashed) Info() *part.Info { return &h.info }

func (h *hashed) Index() (*part.Index, error) { return &h.index, nil }

func (h *hashed) Open(_ context.Context, column *catalogpb.Column) part.Column {
	if at := h.rows.Shape.Position(column.Id); at >= 0 {
		return (*wholeColumn)(h.rows.Cols[at])
	}
	return nil
}
