package exec_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec"
	"freshet/exec/exectest"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// subscriber steps a feed and applies its changes as a client does. With shelves it is a view.
type subscriber struct {
	t     *testing.T
	rng   *rand.Rand
	table *exectest.Table
	rel   *pb.Rel
	env   exec.Env
	feed  *exec.Feed
	// key is nil for a result with no visible key, and empty for one of a single row.
	key     []int
	shelves *shelves
	after   uint64

	rows map[string][]row
	// sent is the last step's rows, each followed by its operation.
	sent []row
}

func momentOf(rng *rand.Rand, table *exectest.Table, after uint64) exec.Moment {
	return exec.Moment{Tables: map[uint64]exec.Input{table.Def.Id: {Source: table.Source(rng), After: after, Changed: after < table.Seq()}}}
}

func subscribe(t *testing.T, rng *rand.Rand, table *exectest.Table, rel *pb.Rel, key []int, fromStart bool) *subscriber {
	s := &subscriber{t: t, rng: rng, table: table, rel: rel, env: newEnv(t, rng, table), key: key}
	s.start(fromStart)
	return s
}

func (s *subscriber) open() {
	if s.feed != nil {
		s.feed.Close()
	}
	spec := exec.FeedSpec{Key: s.key, InWriteOrder: s.shelves == nil}
	if s.shelves != nil {
		spec.Shelves = s.shelves
	}
	var err error
	s.feed, err = exec.NewFeed(planOf(s.rel), spec, s.env)
	require.NoError(s.t, err)
	s.t.Cleanup(s.feed.Close)
	if s.key == nil && s.feed.Keyed() {
		s.key = []int{}
	}
}

func (s *subscriber) now() exec.Moment { return momentOf(s.rng, s.table, s.after) }

// start begins again from the stored rows and the frozen shelves.
func (s *subscriber) start(send bool) {
	if s.open(); s.shelves != nil {
		s.shelves.prepare(s.feed.Shelves())
	}
	emit := s.apply
	if s.after, s.rows = s.table.Seq(), map[string][]row{}; !send {
		emit = nil
	}
	require.NoError(s.t, s.feed.Start(s.t.Context(), s.now(), emit))
	s.checkpointIf(true)
}

func (s *subscriber) apply(changes exec.Changes) error {
	require.Positive(s.t, changes.Rows.Len)
	for _, r := range exectest.Rows(changes.Rows) {
		s.sent = append(s.sent, append(slices.Clone(r), changes.Op.String()))
		identity := exectest.Key(r...)
		if s.key != nil {
			identity = exectest.Key(vector.Pick(row{}, r, s.key)...)
		}
		switch changes.Op {
		case exec.Insert:
			require.Nil(s.t, s.key)
			s.rows[identity] = append(s.rows[identity], r)
		case exec.Upsert:
			require.NotNil(s.t, s.key)
			s.rows[identity] = []row{r}
		case exec.Delete:
			require.NotEmpty(s.t, s.rows[identity], "%v was deleted but never sent", r)
			s.rows[identity] = s.rows[identity][1:]
		}
	}
	return nil
}

func (s *subscriber) step() []row { return s.stepTo(s.now()) }

func (s *subscriber) stepTo(at exec.Moment) []row {
	s.sent = nil
	require.NoError(s.t, s.feed.Step(s.t.Context(), at, s.apply))
	s.after = s.table.Seq()
	s.checkpointIf(s.feed.WantsCheckpoint())
	return s.sent
}

func (s *subscriber) checkpointIf(due bool) {
	if s.shelves != nil && due {
		require.NoError(s.t, s.feed.Checkpoint(s.t.Context()))
		require.NoError(s.t, s.shelves.Flush(s.t.Context()))
		require.NoError(s.t, s.feed.Trim())
	}
}

// restart forgets all that is not on the shelves.
func (s *subscriber) restart() {
	s.checkpointIf(true)
	s.open()
	require.NoError(s.t, s.feed.Resume(s.t.Context(), s.now()))
}

func (s *subscriber) expire(before int64) {
	if s.step(); s.shelves != nil {
		require.NoError(s.t, s.feed.Freeze(s.t.Context(), s.now(), s.table.Def.Id, before))
		s.checkpointIf(true)
	}
	s.table.Cut(before, true)
	at := s.now()
	input := at.Tables[s.table.Def.Id]
	input.Expired = true
	at.Tables[s.table.Def.Id] = input
	s.stepTo(at)
}

func (s *subscriber) result() []row {
	return exectest.Sorted(slices.Concat(slices.Collect(maps.Values(s.rows))...))
}

// shelves keeps each shelf as a map, whose writes show once they are flushed.
type shelves struct {
	rng    *rand.Rand
	byName map[string]*shelf
	staged []func()
}

type shelf struct {
	exec.Shelf
	rows map[string]row
}

// prepare empties the checkpoints, and gives old frozen rows NULL in the new columns.
func (s *shelves) prepare(list []exec.Shelf) {
	old := s.byName
	s.byName = map[string]*shelf{}
	for _, description := range list {
		fresh := &shelf{description, map[string]row{}}
		if s.byName[description.Name] = fresh; description.Frozen && old[description.Name] != nil {
			for key, r := range old[description.Name].rows {
				fresh.rows[key] = append(r, make(row, len(description.Types)-len(r))...)
			}
		}
	}
}

func (s *shelves) Source(name string) (scan.Source, error) {
	var fields []types.Field
	for _, t := range append(slices.Clone(s.byName[name].Types), types.Timestamp) {
		fields = append(fields, types.Field{Type: t})
	}
	table := exectest.NewTable(name, fields, len(fields)-1)
	for _, key := range slices.Sorted(maps.Keys(s.byName[name].rows)) {
		table.Append(append(slices.Clone(s.byName[name].rows[key]), int64(0)))
	}
	return table.Source(s.rng), nil
}

func (s *shelves) Write(_ context.Context, name string, changes exec.Changes) error {
	for _, r := range exectest.Rows(changes.Rows) {
		rows, key := s.byName[name].rows, exectest.Key(r[:s.byName[name].Keys]...)
		s.staged = append(s.staged, func() {
			if rows[key] = r; changes.Op == exec.Delete {
				delete(rows, key)
			}
		})
	}
	return nil
}

func (s *shelves) Flush(context.Context) error {
	for _, apply := range s.staged {
		apply()
	}
	s.staged = nil
	return nil
}
