package exectest

import (
	"context"
	"slices"

	"freshet/internal/scan"
	"freshet/internal/vector"
)

// Replay returns a source that answers every request as source answered the first, at no cost.
// It lets a benchmark of one query measure the operators alone. It cannot open a single series.
func Replay(source scan.Source) scan.Source {
	return &replay{Source: source, estimate: source.Estimate()}
}

type replay struct {
	scan.Source
	estimate scan.Estimate
	recorded *recording
}

func (r *replay) Estimate() scan.Estimate { return r.estimate }

func (r *replay) Scan(ctx context.Context, request scan.Request) (scan.Scan, error) {
	if r.recorded != nil {
		return r.recorded, nil
	}
	first, err := r.Source.Scan(ctx, request)
	if err != nil {
		return nil, err
	}
	r.recorded = &recording{Scan: first, morsels: make([][]*scan.Batch, first.Morsels())}
	for morsel := range r.recorded.morsels {
		reader := first.NewReader()
		reader.Open(morsel)
		for {
			b, err := reader.Next()
			if err != nil {
				return nil, err
			}
			if b == nil {
				break
			}
			r.recorded.add(morsel, b, request)
		}
	}
	return r.recorded, nil
}

type recording struct {
	scan.Scan
	morsels [][]*scan.Batch
}

func (r *recording) add(morsel int, b *scan.Batch, request scan.Request) {
	kept := &scan.Batch{Batch: vector.Batch{Len: b.Len}, Runs: slices.Clone(b.Runs)}
	for i, col := range b.Cols {
		if tags := r.Tags(request.Columns[i]); tags != nil {
			kept.Cols = append(kept.Cols, &vector.Vector{Type: col.Type, Len: b.Len, Dict: tags, Codes: slices.Clone(col.Codes)})
		} else {
			kept.Cols = append(kept.Cols, col.Clone())
		}
	}
	r.morsels[morsel] = append(r.morsels[morsel], kept)
}

func (r *recording) NewReader() scan.Reader { return &replayReader{morsels: r.morsels} }

type replayReader struct {
	scan.Reader
	morsels [][]*scan.Batch
	rest    []*scan.Batch
}

func (r *replayReader) Open(morsel int) { r.rest = r.morsels[morsel] }

func (r *replayReader) Next() (b *scan.Batch, _ error) {
	if len(r.rest) > 0 {
		b, r.rest = r.rest[0], r.rest[1:]
	}
	return b, nil
}
