package follow

import (
	"runtime"
	"time"
)

// A message costs the server about as much as taking in some hundred rows, so a thousand members
// who were each told of every commit would starve the writers. A hub therefore rests after a step,
// for each member that it woke, and the longer the busier the writers are. The rests are for one
// core, and are divided among those there are.
const (
	idleRest = 16 * time.Microsecond
	busyRest = 200 * time.Microsecond
	// busyRate is in rows a second.
	busyRate = 1e6
	// minRest is less than a timer can tell.
	minRest = 200 * time.Microsecond
)

// pacer is where and when a hub's last step ended.
type pacer struct {
	seq uint64
	at  time.Time
}

// rest returns the pause after a step that ended at a commit.
func (p *pacer) rest(woken int, seq uint64, now time.Time) time.Duration {
	// One small commit straight after another is no sign of load.
	busy := min(1, float64(seq-p.seq)/max(now.Sub(p.at), 5*time.Millisecond).Seconds()/busyRate)
	p.seq, p.at = seq, now
	rest := time.Duration(woken) * (idleRest + time.Duration(busy*float64(busyRest-idleRest))) / time.Duration(runtime.GOMAXPROCS(0))
	if rest < minRest {
		return 0
	}
	return rest
}
