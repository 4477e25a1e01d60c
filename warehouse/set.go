package warehouse

import (
	"slices"
	"strings"

	"freshet/planner/statement"
	"freshet/warehouse/settings"
)

// set makes all of some changes or none.
func (s *Session) set(changes ...*statement.Set) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.setLocked(changes...)
}

func (s *Session) setLocked(changes ...*statement.Set) error {
	present, lasting, inBlock := s.settings, s.block.lasting, len(s.block.marks) > 0
	for _, change := range changes {
		isLocal := settings.IsLocal(change)
		if isLocal && !inBlock {
			return settings.ErrOutsideBlock
		}
		err := present.Apply(change, s.start)
		if err == nil && inBlock && !isLocal {
			err = lasting.Apply(change, s.start)
		}
		if err != nil {
			return err
		}
	}
	if len(changes) > 0 {
		s.adopt(present)
		s.block.lasting, s.block.hasSet = lasting, inBlock
	}
	return nil
}

// Configure is Set for what a client asks as it connects, to which RESET then goes back.
func (s *Session) Configure(name, value string) error {
	err := s.Set(name, &value)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.start = s.settings
	return err
}

// Reset forgets all that statements have left in a session that is outside a block.
func (s *Session) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adopt(s.start)
	s.drawn = drawn{}
}

func (s server) Setting(name string) (string, error) { return s.current().Show(strings.ToLower(name)) }

func (s server) SetSetting(name, value string, local bool) error {
	return s.set(&statement.Set{Name: strings.ToLower(name), Value: value, Local: local})
}

// Set is SET for a door, or RESET if value is nil.
func (s *Session) Set(name string, value *string) error {
	change := &statement.Set{Name: strings.ToLower(name), Reset: value == nil}
	if value != nil {
		change.Value = *value
	}
	return s.set(change)
}

// Settings returns each setting as SHOW does.
func (s *Session) Settings() map[string]string {
	return s.current().All()
}

// Schema is the first of search_path.
func (s *Session) Schema() string { return append(slices.Clip(s.current().Path), DefaultSchema)[0] }

// WantsSimpleTypes reports whether result_types is simple.
func (s *Session) WantsSimpleTypes() bool { return s.current().SimpleTypes }
