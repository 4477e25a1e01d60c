// Package planpb is what Freshet adds to Substrait.
package planpb

import (
	"errors"
	"slices"
)

// Check reports what is wrong with a gap fill whose inputs have so many columns, their types aside.
func (g *GapFill) Check(columns, settings int) error {
	read, set := append([]uint32{g.Bucket}, g.Keys...), []uint32{g.Width, g.GetZone()}
	for _, neighbor := range g.Neighbors {
		if read = append(read, neighbor.Column); GapFill_Neighbor_Kind_name[int32(neighbor.Kind)] == "" {
			return errors.New("a gap fill has an unknown kind of neighbor")
		}
	}
	sides := map[bool]bool{}
	for _, limit := range g.Limits {
		set, sides[limit.Upper] = append(set, limit.Setting), true
	}
	switch {
	case int(slices.Max(read)) >= columns || int(slices.Max(set)) >= settings:
		return errors.New("a gap fill names a field that its input lacks")
	case len(sides) < 2:
		return errors.New("a gap fill lacks a limit on one side")
	case slices.Contains(g.Keys, g.Bucket):
		return errors.New("a gap fill has its bucket among its keys")
	}
	return nil
}
