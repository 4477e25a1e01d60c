package warehouse

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds waits for things that must happen, and measures nothing.
const patience = time.Minute

var tiny = Tuning{MemtableBytes: 4 << 10, ChunkRows: 8, BatchRows: 5}

// harness is an open warehouse and one session on it.
type harness struct {
	testing.TB
	*Session
	config Config
}

func newHarness(t testing.TB, tuning Tuning, setUp string) *harness {
	h := &harness{TB: t, config: Config{Dir: t.TempDir(), Tuning: tuning}}
	h.open()
	t.Cleanup(func() { require.NoError(t, h.w.Close()) })
	h.exec(setUp)
	return h
}

func (h *harness) open() {
	w, err := Open(h.config)
	require.NoError(h, err)
	h.Session = w.NewSession()
}

func (h *harness) restart() {
	require.NoError(h, h.w.Close())
	h.open()
}

// try runs a statement with parameters, or a script, and returns its rows as text.
func (h *harness) try(sql string, params ...*vector.Vector) (rows []string, err error) {
	result, err := h.start(sql, params...)
	if err != nil {
		return nil, err
	}
	return h.stream(result)
}

func (h *harness) stream(result *Result) (rows []string, err error) {
	defer result.Close()
	rows = []string{}
	err = result.Stream(h.Context(), func(batch *vector.Batch) error {
		for _, cells := range cellsOf(batch) {
			rows = append(rows, strings.Join(cells, " "))
		}
		return nil
	})
	return rows, err
}

func (h *harness) start(sql string, params ...*vector.Vector) (*Result, error) {
	if len(params) == 0 {
		return h.ExecuteScript(h.Context(), sql)
	}
	prepared, err := h.Prepare(h.Context(), sql)
	if err != nil {
		return nil, err
	}
	return h.Execute(h.Context(), prepared, batchOf(params...))
}

// exec returns the rows sorted.
func (h *harness) exec(sql string, params ...*vector.Vector) []string {
	h.Helper()
	rows, err := h.try(sql, params...)
	require.NoError(h, err, sql)
	slices.Sort(rows)
	return rows
}

func (h *harness) expect(sql string, rows ...string) {
	h.Helper()
	require.Equal(h, append([]string{}, rows...), h.exec(sql), sql)
}

func (h *harness) eventually(sql string, rows ...string) {
	h.Helper()
	require.Eventually(h, func() bool { return slices.Equal(rows, h.exec(sql)) }, patience, 10*time.Millisecond, sql)
}

func requireError(t testing.TB, err error, code sqlerr.Code, parts ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, code, sqlerr.CodeOf(err), err)
	for _, part := range parts {
		require.ErrorContains(t, err, part)
	}
}

func cellsOf(batch *vector.Batch) [][]string {
	rows := make([][]string, batch.Len)
	for row := range rows {
		for _, column := range batch.Cols {
			cell := "NULL"
			if !column.IsNull(row) {
				cell = string(convert.AppendText(nil, column, row, time.UTC))
			}
			rows[row] = append(rows[row], cell)
		}
	}
	return rows
}

func batchOf(columns ...*vector.Vector) *vector.Batch {
	return &vector.Batch{Len: columns[0].Len, Cols: columns}
}

func text(name string) types.Field   { return types.Field{Name: name, Type: types.Text} }
func bigint(name string) types.Field { return types.Field{Name: name, Type: types.Int64} }

func ints(values ...int64) *vector.Vector   { return vector.Of(types.Int64, values...) }
func texts(values ...string) *vector.Vector { return vector.OfStrings(types.Text, values...) }

// subscriber reads a push query only as fast as the test asks for rows.
type subscriber struct {
	testing.TB
	rows chan []string
	// err is set before rows is closed.
	err    error
	cancel context.CancelFunc
}

func (h *harness) subscribe(sql string, params ...*vector.Vector) *subscriber {
	h.Helper()
	result, err := h.start(sql, params...)
	require.NoError(h, err)
	return h.read(result)
}

func (h *harness) read(result *Result) *subscriber {
	require.True(h, result.Endless)
	ctx, cancel := context.WithTimeout(h.Context(), patience)
	s := &subscriber{TB: h.TB, rows: make(chan []string), cancel: cancel}
	go func() {
		defer close(s.rows)
		s.err = result.Stream(ctx, func(batch *vector.Batch) error {
			for _, cells := range cellsOf(batch) {
				select {
				case s.rows <- cells:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
	}()
	h.Cleanup(s.stop)
	return s
}

func (s *subscriber) stop() {
	s.cancel()
	s.rest()
}

// step returns the rows up to the next cursor, without it.
func (s *subscriber) step() (rows []string) {
	s.Helper()
	for cells := range s.rows {
		last := len(cells) - 1
		if rows = append(rows, strings.Join(cells[:last], " ")); cells[last] != "NULL" {
			return rows
		}
	}
	require.FailNow(s, "the subscription ended", s.err)
	return nil
}

// rest waits for the end, and returns the rows until then without their cursors.
func (s *subscriber) rest() (rows []string) {
	for cells := range s.rows {
		rows = append(rows, strings.Join(cells[:len(cells)-1], " "))
	}
	return rows
}
