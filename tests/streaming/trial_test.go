package streaming_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"freshet/internal/vfs/faultfs"
	"freshet/warehouse"
)

// trial is a query, the ways in which it is kept, and a history under which all of them must obey the law.
type trial struct {
	seed   uint64
	tuning warehouse.Tuning
	tables []string
	// stored creates the views and derived streams.
	stored []string
	copies []copyOf
	events []event
	// moving is set if the answer changes with the time, so that no cursor settles it.
	moving bool
}

// copyOf is one way to get the query's rows without running it.
type copyOf struct {
	// sql is subscribed to.
	sql string
	// oracle is the batch query that it must equal. In it, $clock is the event clock of the trial's first table.
	oracle string
	// isStored marks the reading of a stored result, which is queried too.
	isStored bool
	// resumes is set if it can go on from a cursor.
	resumes bool
	// trails is set if it reads stored results, whose commits come some time after those that they reflect.
	trails bool
}

func (t *trial) String() string {
	lines := []string{fmt.Sprintf("-- seed %d, %+v", t.seed, t.tuning)}
	for _, name := range t.tables {
		lines = append(lines, definitions[name]+";")
	}
	for _, e := range t.events {
		if lines = append(lines, e.String()); e.action == define {
			for _, sql := range t.stored {
				lines = append(lines, sql+";")
			}
		}
	}
	return strings.Join(lines, "\n")
}

// state is the oracles' answers after a write. Its cursor is at or after the write's, and before the next one's.
type state struct {
	cursor  uint64
	answers map[string][]string
}

type follower struct {
	reader
	copyOf
	// reached is the earliest state that its rows can stand for.
	reached int
}

// world is a trial under way, in a synctest bubble.
type world struct {
	*trial
	disk      *faultfs.FS
	warehouse *warehouse.Warehouse
	session   *warehouse.Session
	defined   bool
	clock     string
	states    []state
	followers []*follower
	log       complaints
}

func (t *trial) run() (err error) {
	w := &world{trial: t, disk: faultfs.New(t.seed), clock: "1970-01-01 00:00:00"}
	slog.SetDefault(slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelError})))
	if err := w.open(); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, w.close()) }()
	for _, name := range t.tables {
		if _, err := execute(w.session, definitions[name]); err != nil {
			return err
		}
	}
	if err := w.record(); err != nil {
		return err
	}
	for _, e := range append(slices.Clone(t.events), event{action: check, n: -1}) {
		if err := errors.Join(w.apply(e), w.log.take()); err != nil {
			return fmt.Errorf("at %q: %w", e, err)
		}
	}
	return nil
}

func (w *world) open() error {
	opened, err := warehouse.Open(warehouse.Config{FS: w.disk, Dir: "/data", Tuning: w.tuning})
	if err == nil {
		w.warehouse, w.session = opened, opened.NewSession()
	}
	return err
}

func (w *world) close() error {
	for _, f := range w.followers {
		f.stop()
	}
	return w.warehouse.Close()
}

func (w *world) apply(e event) error {
	switch e.action {
	case run:
		if _, err := execute(w.session, e.sql); err != nil {
			return err
		}
		return w.record()
	case define:
		w.defined = true
		_, err := execute(w.session, strings.Join(append([]string{"SELECT 1"}, w.stored...), "; "))
		return err
	case subscribe:
		return w.subscribe()
	case check:
		return w.check(e.n)
	case sleep:
		time.Sleep(time.Duration(e.n) * time.Second)
		return nil
	case cut:
		return w.resume()
	case crash:
		w.disk.PowerOffAt(w.disk.Calls() + 1 + e.n)
		_, _ = execute(w.session, e.sql)
		survivor := w.disk.Restart()
		_, _ = w.close(), w.log.take()
		w.disk = survivor
	case restart:
		if err := w.close(); err != nil {
			return err
		}
		time.Sleep(time.Duration(e.n) * time.Second)
	}
	if err := w.open(); err != nil {
		return err
	}
	return cmp.Or(w.record(), w.resume())
}

func (w *world) answers() (map[string][]string, error) {
	answers := map[string][]string{}
	for _, c := range w.copies {
		if _, known := answers[c.oracle]; known {
			continue
		}
		rows, err := execute(w.session, strings.ReplaceAll(c.oracle, "$clock", "TIMESTAMP '"+w.clock+"'"))
		if err != nil {
			return nil, err
		}
		answers[c.oracle] = rows
	}
	return answers, nil
}

// record notes the state. It reads no stored result, which would make that keep pace.
func (w *world) record() error {
	newest, err := execute(w.session, "SELECT max(ts) FROM "+w.tables[0]+" HAVING count(*) > 0")
	if err != nil {
		return err
	}
	w.clock = slices.Max(append(newest, w.clock))
	progress, err := execute(w.session, "SELECT k FROM "+w.tables[0]+" EMIT CHANGES FROM NOW WITH PROGRESS FOR INTERVAL '1 microsecond'")
	if err != nil {
		return err
	}
	cursor, err := strconv.ParseUint(strings.TrimPrefix(progress[0], "NULL | progress | "), 10, 64)
	if err != nil {
		return err
	}
	answers, err := w.answers()
	w.states = append(w.states, state{cursor, answers})
	return err
}

func (w *world) subscribe() error {
	for _, c := range w.copies {
		if w.defined {
			w.followers = append(w.followers, &follower{reader: reader{sql: c.sql}, copyOf: c})
			if err := w.follow(w.followers[len(w.followers)-1]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *world) follow(f *follower) error {
	if f.resumes && f.cursor != nil {
		return f.start(w.session, fmt.Sprint(*f.cursor))
	}
	f.held, f.cursor, f.reached = nil, nil, len(w.states)-1
	return f.start(w.session, "START")
}

func (w *world) resume() error {
	for _, f := range w.followers {
		f.stop()
		if err := w.follow(f); err != nil {
			return err
		}
	}
	return nil
}

// check reads the stored results, and lets the followers that have a bit in the mask catch up.
func (w *world) check(mask int) error {
	for _, c := range w.copies {
		if c.isStored && w.defined {
			if err := w.reach(c, func() ([]string, error) { return execute(w.session, c.sql) }); err != nil {
				return fmt.Errorf("%s: %w", c.sql, err)
			}
		}
	}
	for i, f := range w.followers {
		if mask>>(i%8)&1 == 0 {
			continue
		}
		err := w.reach(f.copyOf, func() ([]string, error) {
			err := f.drain(func() error { return w.judge(f) })
			return f.rows(), err
		})
		if err == nil && len(f.pending) > 0 {
			err = errors.New("a step has no cursor")
		}
		if err != nil {
			return fmt.Errorf("%s EMIT CHANGES: %w", f.reader.sql, err)
		}
	}
	return nil
}

// reach requires the present answer. One that moves with now() may come a second after it was right.
func (w *world) reach(c copyOf, read func() ([]string, error)) error {
	answers := w.states[len(w.states)-1].answers
	var right [][]string
	for deadline := time.Now().Add(1500 * time.Millisecond); ; time.Sleep(250 * time.Millisecond) {
		got, err := read()
		if err == nil && w.moving {
			answers, err = w.answers()
		}
		right = append(right, answers[c.oracle])
		if err != nil || slices.ContainsFunc(right, func(rows []string) bool { return slices.Equal(got, rows) }) {
			return err
		}
		if !w.moving || !time.Now().Before(deadline) {
			return mismatch(got, answers[c.oracle])
		}
	}
}

// judge holds the end of a step to the law: the rows are the query's at that cursor.
func (w *world) judge(f *follower) error {
	if w.moving {
		return nil
	}
	last, exact := slices.BinarySearchFunc(w.states, *f.cursor, func(s state, c uint64) int { return cmp.Compare(s.cursor, c) })
	last = min(last, len(w.states)-1)
	first := f.reached
	switch {
	case f.trails:
	case exact:
		first = last
	default: // The cursor is of some other commit, on either side of the write.
		first = max(last-1, 0)
	}
	for at := min(first, last); at <= last; at++ {
		if slices.Equal(f.rows(), w.states[at].answers[f.oracle]) {
			f.reached = at
			return nil
		}
	}
	return fmt.Errorf("at the cursor %d: %w", *f.cursor, mismatch(f.rows(), w.states[last].answers[f.oracle]))
}

func mismatch(got, expected []string) error {
	return fmt.Errorf("it has %q, which the query does not give, and lacks %q", without(got, expected), without(expected, got))
}

func without(rows, others []string) []string {
	rows = slices.Clone(rows)
	for _, row := range others {
		if at := slices.Index(rows, row); at >= 0 {
			rows = slices.Delete(rows, at, at+1)
		}
	}
	return rows
}

// complaints is the server's log. Only a disk without power gives it cause to write there.
type complaints struct {
	mu   sync.Mutex
	text strings.Builder
}

func (c *complaints) Write(line []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(line)
}

// take returns and forgets what has been logged.
func (c *complaints) take() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.text.Reset()
	if c.text.Len() == 0 {
		return nil
	}
	return fmt.Errorf("the server logged: %s", c.text.String())
}
