package statement

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/proto/catalogpb"
)

// Insert adds rows. Its plan gives every column of Table that is not hidden, in order, with
// defaults filled in. A value whose type differs from its column's is still to be assigned
// (convert.Assign), which refuses the text and digits that a cast would cut off. NOT NULL and
// CHECK are left to the caller too.
type Insert struct {
	Table *catalogpb.Table
	Rows
	// Direct, unless nil, lets the caller skip the plan: the statement is one VALUES row in
	// which column i is the parameter Direct[i], counted from 0. At -1 the column is left out
	// and takes its default, or NULL.
	Direct []int
}

// Update replaces rows. Its plan gives the _seq of each, then the new row: every column of
// Table, a hidden _time too. The new values are still to be assigned and checked, as for Insert.
type Update struct {
	Table *catalogpb.Table
	Rows
}

// Delete removes rows. Its plan gives the _seq of each.
type Delete struct {
	Table *catalogpb.Table
	Rows
}

// Truncate removes every row of some tables, in one commit.
type Truncate struct{ Tables []*catalogpb.Table }

// RowRules is a table's DEFAULT and CHECK expressions.
type RowRules struct {
	// Functions names the function anchors that the expressions use.
	Functions map[uint32]string
	// Defaults has an entry per column of the table, nil where there is no default. It reads no
	// column, may be volatile, and is still to be assigned to its column's type.
	Defaults []*pb.Expression
	// Checks has an entry per check of the table, over the table's columns in order. A row
	// fails where one is false; NULL passes.
	Checks []*pb.Expression
}

func (*Insert) isStatement()   {}
func (*Update) isStatement()   {}
func (*Delete) isStatement()   {}
func (*Truncate) isStatement() {}
