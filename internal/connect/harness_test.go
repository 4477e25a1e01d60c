package connect

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"freshet/internal/convert"
	"freshet/internal/vector"
	"freshet/warehouse"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// harness is a warehouse whose connector "hand" is worked by the test.
type harness struct {
	*testing.T
	dir        string
	connectors []Connector
	w          *warehouse.Warehouse
	runner     *Runner
	// steps takes what the running source is to do next. An error ends its run.
	steps chan func(context.Context, *Source) error
}

func newHarness(t *testing.T, setUp string, connectors ...Connector) *harness {
	h := &harness{T: t, dir: t.TempDir(), connectors: connectors, steps: make(chan func(context.Context, *Source) error)}
	h.connectors = append(h.connectors, Connector{Name: "hand", Options: DecoderOptions, Read: func(ctx context.Context, s *Source) (err error) {
		for s.Report(nil); err == nil; {
			select {
			case step := <-h.steps:
				err = step(ctx, s)
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return err
	}})
	h.open()
	t.Cleanup(h.close)
	h.rows(setUp)
	return h
}

func (h *harness) open() {
	var err error
	h.w, err = warehouse.Open(warehouse.Config{Dir: h.dir})
	require.NoError(h, err)
	h.runner, err = Start(h.w, "", h.connectors...)
	require.NoError(h, err)
}

func (h *harness) close() {
	h.runner.Close()
	require.NoError(h, h.w.Close())
}

func (h *harness) restart() {
	h.close()
	h.open()
}

// do has the source take a step, and returns its error.
func (h *harness) do(step func(context.Context, *Source) error) error {
	outcome := make(chan error)
	h.steps <- func(ctx context.Context, s *Source) error {
		err := step(ctx, s)
		outcome <- err
		return err
	}
	return <-outcome
}

// feed commits JSON messages.
func (h *harness) feed(messages ...string) error {
	return h.do(func(ctx context.Context, s *Source) error {
		var raw [][]byte
		for _, message := range messages {
			raw = append(raw, []byte(message))
		}
		decoder, err := s.NewDecoder("json")
		if err != nil {
			return err
		}
		commit := s.Begin()
		defer commit.Abort()
		if err := commit.Write(ctx, decoder.Decode(raw), func(row int) (string, []byte) { return "", raw[row] }); err != nil {
			return err
		}
		return finish(ctx, commit)
	})
}

func finish(ctx context.Context, commit *Commit) error {
	receipt, err := commit.Finish(ctx)
	if err != nil {
		return err
	}
	return receipt.Wait()
}

func spell(rows *vector.Batch, columns int) (lines []string) {
	for row := range rows.Len {
		cells := make([]string, columns)
		for i := range cells {
			if cells[i] = "NULL"; !rows.Cols[i].IsNull(row) {
				cells[i] = string(convert.AppendText(nil, rows.Cols[i], row, nil))
			}
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	return lines
}

func (h *harness) try(sql string) (lines []string, err error) {
	result, err := h.w.NewSession().ExecuteScript(h.Context(), sql)
	if err != nil {
		return nil, err
	}
	err = result.Stream(h.Context(), func(rows *vector.Batch) error {
		lines = append(lines, spell(rows, len(rows.Cols))...)
		return nil
	})
	return lines, err
}

func (h *harness) rows(sql string) []string {
	lines, err := h.try(sql)
	require.NoError(h, err, sql)
	return lines
}

func (h *harness) expect(sql string, lines ...string) {
	h.Helper()
	require.Equal(h, lines, h.rows(sql), sql)
}

func (h *harness) eventually(sql string, lines ...string) {
	h.Helper()
	h.await(func() []string { return h.rows(sql) }, lines)
}

func (h *harness) await(look func() []string, want []string) {
	h.Helper()
	for deadline := time.Now().Add(time.Minute); !slices.Equal(look(), want); time.Sleep(5 * time.Millisecond) {
		require.True(h, time.Now().Before(deadline), "%q is still not %q", look(), want)
	}
}
