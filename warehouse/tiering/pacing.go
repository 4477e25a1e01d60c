package tiering

import (
	"context"
	"sync"
	"time"

	"freshet/internal/wait"
)

// Rows can be written faster than they can be exported. So that lake_lag holds all the same, a
// table with a large backlog is exported early, and once half of the lag is used up its writers
// are held to half the export's speed. An export that has stalled or failed holds up nobody.
const (
	largeBacklogRows = 16 << 20
	stalledAfter     = 5 * time.Second
	longestPause     = time.Second
)

// pace is the race between one table's writers and its exports.
type pace struct {
	mu sync.Mutex
	// backlog is the rows written since the last export began.
	backlog int64
	// While a large export runs, overdue is when writers start to wait for it. It has copied so
	// many rows between started and progressed.
	overdue, started, progressed time.Time
	copied                       int64
	// free is when the next write may go ahead.
	free time.Time
}

// begin notes the start of an export, which must be followed by end.
func (p *pace) begin(now, overdue time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.backlog >= largeBacklogRows {
		p.overdue = overdue
	}
	p.backlog, p.copied, p.started = 0, 0, now
}

func (p *pace) progress(now time.Time, rows int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.copied, p.progressed = p.copied+rows, now
}

func (p *pace) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.overdue = time.Time{}
}

// admit counts some rows, and returns how long their writer has to wait.
func (p *pace) admit(now time.Time, rows int64) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.backlog += rows
	if p.overdue.IsZero() || now.Before(p.overdue) || p.copied == 0 || now.Sub(p.progressed) > stalledAfter {
		return 0
	}
	pause := min(max(0, p.free.Sub(now)), longestPause)
	perRow := float64(p.progressed.Sub(p.started)) / float64(p.copied)
	p.free = now.Add(pause + time.Duration(2*perRow*float64(rows)))
	return pause
}

// Admit returns when some rows may be written to a table.
func (k *Keeper) Admit(ctx context.Context, id uint64, rows int) error {
	k.mu.Lock()
	state := k.tables[id]
	k.mu.Unlock()
	if state == nil {
		return nil
	}
	if pause := state.pace.admit(time.Now(), int64(rows)); pause > 0 {
		return wait.Sleep(ctx, pause)
	}
	return nil
}

// Backlog counts the rows that have been admitted to a table since its last export began.
func (k *Keeper) Backlog(id uint64) int64 {
	p := &k.table(id).pace
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.backlog
}
