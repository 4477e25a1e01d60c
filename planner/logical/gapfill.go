package logical

import (
	"slices"

	"freshet/proto/planpb"
)

// GapFill adds to Left a row for each bucket that a value of Keys lacks; see planpb.GapFill.
// Right has one row, with Width, Zone and the Limits.
type GapFill struct {
	Binary
	Bucket *Column
	Keys   []*Column
	// Zone may be nil.
	Width, Zone *Column
	Limits      []GapLimit
	Neighbors   []Neighbor
}

// GapLimit is a value that the times of a gap fill lie above, or below.
type GapLimit struct {
	Value            *Column
	Upper, Inclusive bool
}

// Neighbor is a column's value in the nearest row that a gap fill did not add.
type Neighbor struct {
	Result, Of *Column
	Kind       planpb.GapFill_Neighbor_Kind
}

// Columns implements Node.
func (g *GapFill) Columns() []*Column {
	columns := slices.Clone(g.Left.Columns())
	for _, neighbor := range g.Neighbors {
		columns = append(columns, neighbor.Result)
	}
	return columns
}

// Exprs implements Node.
func (*GapFill) Exprs() []**Expr { return nil }

// Reads implements Node.
func (g *GapFill) Reads() []*Column {
	columns := append([]*Column{g.Bucket, g.Width}, g.Keys...)
	if g.Zone != nil {
		columns = append(columns, g.Zone)
	}
	for _, limit := range g.Limits {
		columns = append(columns, limit.Value)
	}
	for _, neighbor := range g.Neighbors {
		columns = append(columns, neighbor.Of)
	}
	return columns
}
