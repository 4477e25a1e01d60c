package logical

// Feeding is how a tree's rows change, as far as lookups care.
type Feeding uint8

// The feedings. A tree has at least that of each of its inputs.
const (
	// Constants read no table.
	Constants Feeding = iota
	// Tables read tables, and no stream.
	Tables
	// Events are the rows of streams, one for one or joined.
	Events
	// Revisions come from streams, but are summed up or ranked.
	Revisions
)

// FeedingOf classifies a tree.
func FeedingOf(node Node) Feeding {
	inputs := node.Inputs()
	switch node := node.(type) {
	case *Scan:
		if node.Table.Stream {
			return Events
		}
		return Tables
	case *Reference:
		return FeedingOf(node.Plan.Root)
	case *Working:
		return Revisions
	case *Filter, *Compute, *Expand, *Sort, *Admission, *Gate, *Clocked:
		return FeedingOf(*inputs[0])
	case *Join:
		return joinFeeding(node.Kind, FeedingOf(node.Left), FeedingOf(node.Right))
	case *AsofJoin:
		// Inner or not, it gives at most a row for each left one.
		return joinFeeding(LeftJoin, FeedingOf(node.Left), FeedingOf(node.Right))
	}
	feeding := Constants
	for _, input := range inputs {
		feeding = max(feeding, FeedingOf(*input))
	}
	if _, passes := node.(*Union); feeding == Events && !passes {
		return Revisions
	}
	return feeding
}

func joinFeeding(kind JoinKind, left, right Feeding) Feeding {
	mirrored, hasMirror := mirroredKinds[kind]
	eventsLead := left == Events && kind.FollowsLeft() || right == Events && hasMirror && mirrored.FollowsLeft()
	if max(left, right) == Events && left != right && !eventsLead {
		return Revisions
	}
	return max(left, right)
}

// FollowsLeft reports whether each row that the join gives stems from one left row.
func (k JoinKind) FollowsLeft() bool {
	return k != RightJoin && k != FullJoin && k != RightSemiJoin && k != RightAntiJoin
}
