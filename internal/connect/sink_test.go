package connect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/vector"
)

// copier is the other side of a sink of a table (k, v). It fails now and then, before or after it has acted.
type copier struct {
	mu     sync.Mutex
	random *rand.Rand
	// failsOneIn is 0 to never fail.
	failsOneIn      int
	transactional   bool
	cursor          int64
	stored, pending map[string]string
	// counts is the rows of a table with no key.
	counts, pendingCounts map[string]int
}

func (c *copier) connector() Connector {
	c.random, c.stored, c.counts = rand.New(rand.NewPCG(1, 2)), map[string]string{}, map[string]int{}
	return Connector{Name: "copier", AtLeastOnce: !c.transactional, Write: func(ctx context.Context, s *Sink) error {
		c.mu.Lock()
		after := s.Cursor()
		if c.pending, c.pendingCounts = c.stored, c.counts; c.transactional {
			after, c.pending, c.pendingCounts = c.cursor, maps.Clone(c.stored), maps.Clone(c.counts)
		}
		c.mu.Unlock()
		return s.Follow(ctx, after, c)
	}}
}

func (c *copier) mayFail() error {
	if c.failsOneIn > 0 && c.random.IntN(c.failsOneIn) == 0 {
		return errors.New("it broke")
	}
	return nil
}

func (c *copier) Send(_ context.Context, rows *vector.Batch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, line := range spell(rows, len(rows.Cols)) {
		switch cells := strings.Fields(line); cells[len(cells)-2] {
		case "upsert":
			c.pending[cells[0]] = cells[1]
		case "insert":
			c.pendingCounts[cells[0]+" "+cells[1]]++
		default:
			if delete(c.pending, cells[0]); c.pendingCounts[cells[0]+" "+cells[1]] > 0 {
				c.pendingCounts[cells[0]+" "+cells[1]]--
			}
		}
	}
	return c.mayFail()
}

func (c *copier) Commit(_ context.Context, cursor int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transactional {
		c.cursor, c.stored, c.counts = cursor, maps.Clone(c.pending), maps.Clone(c.pendingCounts)
	}
	return c.mayFail()
}

func (c *copier) failOneIn(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failsOneIn = n
}

func (c *copier) lines() (lines []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, value := range c.stored {
		lines = append(lines, key+" "+value)
	}
	for line, count := range c.counts {
		lines = append(lines, slices.Repeat([]string{line}, count)...)
	}
	slices.Sort(lines)
	return lines
}

func (h *harness) awaitCopy(c *copier, want []string) {
	h.Helper()
	slices.Sort(want)
	h.await(c.lines, want)
}

const copied = "; CREATE SINK out FROM t WITH (connector = 'copier')"

func TestACopyEqualsItsTableThroughFailuresPausesAndRestarts(t *testing.T) {
	const forgets = " WITH (change_retention = '0')"
	for name, c := range map[string]struct {
		setUp, written string
		transactional  bool
	}{
		"keyed":         {"CREATE TABLE t (k INT PRIMARY KEY, v INT)" + forgets, "t", true},
		"at least once": {"CREATE TABLE t (k INT PRIMARY KEY, v INT)" + forgets, "t", false},
		"no key":        {"CREATE STREAM t (k INT, v INT)" + forgets, "t", true},
		"view":          {"CREATE TABLE u (k INT, v INT); CREATE MATERIALIZED VIEW t" + forgets + " AS SELECT k % 7 AS k, sum(v) AS v FROM u GROUP BY 1", "u", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			other := &copier{transactional: c.transactional, failsOneIn: 4}
			h := newHarness(t, c.setUp+"; INSERT INTO "+c.written+" SELECT n, 0 FROM generate_series(1, 50) n"+copied, other.connector())
			random := rand.New(rand.NewPCG(3, 4))
			for round := range 60 {
				h.rows(strings.ReplaceAll([]string{
					fmt.Sprintf("INSERT INTO @ VALUES (%d, %d)", 100+round, round),
					fmt.Sprintf("UPDATE @ SET v = v + 1 WHERE k %% 5 = %d", random.IntN(5)),
					fmt.Sprintf("DELETE FROM @ WHERE k %% 17 = %d", random.IntN(17)),
				}[random.IntN(3)], "@", c.written))
				switch round % 20 {
				case 5:
					h.rows("ALTER SINK out PAUSE")
				case 10:
					h.rows("VACUUM")
					h.restart()
					h.rows("VACUUM; ALTER SINK out RESUME")
				}
			}
			other.failOneIn(0)
			h.awaitCopy(other, h.rows("SELECT * FROM t"))
			h.eventually("SELECT state, lag FROM system.sources", "running 0")
		})
	}
}

func TestAKeyThatGoesAfterABrokenFirstResultIsDeleted(t *testing.T) {
	for _, rest := range [][]string{{"2 2"}, nil} {
		other := &copier{failsOneIn: 1}
		h := newHarness(t, "CREATE TABLE t (k INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2)"+copied, other.connector())
		h.awaitCopy(other, []string{"1 1", "2 2"})
		h.rows(fmt.Sprintf("ALTER SINK out PAUSE; DELETE FROM t WHERE k <= %d", 2-len(rest)))
		h.restart()
		other.failOneIn(0)
		h.rows("ALTER SINK out RESUME")
		h.awaitCopy(other, rest)
	}
}

func TestRowsExpireOnlyOnceTheyAreSent(t *testing.T) {
	other := &copier{transactional: true}
	h := newHarness(t, "CREATE STREAM t (k INT, v INT) WITH (retention = '0')"+copied+"; INSERT INTO t VALUES (1, 1)", other.connector())
	h.eventually("SELECT rows FROM system.sources", "1")
	h.expect("ALTER SINK out PAUSE; INSERT INTO t VALUES (2, 2); CHECKPOINT; SELECT * FROM t", "2 2")
	h.restart()
	h.expect("VACUUM; SELECT state, lag FROM system.sources", "paused 1")
	h.rows("ALTER SINK out RESUME")
	h.awaitCopy(other, []string{"1 1", "2 2"})
	h.eventually("CHECKPOINT; SELECT * FROM t")
	h.expect("ALTER SINK out PAUSE; INSERT INTO t VALUES (3, 3); DROP SINK out; CHECKPOINT; SELECT * FROM t")
}

func TestChangesThatArePurgedPauseTheSink(t *testing.T) {
	other := &copier{transactional: true}
	h := newHarness(t, "CREATE TABLE t (k INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)"+copied, other.connector())
	h.eventually("SELECT rows FROM system.sources", "1")
	h.rows("ALTER SINK out PAUSE; DELETE FROM t; VACUUM (PURGE) t; ALTER SINK out RESUME")
	h.eventually("SELECT state, last_error LIKE '%has expired%' FROM system.sources", "paused t")
}

func TestASinkFollowsItsTableThroughAlters(t *testing.T) {
	other := &copier{transactional: true}
	h := newHarness(t, "CREATE STREAM t (k INT, v INT); INSERT INTO t VALUES (1, 1); CREATE SINK out FROM t WITH (connector = 'copier', start = 'NOW')", other.connector())
	h.rows("INSERT INTO t VALUES (2, 2); ALTER TABLE t RENAME TO u; CREATE TABLE t (k INT, v INT); INSERT INTO t VALUES (9, 9)")
	h.rows("INSERT INTO u VALUES (3, 3); ALTER TABLE u ADD COLUMN w INT; INSERT INTO u VALUES (4, 4, 4)")
	h.awaitCopy(other, []string{"2 2", "3 3", "4 4"})
	_, err := h.try("DROP TABLE u")
	require.ErrorContains(t, err, `sink "out" depends on it`)
}
