package inflow

import (
	"slices"

	"freshet/internal/message"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Screen treats rows as a commit does, for a write that has no source. It returns those that can
// be stored, as a transaction takes them, and the faults of the others.
func Screen(def *catalogpb.Table, rules Rules, rows *message.Rows) (*vector.Batch, []message.Fault, error) {
	passed, err := newScreen(def, rules).pass(rows)
	if err != nil {
		return nil, nil, err
	}
	sound := &passed.Batch
	if len(passed.faults) > 0 {
		sound = gather(sound, passed.sound())
	}
	// Storage fills in an arrival time.
	sound.Cols = slices.Concat(sound.Cols, make([]*vector.Vector, len(def.Columns)-len(sound.Cols)))
	return sound, passed.faults, nil
}

// NearLimit reports whether changes that belong in one commit must be split even so. It leaves room
// for the held columns to double once more.
func (c *Commit) NearLimit() bool {
	return c.account.Held() >= c.target.Budget.Limit()/heldParts/4
}
