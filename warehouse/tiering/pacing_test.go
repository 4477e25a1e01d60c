package tiering

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWritersWaitOnlyForALargeLateExportThatMoves(t *testing.T) {
	const rows = 10_000
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	secondWait := func(p *pace, now time.Time) time.Duration {
		p.admit(now, rows)
		return p.admit(now, rows)
	}
	p := new(pace)
	p.begin(at(0), at(0))
	p.progress(at(1), 1e6)
	require.Zero(t, secondWait(p, at(1)), "a small export")
	p.end()

	p.admit(at(2), largeBacklogRows)
	require.GreaterOrEqual(t, p.backlog, int64(largeBacklogRows))
	p.begin(at(10), at(30))
	p.progress(at(29), 19e6)
	require.Zero(t, secondWait(p, at(29)), "an export that is on time")
	require.Equal(t, 20*time.Millisecond, secondWait(p, at(31)))
	require.Zero(t, secondWait(p, at(40)), "an export that has stalled")
	p.progress(at(41), 1e6)
	p.end()
	require.Zero(t, secondWait(p, at(41)), "an export that has ended")
}
