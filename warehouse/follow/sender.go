package follow

import (
	"slices"

	"freshet/exec"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// ProgressOp is the _op of a row that carries only a cursor.
const ProgressOp = "progress"

// sender adds _op and _cursor to a feed's changes. It holds the newest rows back until their step
// ends, since only then is it known which row is the last and gets the cursor.
type sender struct {
	emit        func(*vector.Batch) error
	held        *vector.Batch
	ops, cursor *vector.Vector
	// sent counts the changes, progress aside.
	sent int64
}

func newSender(resultTypes []types.Type, emit func(*vector.Batch) error) *sender {
	held := vector.NewBatch(append(slices.Clip(resultTypes), types.Text, types.Int64))
	return &sender{emit: emit, held: held, ops: held.Cols[len(resultTypes)], cursor: held.Cols[len(resultTypes)+1]}
}

func (s *sender) add(changes exec.Changes) error {
	return s.addPiece(piece{changes, 0, changes.Rows.Len})
}

func (s *sender) addPiece(p piece) error {
	if isFull(s.held) {
		if err := s.flush(); err != nil {
			return err
		}
	}
	appendRange(s.held, p.Rows, p.lo, p.hi)
	s.sent += int64(p.hi - p.lo)
	s.label(p.Op.String())
	return nil
}

// label gives an _op to the rows that have none yet.
func (s *sender) label(op string) {
	for text := []byte(op); s.ops.Len < s.held.Len; {
		s.ops.AppendBytes(text)
	}
}

// endStep sends what is held, then a progress row if asked.
func (s *sender) endStep(cursor int64, progress bool) error {
	if s.held.Len > 0 {
		s.cursor.AppendNulls(s.held.Len - 1)
		vector.Append(s.cursor, cursor)
	}
	if progress {
		for _, column := range s.held.Cols[:len(s.held.Cols)-2] {
			column.AppendNulls(1)
		}
		s.held.Len++
		s.label(ProgressOp)
		vector.Append(s.cursor, cursor)
	}
	return s.flush()
}

func (s *sender) flush() error {
	if s.held.Len == 0 {
		return nil
	}
	if rest := s.held.Len - s.cursor.Len; rest > 0 {
		s.cursor.AppendNulls(rest)
	}
	defer clearRows(s.held)
	return s.emit(s.held)
}
