package exec_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec"
	"freshet/exec/exectest"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// cancelling is a source that cancels the statement as it opens a scan, and counts the open ones.
type cancelling struct {
	scan.Source
	cancel context.CancelFunc
	open   int
}

type countedScan struct {
	scan.Scan
	source *cancelling
}

func (c *cancelling) Scan(ctx context.Context, request scan.Request) (scan.Scan, error) {
	opened, err := c.Source.Scan(ctx, request)
	c.open++
	c.cancel()
	return countedScan{opened, c}, err
}

func (s countedScan) Close() {
	s.source.open--
	s.Scan.Close()
}

func TestCancellingAConditionOnTagsLeavesNoScanOpen(t *testing.T) {
	rng, table := exectest.Rand(t, 1), randomTable(exectest.Rand(t, 2), 200)
	table.Append(row{int64(0), strings.Repeat("ab", 1<<16), int64(200), nil, nil})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	env, source := newEnv(t, rng, table), &cancelling{Source: table.Source(rng), cancel: cancel}
	env.BatchRows, env.Source = 7, func(string, string) (scan.Source, error) { return source, nil }
	matching := read(call("regexp_like", col(colTag), literal(types.Text, "(a|ab|b)+c")))
	require.Error(t, exec.Run(ctx, planOf(matching), env, func(*vector.Batch) error { return nil }))
	require.Zero(t, source.open)
}
