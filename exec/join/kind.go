package join

// Kind says which rows a join gives. Unless it says otherwise, they have the left columns and then
// the right.
type Kind uint8

// The kinds of join, which are those of Substrait.
const (
	// Inner gives each pair of matching rows.
	Inner Kind = iota
	// Left, Right and Full add the rows of that side, or of both, that match nothing, beside NULLs.
	Left
	Right
	Full
	// Single is Left, but fails if a left row has two matches.
	Single
	// Semi gives the left columns of the rows that have a match, and Anti of those that have none.
	Semi
	Anti
	// RightSemi and RightAnti do so for the right.
	RightSemi
	RightAnti
	// Mark gives the left columns of every row, and a boolean that says whether it has a match.
	Mark
)

// givesLeft and givesRight report whether the output has that side's columns.
func (k Kind) givesLeft() bool  { return k != RightSemi && k != RightAnti }
func (k Kind) givesRight() bool { return k != Semi && k != Anti && k != Mark }

// keepsLeft and keepsRight report whether that side's rows count even if they match nothing.
func (k Kind) keepsLeft() bool  { return k.padsRight() || k == Anti || k == Mark }
func (k Kind) keepsRight() bool { return k.padsLeft() || k == RightAnti }

// padsLeft and padsRight report whether NULLs may stand in for that side's rows.
func (k Kind) padsLeft() bool  { return k == Right || k == Full }
func (k Kind) padsRight() bool { return k == Left || k == Full || k == Single }

// isAdditive reports whether joining with each part of the right input in turn gives the same rows.
func (k Kind) isAdditive() bool { return k.givesRight() && !k.keepsLeft() }
