package follow

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"freshet/internal/memory"
	"freshet/tslsm"
)

// heartbeat is how often a feed steps when its tables are quiet: to report progress, to judge the
// time and the system tables again, and to let go of a snapshot that keeps other tables' old files.
const heartbeat = time.Second

// StoredResults knows which tables are written by views, and how far those have come.
type StoredResults interface {
	// Frontier pins a reading of some tables that reflects every commit so far.
	Frontier(ctx context.Context, ids ...uint64) (*tslsm.Snapshot, error)
	// Sources returns the tables and all that feed them.
	Sources(ids ...uint64) []uint64
}

// Site is what the subscriptions of one warehouse have in common. It is safe for concurrent use.
type Site struct {
	Store   *tslsm.Store
	Results StoredResults
	Budget  *memory.Budget

	lastComputation atomic.Int64

	mu     sync.Mutex
	groups map[string]*group
}

// group is the subscriptions that one hub could serve.
type group struct {
	key string
	// size changes under Site.mu.
	size atomic.Int64
	// mu guards hub, which is the one that takes new members, and the members of all the group's hubs.
	mu  sync.Mutex
	hub *hub
	// alone paces the routed subscriptions that are in no hub.
	alone *turnstile
}

func (s *Site) enter(key string) *group {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.groups == nil {
		s.groups = map[string]*group{}
	}
	if s.groups[key] == nil {
		s.groups[key] = &group{key: key, alone: newTurnstile(s.Store)}
	}
	s.groups[key].size.Add(1)
	return s.groups[key]
}

func (s *Site) exit(g *group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g.size.Add(-1) == 0 {
		delete(s.groups, g.key)
	}
}
