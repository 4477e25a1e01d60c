package follow

import (
	"freshet/exec"
	"freshet/internal/memory"
	"freshet/internal/vector"
)

// computation is a feed and its memory. As a hub's work, it gives every member every change.
type computation struct {
	*exec.Feed
	id      int64
	account *memory.Account
	members []*member
}

func (s *Site) compute(q *Query) (*computation, error) {
	account := s.Budget.NewAccount()
	if q.HasPriority {
		account = s.Budget.NewPriorityAccount()
	}
	feed, err := q.NewFeed(account)
	if err != nil {
		account.Close()
		return nil, err
	}
	return &computation{Feed: feed, id: s.lastComputation.Add(1), account: account}, nil
}

func (c *computation) close() {
	c.Close()
	c.account.Close()
}

func (c *computation) remembers() bool         { return !c.Stateless() }
func (c *computation) enrol(members []*member) { c.members = members }

func (c *computation) deal(changes exec.Changes, give func(*member, piece)) *vector.Batch {
	changes.Rows = changes.Rows.Picked(vector.Iota(nil, 0, changes.Rows.Len))
	for _, m := range c.members {
		give(m, piece{changes, 0, changes.Rows.Len})
	}
	return changes.Rows
}

func (c *computation) standing(t *tracker) standing {
	s := t.standing(c.id)
	s.memory, s.timing, s.opened, s.lookupMisses = c.account, c.Timing(), c.Opened(), c.LookupMisses()
	return s
}
