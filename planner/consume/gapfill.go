package consume

import (
	"slices"

	"freshet/planner/logical"
	"freshet/proto/planpb"
)

func (r *reader) gapFill(detail *planpb.GapFill, in, settings relation) relation {
	if err := detail.Check(len(in.fields), len(settings.fields)); err != nil {
		r.malformed("%v", err)
		return failed()
	}
	node := &logical.GapFill{
		Binary: logical.Binary{Left: in.node, Right: settings.node},
		Bucket: in.fields[detail.Bucket], Keys: picked(r, in.fields, detail.Keys...), Width: settings.fields[detail.Width],
	}
	if detail.Zone != nil {
		node.Zone = settings.fields[*detail.Zone]
	}
	for _, limit := range detail.Limits {
		node.Limits = append(node.Limits, logical.GapLimit{Value: settings.fields[limit.Setting], Upper: limit.Upper, Inclusive: limit.Inclusive})
	}
	fields := slices.Clone(in.fields)
	for _, neighbor := range detail.Neighbors {
		of := in.fields[neighbor.Column]
		fields = append(fields, &logical.Column{Type: of.Type})
		node.Neighbors = append(node.Neighbors, logical.Neighbor{Result: fields[len(fields)-1], Of: of, Kind: neighbor.Kind})
	}
	return relation{node, fields}
}
