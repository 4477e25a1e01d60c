package influx

import (
	"bytes"
	"context"
	"crypto/sha256"
	"sync"
	"time"
)

const (
	// resendWindow is how long a client that has given up on a request is expected to send it again.
	resendWindow = time.Hour
	// maxUnanswered bounds what is remembered of devices that never wait for an answer.
	maxUnanswered = 4096
)

// resends keeps lines from being stored twice for a client that timed out while they were being
// committed. It sends them again, perhaps with newer ones after them, as Telegraf does.
//
// Only a request whose client left before the answer is remembered, and only until another has been
// answered for it. So equal lines that are sent twice on purpose are stored twice.
type resends struct {
	mu     sync.Mutex
	latest map[opening]*attempt
	// kept has the attempts that ended with something unanswered, oldest first.
	kept []*attempt
}

// opening is what a request has in common with its resends.
type opening struct {
	user, schema string
	unit         time.Duration
	firstLine    [sha256.Size]byte
}

// attempt is one request. Only the latest of an opening is kept.
type attempt struct {
	key opening
	// left is closed if the client goes away, and ended once unanswered is final.
	left       <-chan struct{}
	ended      chan struct{}
	unanswered stored
}

// stored is a body that has been committed. Its zero value is the empty one.
type stored struct {
	length  int
	digest  [sha256.Size]byte
	refused refusals
	at      time.Time
}

func (s *stored) starts(body []byte) bool {
	n := s.length
	endsLine := n > 0 && n <= len(body) && (n == len(body) || body[n-1] == '\n' || body[n] == '\n')
	return endsLine && time.Since(s.at) < resendWindow && sha256.Sum256(body[:n]) == s.digest
}

// storeOnce stores the lines that no unanswered request has. left is closed if the client goes
// away. It returns *refusals if some lines were left out.
func (rs *resends) storeOnce(ctx context.Context, left <-chan struct{}, r *request) error {
	firstLine, _, _ := bytes.Cut(r.body, []byte{'\n'})
	key := opening{r.session.User(), r.schema, r.unit, sha256.Sum256(firstLine)}
	mine := &attempt{key: key, left: left, ended: make(chan struct{})}
	defer rs.end(mine)
	if err := rs.begin(ctx, mine); err != nil {
		return err
	}
	if mine.unanswered.starts(r.body) {
		r.before = mine.unanswered
	}
	p, err := r.store(ctx)
	switch gone := isClosed(left); {
	case err != nil:
		return err
	case !gone && r.before.length > 0:
		mine.unanswered = stored{}
	case gone && !p.usedNow:
		// A line with no time is a new point whenever it comes.
		mine.unanswered = stored{len(r.body), sha256.Sum256(r.body), p.refused, time.Now()}
	}
	if p.refused.count > 0 {
		return &p.refused
	}
	return nil
}

// begin makes an attempt the latest, and hands it what the one before has left unanswered. If that
// one's client has gone, it waits for the outcome. If not, this is no resend of it.
func (rs *resends) begin(ctx context.Context, mine *attempt) error {
	for {
		rs.mu.Lock()
		earlier := rs.latest[mine.key]
		if earlier == nil || isClosed(earlier.ended) {
			if rs.latest[mine.key] = mine; earlier != nil {
				mine.unanswered = earlier.unanswered
			}
			rs.mu.Unlock()
			return nil
		}
		rs.mu.Unlock()
		if !isClosed(earlier.left) {
			return nil
		}
		select {
		case <-earlier.ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (rs *resends) end(mine *attempt) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if close(mine.ended); mine.unanswered.length == 0 {
		rs.forget(mine)
	} else if rs.kept = append(rs.kept, mine); len(rs.kept) > maxUnanswered {
		rs.forget(rs.kept[0])
		rs.kept = rs.kept[1:]
	}
}

func (rs *resends) forget(a *attempt) {
	if rs.latest[a.key] == a {
		delete(rs.latest, a.key)
	}
}

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
