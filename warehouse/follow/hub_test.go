package follow

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/exec"
	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/tslsm"
)

type noViews struct{ store *tslsm.Store }

func (n noViews) Frontier(context.Context, ...uint64) (*tslsm.Snapshot, error) {
	return n.store.Snapshot(), nil
}

func (noViews) Sources(ids ...uint64) []uint64 { return ids }

// buggyWork panics whenever it is told of its members, or closed.
type buggyWork struct{ *router }

func (buggyWork) Step(context.Context, exec.Moment, Emit) error { return nil }
func (buggyWork) enrol([]*member)                               { panic("a bug") }
func (buggyWork) close()                                        { panic("another bug") }

func TestAPanicBetweenStepsFailsOnlyTheMembers(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	store, err := tslsm.Open(tslsm.Options{FS: vfs.OS, Dir: t.TempDir(), Budget: memory.NewBudget(1 << 30)})
	require.NoError(t, err)
	defer store.Close()
	site := &Site{Store: store, Results: noViews{store}}
	g := site.enter("a query")
	g.mu.Lock()
	m := g.found(buggyWork{new(router)}, newTracker(site, nil, nil, store.Snapshot(), time.Now()), nil)
	g.mu.Unlock()
	<-m.wake
	require.Equal(t, sqlerr.Internal, sqlerr.CodeOf(m.take(nil).err))
	m.leave()
	require.Nil(t, g.hub)
}
