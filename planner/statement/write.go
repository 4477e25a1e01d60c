package statement

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/proto/catalogpb"
)

// Write is a statement that changes rows or draws on a sequence. Its steps run in order and make
// one commit. All read the tables as they stood before the first, and see each other's work only
// through held tables: rows kept for the length of the statement, in HeldSchema.
type Write struct {
	Steps []*Step
	// Locks lists the tables that other writers must leave alone from the first read to the
	// commit. It is empty if what is written does not depend on what the written tables hold.
	Locks []*catalogpb.Table
	// Result, unless nil, gives the rows to return. It runs last, and its failure fails the commit.
	Result *Query
}

// Action is what a step does with its plan's rows.
type Action uint8

// The actions. The plan of an Update or a Delete starts with the _seq of each row.
const (
	// Hold only fills the step's held table.
	Hold Action = iota
	Insert
	Update
	Delete
)

// Step is one plan, and what becomes of its rows.
type Step struct {
	Action Action
	Rows
	// Table is nil for Hold.
	Table *catalogpb.Table
	// Creates says that Table is new, and has no id yet.
	Creates bool
	// Inputs gives, for each column of Table, the place of its new value in the plan's rows. At -1,
	// or past the end, the column takes its default. A value whose type differs from its column's
	// is still to be assigned (convert.Assign), which refuses the text and digits that a cast would
	// cut off. NOT NULL and CHECK are left to the caller too.
	Inputs []int
	// Direct, unless nil, says that this is the first step, an Insert of one row of parameters,
	// and that no later plan reads a parameter or a stored table. A batch of parameters can then
	// take the place of the plan's rows, with Direct for Inputs.
	Direct     []int
	OnConflict *OnConflict
	// KeepsKeys says that the step's rows need no check for repeated keys: it is an Update that sets
	// no column of a unique key, or an Insert whose OnConflict has found all of theirs free.
	KeepsKeys bool
	// Overwrites makes an Insert replace, without reading them, the rows that have its keys.
	Overwrites bool
	Repeats    Repeats
	// Held, unless nil, keeps something of each row that the step acts on.
	Held *Held
	// Counted says that those rows are among the statement's affected rows.
	Counted bool
}

// Repeats says what happens when an Update or a Delete meets a row that the statement has changed.
type Repeats uint8

// The ways to treat a repeated row.
const (
	// NoRepeats promises that it cannot happen.
	NoRepeats Repeats = iota
	SkipRepeats
	RefuseRepeats
)

// Held fills a held table.
type Held struct {
	Table *catalogpb.Table
	// Sources has an entry for each of its declared columns.
	Sources []Source
}

// Source is where a held value comes from.
type Source struct {
	From  Origin
	Index int
}

// Origin is a row that a step has in hand.
type Origin uint8

// The origins.
const (
	// Planned is the plan's row.
	Planned Origin = iota
	// Written is the new row, as it is stored.
	Written
	// Rival is the stored row with which a new one conflicts: its columns, then its _seq.
	Rival
	// Ordinal is the place of a new row among those that an Insert was given. It has no Index.
	Ordinal
)

// OnConflict makes an Insert leave out each row whose key is taken.
type OnConflict struct {
	// Keys are the unique indexes that count.
	Keys []*catalogpb.Index
	// Pairs is nil for DO NOTHING. For DO UPDATE it takes each row left out, with its Rival, for
	// the Update that is the next step; there is then one key.
	Pairs *Held
}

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

func (*Write) isStatement() {}
