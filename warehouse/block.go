package warehouse

import (
	"slices"

	"freshet/internal/sqlerr"
	"freshet/planner/statement"
	"freshet/warehouse/settings"
)

// maxMarks bounds the savepoints of a client that releases none.
const maxMarks = 10_000

// block is the time from BEGIN to COMMIT. Each statement in it commits on its own, so it is tracked
// only for its settings, and so that ROLLBACK never claims to have undone a write.
type block struct {
	// marks has BEGIN itself, and then each savepoint. It is empty outside a block.
	marks []mark
	// lasting is the settings without those of SET LOCAL.
	lasting settings.Values
	// hasSet says that some setting has been changed in the block.
	hasSet bool
}

// mark is a session as it stood at some point.
type mark struct {
	name              string
	writes            uint64
	settings, lasting settings.Values
}

// Status is what a client is told between statements.
type Status struct {
	InBlock bool
	// Writes counts the session's statements that have changed something.
	Writes uint64
	// SettingsVersion moves whenever a setting may have.
	SettingsVersion uint64
}

// Status returns how the session stands.
func (s *Session) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Status{len(s.block.marks) > 0, s.writes, s.settingsVersion}
}

func (s *Session) noteWrite() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writes++
}

// adopt replaces the settings, with s.mu held. The login is not among those that come back.
func (s *Session) adopt(changed settings.Values) {
	changed.Login = s.settings.Login
	s.settings = changed
	s.settingsVersion++
}

func (s *Session) addMark(name string) {
	s.block.marks = append(s.block.marks, mark{name, s.writes, s.settings, s.block.lasting})
}

func (s *Session) begin(modes []*statement.Set) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.block
	if len(before.marks) == 0 {
		s.block.lasting = s.settings
		s.addMark("")
	}
	err := s.setLocked(modes...)
	if err != nil {
		s.block = before
	}
	return err
}

func (s *Session) endBlock(rollsBack bool) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.block.marks) == 0 {
		return nil
	}
	if rollsBack {
		err = s.returnTo(0, "BEGIN")
	}
	if s.block.hasSet {
		s.adopt(s.block.lasting)
	}
	s.block = block{}
	return err
}

func (s *Session) returnTo(at int, since string) error {
	then := s.block.marks[at]
	if then.writes != s.writes {
		return sqlerr.New(sqlerr.InvalidTransaction, "ROLLBACK cannot undo the writes since %s: each statement was committed when it returned", since)
	}
	if s.block.marks, s.block.lasting = s.block.marks[:at+1], then.lasting; s.block.hasSet {
		s.adopt(then.settings)
	}
	return nil
}

func (s *Session) savepoint(step *statement.Savepoint) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch marks := s.block.marks; {
	case len(marks) == 0:
		return sqlerr.New(sqlerr.NoTransaction, "a savepoint must come between BEGIN and COMMIT")
	case step.Action == statement.MakeSavepoint && len(marks) > maxMarks:
		return sqlerr.New(sqlerr.LimitExceeded, "there may be %d savepoints at once", maxMarks)
	case step.Action == statement.MakeSavepoint:
		s.addMark(step.Name)
		return nil
	}
	for at, m := range slices.Backward(s.block.marks) {
		switch {
		case m.name != step.Name:
		case step.Action == statement.ReturnToSavepoint:
			return s.returnTo(at, "the savepoint")
		default:
			s.block.marks = s.block.marks[:at]
			return nil
		}
	}
	return sqlerr.New(sqlerr.UndefinedSavepoint, "savepoint %q does not exist", step.Name)
}
