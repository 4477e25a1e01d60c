// Package gapfill is the operator that adds a row for each time bucket that a grouping lacks, and
// gives every row the values of its neighbors, from which locf and interpolate are computed.
// planpb.GapFill has the details.
//
// The rows are sorted by their keys and bucket, and merged with the list of buckets. Memory holds
// that list and a batch, however long a gap is.
package gapfill

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/proto/planpb"
)

type gapFill struct {
	spec     *planpb.GapFill
	settings op.Operator
	// sorted is the first input, by keys and bucket.
	sorted op.Operator
	types  []types.Type
	// scale is the type in which buckets are counted: the bucket's own, or TIMESTAMP for a date.
	scale types.Type
}

// New returns the operator that fills the gaps of input, as the one row of settings says.
func New(input, settings op.Operator, spec *planpb.GapFill) (op.Operator, error) {
	inputTypes := input.Types()
	if err := spec.Check(len(inputTypes), len(settings.Types())); err != nil {
		return nil, plan.Malformed("%v", err)
	}
	g := &gapFill{spec: spec, settings: settings, types: slices.Clone(inputTypes), scale: inputTypes[spec.Bucket]}
	if g.scale == types.Date {
		g.scale = types.Timestamp
	}
	for _, limit := range spec.Limits {
		if t := settings.Types()[limit.Setting]; t != g.scale {
			return nil, plan.Malformed("a gap fill of %s has a limit of type %s", g.scale, t)
		}
	}
	for _, neighbor := range spec.Neighbors {
		g.types = append(g.types, inputTypes[neighbor.Column])
	}
	var keys []op.SortKey
	for _, column := range slices.Concat(spec.Keys, []uint32{spec.Bucket}) {
		keys = append(keys, op.SortKey{Column: int(column)})
	}
	g.sorted = order.New(input, keys)
	return g, nil
}

func (g *gapFill) Types() []types.Type { return g.types }
func (g *gapFill) Stored() *op.Stored  { return nil }

func (g *gapFill) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	width := len(g.sorted.Types())
	read := op.Need{Columns: slices.Clone(need.Columns[:width])}
	read.Add(int(g.spec.Bucket))
	for _, key := range g.spec.Keys {
		read.Add(int(key))
	}
	for i, neighbor := range g.spec.Neighbors {
		if need.Columns[width+i] {
			read.Add(int(neighbor.Column))
		}
	}
	held := ctx.Reserve()
	buckets, err := g.listBuckets(ctx, &held)
	var input op.Stream
	if err == nil {
		input, err = g.sorted.Open(ctx, read)
	}
	if err != nil {
		held.Release()
		return nil, err
	}
	f := g.newFiller(ctx, input, buckets, read, need)
	f.onClose.Add(held.Release)
	return f, nil
}
