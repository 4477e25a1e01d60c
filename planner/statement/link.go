package statement

import "freshet/proto/catalogpb"

// Link makes, changes or drops a source or a sink. Its options are for the connector to judge.
type Link struct {
	// Old is nil to make one, and New to drop it. A new link has no id yet.
	Old, New *catalogpb.Object
	// Table is nil if a new source is to make it, under the name in Missing.
	Table   *catalogpb.Table
	Missing struct{ Schema, Name string }
	// SetsOptions is unset where the options stay as they are.
	SetsOptions bool
}

func (*Link) isStatement() {}
