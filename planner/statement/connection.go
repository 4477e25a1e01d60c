package statement

import (
	"errors"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// OnConnection is a statement that acts on a connection of the PostgreSQL protocol, so that door
// runs it. A statement within one is kept as text, to be planned on its own.
type OnConnection interface {
	Statement
	isOnConnection()
}

// Text is a statement that was cut out of a longer text.
type Text struct {
	SQL string
	// Before counts the characters that came before it there, or is Nowhere.
	Before int
}

// Nowhere is the place of a Text that the client did not send as it stands.
const Nowhere = -1

// In returns a text that was cut out of outer, as a part of what outer was cut from.
func (t Text) In(outer Text) Text {
	if t.Before == Nowhere || outer.Before == Nowhere {
		return Text{t.SQL, Nowhere}
	}
	return Text{t.SQL, outer.Before + t.Before}
}

// Locate makes an error's position one in the longer text.
func (t Text) Locate(err error) error {
	known, ok := errors.AsType[*sqlerr.Error](err)
	if !ok || known.Position == 0 || t.Before == 0 {
		return err
	}
	located := *known
	if located.Position += t.Before; t.Before == Nowhere {
		located.Position = 0
	}
	return &located
}

// Declare opens a cursor.
type Declare struct {
	Name  string
	Query Text
	// Hold keeps it open past COMMIT.
	Binary, Hold bool
}

// Fetch passes over Skip rows of a cursor, and then returns Count, or with Move only counts them.
type Fetch struct {
	Name string
	Move bool
	// Full makes it wait for all Count rows of a push query.
	Full bool
	// FromStart counts Skip from the first row, and not from the next.
	FromStart bool
	// Count is math.MaxInt64 for ALL.
	Skip, Count int64
}

// Close closes a cursor, or with no name all of them.
type Close struct{ Name string }

// Prepare names a statement.
type Prepare struct {
	Name   string
	Params []types.Type
	Query  Text
}

// Execute runs a named statement. The first Count columns of the query Arguments are its parameters.
type Execute struct {
	Name      string
	Arguments Text
	Count     int
}

// Deallocate forgets a named statement, or with no name all of them.
type Deallocate struct{ Name string }

// Discard forgets all of a session's state, or the numbers that it has drawn. With neither it is
// for plans or temporary tables, of which a session keeps none.
type Discard struct{ All, Sequences bool }

// CopyIn loads the rows that the client sends next.
type CopyIn struct {
	Schema, Table string
	Fields        []types.Field
	Format        *CopyFormat
}

// CopyOut sends a statement's rows as the data of COPY.
type CopyOut struct {
	Query  Text
	Format *CopyFormat
}

// CopyFormat is the options of a COPY, with their defaults applied. It is text unless it says otherwise.
type CopyFormat struct {
	Binary, CSV              bool
	Delimiter, Quote, Escape byte
	Null                     string
	Header, MatchHeader      bool

	ForceQuote, ForceNotNull, ForceNull CopyColumns
}

// CopyColumns is the columns to which an option applies.
type CopyColumns struct {
	All   bool
	Names []string
}

func (*Declare) isStatement()    {}
func (*Fetch) isStatement()      {}
func (*Close) isStatement()      {}
func (*Prepare) isStatement()    {}
func (*Execute) isStatement()    {}
func (*Deallocate) isStatement() {}
func (*Discard) isStatement()    {}
func (*CopyIn) isStatement()     {}
func (*CopyOut) isStatement()    {}

func (*Declare) isOnConnection()    {}
func (*Fetch) isOnConnection()      {}
func (*Close) isOnConnection()      {}
func (*Prepare) isOnConnection()    {}
func (*Execute) isOnConnection()    {}
func (*Deallocate) isOnConnection() {}
func (*Discard) isOnConnection()    {}
func (*CopyIn) isOnConnection()     {}
func (*CopyOut) isOnConnection()    {}
