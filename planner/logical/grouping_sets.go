package logical

// GroupingSets is an Aggregate for each of two or more sets of keys, over one reading of its input.
// It is a node of its own because a key is NULL in the rows of the sets that lack it, so nothing
// that is known of a key above it holds below.
type GroupingSets struct {
	Unary
	// Keys are columns of the input. Grouped[i] is Keys[i] as the output has it.
	Keys, Grouped []*Column
	// Sets lists places in Keys.
	Sets     [][]int
	Measures []Measure
	// Set is an INT: the place in Sets of the set that a row is of.
	Set *Column
}

// Columns implements Node.
func (g *GroupingSets) Columns() []*Column {
	return append((&Aggregate{Keys: g.Grouped, Measures: g.Measures}).Columns(), g.Set)
}

// Reads implements Node.
func (g *GroupingSets) Reads() []*Column {
	return (&Aggregate{Keys: g.Keys, Measures: g.Measures}).Reads()
}
