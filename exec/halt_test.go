package exec_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec"
	"freshet/exec/exectest"
	"freshet/exec/function"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// canceller is a server whose cancel_query ends a context.
type canceller struct {
	function.Server
	cancel context.CancelFunc
}

func (c canceller) CancelQuery(int64) bool {
	c.cancel()
	return false
}

// One condition cancels its statement, searches a long text, and then divides by zero. Only a
// search that watches for the cancellation keeps it from getting that far.
func TestCancellingEndsALongSearch(t *testing.T) {
	text := call("repeat", call("coalesce", col(colTag), literal(types.Text, "a")), integer(100_000))
	p := planOf(where(read(nil), call("or",
		call("cancel_query", col(colID)),
		call("regexp_matches_any", text, literal(types.Text, "([a-e]|x)*[yz]$")),
		call("gt", call("divide", col(colID), call("subtract", col(colID), col(colID))), bigint(0)),
	)))
	rng := exectest.Rand(t, 1)
	table := randomTable(rng, 1)
	for name, run := range map[string]func(context.Context, exec.Env) error{
		"query": func(ctx context.Context, env exec.Env) error {
			return exec.Run(ctx, p, env, func(*vector.Batch) error { return nil })
		},
		"analysis": func(ctx context.Context, env exec.Env) error {
			_, err := exec.Analyze(ctx, p, env)
			return err
		},
		"feed": func(ctx context.Context, env exec.Env) error {
			feed, err := exec.NewFeed(p, exec.FeedSpec{}, env)
			if err != nil {
				return err
			}
			defer feed.Close()
			return feed.Start(ctx, momentOf(rng, table, 0), func(exec.Changes) error { return nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			env := newEnv(t, rng, table)
			env.Server = canceller{cancel: cancel}
			require.ErrorIs(t, run(ctx, env), context.Canceled)
		})
	}
}
