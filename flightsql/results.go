package flightsql

import (
	"crypto/rand"
	"sync"
	"time"

	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

// Bounds on results that nobody has come for. Each pins a snapshot.
const (
	ticketLifetime    = time.Minute
	maxWaitingResults = 1 << 16
)

// waitingResults holds each result from GetFlightInfo, which fixes its snapshot, until DoGet, which
// may come over another connection or not at all.
type waitingResults struct {
	mu   sync.Mutex
	byID map[string]waitingResult
}

type waitingResult struct {
	delivery
	user   string
	expiry *time.Timer
}

func newWaitingResults() *waitingResults { return &waitingResults{byID: map[string]waitingResult{}} }

// add takes over the result, even when it fails.
func (w *waitingResults) add(d delivery, user string) (id string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.byID) >= maxWaitingResults {
		d.result.Close()
		return "", sqlerr.New(sqlerr.LimitExceeded, "%d results are waiting to be fetched", len(w.byID)).
			WithHint("fetch them, or wait until they expire")
	}
	id = rand.Text()
	w.byID[id] = waitingResult{delivery: d, user: user, expiry: time.AfterFunc(ticketLifetime, func() { w.drop(id, user) })}
	return id, nil
}

// take hands a result to its one reader, who must be the user that it was made for.
func (w *waitingResults) take(id, user string) (delivery, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	waiting, ok := w.byID[id]
	if !ok {
		return delivery{}, sqlerr.New(sqlerr.UndefinedStatement, "the ticket has been used, or was not used within %v", ticketLifetime).
			WithHint("run the statement again")
	}
	if waiting.user != user {
		return delivery{}, sqlerr.New(sqlerr.PermissionDenied, "permission denied: the ticket is another user's")
	}
	waiting.expiry.Stop()
	delete(w.byID, id)
	return waiting.delivery, nil
}

func (w *waitingResults) drop(id, user string) {
	if d, err := w.take(id, user); err == nil {
		d.result.Close()
	}
}

func (w *waitingResults) closeAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, waiting := range w.byID {
		waiting.expiry.Stop()
		waiting.result.Close()
	}
	clear(w.byID)
}

// noRows stands for a statement that has finished.
func noRows() delivery { return delivery{result: new(warehouse.Result), schema: noFields} }
