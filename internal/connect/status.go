package connect

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"freshet/warehouse"
)

// The states of a link.
const (
	starting = "starting"
	running  = "running"
	retrying = "retrying"
	paused   = "paused"
	dropping = "dropping"
)

// status is how a link is doing, through all its runs.
type status struct {
	label    string
	scrubber *strings.Replacer
	// progressed says that something has been committed since the last failure.
	progressed atomic.Bool

	mu  sync.Mutex
	now warehouse.LinkStatus
}

const (
	errorCharacters = 2000
	keptIgnoredKeys = 20
)

func (s *status) scrub(err error) string {
	return strings.ToValidUTF8(fmt.Sprintf("%.*s", errorCharacters, s.scrubber.Replace(err.Error())), "\uFFFD")
}

// Report shows a failure that is being retried, or with nil that all is well.
func (s *status) Report(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	failing := s.now.State == retrying
	if err == nil {
		if s.now.State, s.now.LastError = running, ""; failing {
			slog.Info("recovered", "link", s.label)
		}
		return
	}
	if s.now.State, s.now.LastError = retrying, s.scrub(err); !failing {
		slog.Warn("failed, and will be tried again", "link", s.label, "error", s.now.LastError)
	}
}

// SetLag shows how far behind a source is, in a unit such as "messages".
func (s *status) SetLag(lag int64, unit string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now.Lag, s.now.LagUnit = lag, unit
}

func (s *status) noteIgnored(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.now.IgnoredKeys) == keptIgnoredKeys {
		return
	}
	if key = fmt.Sprintf("%.100s", key); !slices.Contains(s.now.IgnoredKeys, key) {
		s.now.IgnoredKeys = append(s.now.IgnoredKeys, key)
		slog.Warn("a key names no column, so its values are not stored", "link", s.label, "key", key)
	}
}

func (s *status) read() warehouse.LinkStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now
}
