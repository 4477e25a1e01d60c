package group

import "freshet/exec/op"

// TablesOfEras counts the tables that a result still has, if it is read by eras.
func TablesOfEras(result op.Stream) (tables int64, byEras bool) {
	s, ok := result.(*groups)
	if !ok || s.eras == nil {
		return 0, false
	}
	return s.morsels[0].grouping.tables.Load(), true
}
