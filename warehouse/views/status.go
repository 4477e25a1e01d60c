package views

import (
	"time"

	"freshet/exec"
)

// State is what a view is doing.
type State string

// The states of a view.
const (
	// Starting is a view that is being filled, or catching up after a restart.
	Starting State = "starting"
	Active   State = "active"
	Paused   State = "paused"
	Failed   State = "failed"
)

// Facts are what a view's feed knows of itself. They count from its last start.
type Facts struct {
	Timing       exec.Timing
	LookupMisses int64
	MemoryBytes  int64
}

func (v *view) facts() Facts {
	if v.runner == nil {
		return Facts{}
	}
	return Facts{v.runner.feed.Timing(), v.runner.feed.LookupMisses(), v.runner.account.Held()}
}

// Status describes a view as its last step left it.
type Status struct {
	Facts
	State State
	// Lag is how long the view has lacked a change of its inputs.
	Lag      time.Duration
	LastStep time.Duration
	// Failure is nil unless the state is Failed.
	Failure error
}

// Status describes a view without waiting for it.
func (k *Keeper) Status(id uint64) Status {
	v := k.views().byID[id]
	if v == nil {
		return Status{State: Starting}
	}
	s := v.standing.Load()
	status := Status{Facts: s.facts, State: Active, LastStep: s.took}
	if since := v.behindSince.Load(); since != 0 {
		status.Lag = time.Since(time.UnixMicro(since))
	}
	switch {
	case k.Store.Catalog().Table(id).GetDerivation().GetPaused():
		status.State = Paused
	case !s.tried() || s.def.Derivation.Paused:
		status.State = Starting
	case s.failure != nil:
		status.State, status.Failure = Failed, s.failure
	}
	return status
}
