package parquetscan

import (
	"context"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// The fields of a file of position deletes, with the ids that Iceberg reserves for them.
const (
	PathFieldID     = 2147483546
	PositionFieldID = 2147483545
)

// DeletedPositions lists, ascending, the rows that a file of position deletes takes from the data
// file at a path, or from whichever file if the path is empty.
func (f *File) DeletedPositions(ctx context.Context, dataPath string) (positions []int64, err error) {
	fields := map[uint32]Field{PathFieldID: {ID: PathFieldID, Type: types.Text}, PositionFieldID: {ID: PositionFieldID, Type: types.Int64}}
	request := scan.Request{Columns: []uint32{PositionFieldID}}
	if dataPath != "" {
		request.Filters = []scan.Filter{scan.Where(PathFieldID, compare.Equal, vector.OfStrings(types.Text, dataPath))}
	}
	s, err := Scan(ctx, []Input{{File: f}}, fields, request)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var flat vector.Vector
	err = scan.Each(s, func(batch *scan.Batch) error {
		if slices.Contains(batch.Cols[0].Flat(&flat).Nulls, true) {
			return f.damaged(0, "a deleted row has no position")
		}
		positions = append(positions, vector.Values[int64](batch.Cols[0].Flat(&flat))...)
		return nil
	})
	slices.Sort(positions)
	return slices.Compact(positions), err
}
