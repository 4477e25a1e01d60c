package exectest

import "slices"

// Aggregate is the plain definition of count, sum, avg, min, max, median, first and last over some
// columns of rows. A sum of integers must fit in an int64.
func Aggregate(name string, rows []Row, columns ...int) any {
	// first and last go by their later arguments, and may return a NULL.
	by := columns
	if name == "first" || name == "last" {
		by = columns[1:]
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return len(by) > 0 && row[by[0]] == nil })
	order := func(a, b Row) int {
		return slices.CompareFunc(by, by, func(i, j int) int { return Compare(a[i], b[j]) })
	}
	switch {
	case name == "count":
		return int64(len(rows))
	case len(rows) == 0:
		return nil
	case name == "min" || name == "first":
		return slices.MinFunc(rows, order)[columns[0]]
	case name == "max" || name == "last":
		return slices.MaxFunc(rows, order)[columns[0]]
	case name == "median":
		slices.SortFunc(rows, order)
		lo, hi := rows[(len(rows)-1)/2][columns[0]].(float64), rows[len(rows)/2][columns[0]].(float64)
		return (lo + hi) / 2
	}
	var sum float64
	var exactSum int64
	for _, value := range column(rows, columns[0]) {
		if integer, ok := value.(int64); ok {
			exactSum += integer
		} else {
			sum += value.(float64)
		}
	}
	if name == "avg" {
		return (sum + float64(exactSum)) / float64(len(rows))
	}
	if _, exact := rows[0][columns[0]].(int64); exact {
		return exactSum
	}
	return sum
}
