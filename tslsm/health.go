package tslsm

import (
	"cmp"
	"sync"
	"time"

	"freshet/internal/sqlerr"
	"freshet/tslsm/wal"
)

const (
	// stallAfter is how long the log may wait for the disk before writes count as stopped.
	stallAfter = 30 * time.Second
	// A refusal is forgotten in the end, since nobody may try a server that calls itself unwell.
	refusalLasts = 30 * time.Second
)

// health is the evidence on whether writes get through. A commit that succeeds adds none.
type health struct {
	mu sync.Mutex
	// refusal is why the log would not take a record when it ended at refusedEnd.
	refusal    error
	refusedAt  time.Time
	refusedEnd wal.Position
	// sealFailure is the outcome of the last background seal for memory.
	sealFailure error
	// Records past durable have been waiting since waitingSince, unless that is zero.
	durable      wal.Position
	waitingSince time.Time
}

func (h *health) noteRefusal(err error, end wal.Position) {
	if sqlerr.CodeOf(err) == sqlerr.LimitExceeded {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refusal, h.refusedAt, h.refusedEnd = err, time.Now(), end
}

func (h *health) noteSeal(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sealFailure = err
}

// WritesStopped returns why writes fail or hang, or nil. It waits for no disk, and sees a hang only
// by comparing with an earlier call.
func (s *Store) WritesStopped(now time.Time) error {
	if err := cmp.Or(s.disk.err(), s.log.Err()); err != nil {
		return err
	}
	h := &s.upkeep.health
	h.mu.Lock()
	defer h.mu.Unlock()
	durable, end := s.log.Durable(), s.log.End()
	if durable >= end {
		h.waitingSince = time.Time{}
	} else if durable != h.durable || h.waitingSince.IsZero() {
		h.durable, h.waitingSince = durable, now
	}
	switch {
	case !h.waitingSince.IsZero() && now.Sub(h.waitingSince) >= stallAfter:
		return sqlerr.New(sqlerr.IO, "the log has waited for the disk for more than %s", stallAfter)
	case h.refusal != nil && h.refusedEnd == end && now.Sub(h.refusedAt) < refusalLasts:
		return h.refusal
	case s.usage.memtables.Load() > s.mostMemtableBytes():
		return h.sealFailure
	}
	return nil
}

// mostMemtableBytes is the size of all memtables together past which a writer must wait for a seal.
func (s *Store) mostMemtableBytes() int64 { return 2 * s.options.MemtableBytes }
