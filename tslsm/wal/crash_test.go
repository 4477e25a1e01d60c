package wal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/internal/vfs/faultfs"
)

// model is what the log's user knows. These tests run on synctest's clock, so the log goes idle
// only when they sleep.
type model struct {
	// logged is the records from the last cut on that Append took or Open replayed.
	logged []record
	from   Position
	// promised is the end of the records that were acknowledged or replayed.
	promised Position
}

// recover opens the log and checks that it replays every promised record, then any further ones in
// order and whole, and nothing else. It returns nil if a fault stopped it.
func (m *model) recover(t *testing.T, fs *faultfs.FS) *Log {
	l, replayed, err := tryOpen(fs, m.from)
	requireRecords(t, m.logged[:min(len(replayed), len(m.logged))], replayed)
	if err != nil {
		require.True(t, isFault(err), "recovery failed: %v", err)
		require.Zero(t, fs.OpenFiles())
		return nil
	}
	end := m.from
	if len(replayed) > 0 {
		end = replayed[len(replayed)-1].end()
	}
	require.GreaterOrEqual(t, end, m.promised, "a promised record is lost")
	require.Equal(t, []Position{end, end}, []Position{l.End(), l.Durable()})
	m.logged, m.promised = replayed, end
	return l
}

// work uses the log in every way and closes it. It carries on after errors, as a server would.
func (m *model) work(t *testing.T, fs *faultfs.FS, l *Log, random *rand.Rand, steps int) {
	succeeded := func(err error) bool {
		require.True(t, err == nil || isFault(err), "unexpected error: %v", err)
		return err == nil
	}
	for step := range steps {
		for range 1 + random.IntN(3) {
			p := payload(random.Uint64(), random.IntN([]int{30, 2000, 30_000}[random.IntN(3)]))
			if start, _, err := l.Append([]byte(p)); succeeded(err) {
				m.logged = append(m.logged, record{start, p})
			}
		}
		if end := l.End(); succeeded(l.Wait(end)) {
			m.promised = end
		}
		if random.IntN(4) == 0 {
			time.Sleep(2 * idleDelay)
		}
		if step%4 == 3 {
			for len(m.logged) > 2 && m.logged[0].end() <= m.promised {
				m.from, m.logged = m.logged[0].end(), m.logged[1:]
			}
			succeeded(l.Cut(m.from))
		}
	}
	if succeeded(l.Close()) {
		m.promised = l.End()
	}
	require.Zero(t, fs.OpenFiles())
}

func (m *model) session(t *testing.T, fs *faultfs.FS, seed uint64, steps int) {
	if l := m.recover(t, fs); l != nil {
		m.work(t, fs, l, rand.New(rand.NewPCG(seed, 0)), steps)
	}
}

// requireSound checks, on a disk with no faults to come, that the log recovers, that what it
// replayed or dropped stays so through a loss of power, and that it takes new records.
func (m *model) requireSound(t *testing.T, fs *faultfs.FS, seed uint64) {
	l := m.recover(t, fs)
	require.NotNil(t, l)
	fs = fs.Restart()
	_ = l.Close()
	l = m.recover(t, fs)
	require.NotNil(t, l)
	m.work(t, fs, l, rand.New(rand.NewPCG(seed, 1)), 1)
	require.NoError(t, m.recover(t, fs.Restart()).Close())
}

// fault is a way for a call to go wrong, and what the next process then finds.
type fault struct {
	name   string
	inject func(*faultfs.FS, int)
	after  func(*faultfs.FS) *faultfs.FS
}

var faults = []fault{
	{"power lost", (*faultfs.FS).PowerOffAt, (*faultfs.FS).Restart},
	{"call fails, then power lost", (*faultfs.FS).FailAt, (*faultfs.FS).Restart},
	{"call fails, then process restarts", (*faultfs.FS).FailAt, func(fs *faultfs.FS) *faultfs.FS { return fs }},
}

// strike runs a session in which the nth call goes wrong, and reports whether it made so many.
func (f fault) strike(t *testing.T, m *model, fs *faultfs.FS, n int, seed uint64, steps int) (*faultfs.FS, bool) {
	call := fs.Calls() + n
	f.inject(fs, call)
	m.session(t, fs, seed, steps)
	struck := fs.Calls() >= call
	return f.after(fs), struck
}

func seeds(quick uint64) uint64 {
	if os.Getenv("FRESHET_TEST_LONG") != "" {
		return 30 * quick
	}
	if testing.Short() {
		return 1
	}
	return quick
}

// sweep runs a test for n = 1, 2, ... until it reports that its fault came after the last call.
func sweep(t *testing.T, name string, test func(t *testing.T, n int) (struck bool)) {
	t.Run(name, func(t *testing.T) {
		for n, struck := 1, true; struck; n++ {
			struck = false
			synctest.Test(t, func(t *testing.T) {
				t.Cleanup(func() {
					if t.Failed() {
						t.Logf("the fault was at call %d", n)
					}
				})
				struck = test(t, n)
			})
			require.True(t, struck || n > 3, "the sweep ended before it began")
		}
	})
}

func TestFaultAtEachCall(t *testing.T) {
	for seed := range seeds(2) {
		for _, f := range faults {
			sweep(t, fmt.Sprintf("%s/seed %d", f.name, seed), func(t *testing.T, n int) bool {
				var m model
				fs, struck := f.strike(t, &m, faultfs.New(seed<<16+uint64(n)), n, seed, 16)
				if struck {
					m.requireSound(t, fs, seed)
				}
				return struck
			})
		}
	}
}

// Each first fault falls on each call of a commit, a change of segment and a shutdown; each second
// one on each call of the recovery from it and of the commit after that.
func TestFaultAtEachCallOfRecovery(t *testing.T) {
	const fillsASegment = minSegmentSize - 5000
	for seed := range seeds(1) {
		for _, first := range faults {
			for _, second := range faults {
				sweep(t, fmt.Sprintf("%s/%s/seed %d", first.name, second.name, seed), func(t *testing.T, n int) bool {
					stride := 1
					if testing.Short() {
						stride = 5
					}
					for k := 1 + n%stride; ; k += stride {
						fs := faultfs.New(seed<<16 + uint64(n<<8+k))
						l, _ := open(t, fs, 0)
						m := model{logged: commit(t, l, fillsASegment)}
						call := fs.Calls() + n
						first.inject(fs, call)
						m.commitAll(l, 3000, 3000)
						if fs.Calls() < call {
							return false
						}
						fs, struck := second.strike(t, &m, first.after(fs), k, seed, 1)
						if !struck {
							return true
						}
						m.requireSound(t, fs, seed)
					}
				})
			}
		}
	}
}

// The record is in the cache but perhaps not on the disk, and recovery must save it before it
// vouches for it. Few draws of what survives tell the two orders apart, so this case gets many.
func TestPowerLostWhileRecoveringFromAFailedSync(t *testing.T) {
	for seed := range seeds(20) {
		sweep(t, fmt.Sprint("seed ", seed), func(t *testing.T, n int) bool {
			fs := faultfs.New(seed<<16 + uint64(n))
			l, _ := open(t, fs, 0)
			m := model{logged: commit(t, l, 10)}
			fs.FailAt(fs.Calls() + 2)
			m.commitAll(l, 3000)
			fs, struck := faults[0].strike(t, &m, fs, n, seed, 0)
			m.requireSound(t, fs, seed)
			return struck
		})
	}
}

// commitAll commits what it can, and closes the log.
func (m *model) commitAll(l *Log, sizes ...int) {
	for _, size := range sizes {
		p := payload(l.End(), size)
		if start, end, err := l.Append([]byte(p)); err == nil {
			m.logged = append(m.logged, record{start, p})
			_ = l.Wait(end) // Durable tells how far it got.
		}
	}
	_ = l.Close()
	m.promised = l.Durable()
}

func TestRandomFaults(t *testing.T) {
	for seed := range seeds(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var m model
				random, fs := rand.New(rand.NewPCG(seed, 2)), faultfs.New(seed)
				for range 15 {
					var struck bool
					fs, struck = faults[random.IntN(len(faults))].strike(t, &m, fs, 1+random.IntN(60), random.Uint64(), 8)
					if !struck {
						fs = fs.Restart() // clears the fault that is still to come
					}
				}
				m.requireSound(t, fs, seed)
			})
		})
	}
}

func isFault(err error) bool { return errors.Is(err, syscall.EIO) }

func TestFaultWhileZerosAreWrittenAhead(t *testing.T) {
	for _, fault := range faults {
		sweep(t, fault.name, func(t *testing.T, n int) bool {
			fs := faultfs.New(uint64(n))
			l, _ := open(t, fs, 0)
			// The next segment is as large as this record, and has room for zeros twice.
			m := model{logged: commit(t, l, 3*len(zerosAhead))}
			call := fs.Calls() + n
			fault.inject(fs, call)
			m.commitAll(l, 100, smallWriteBytes/2, len(zerosAhead)-smallWriteBytes, smallWriteBytes-100, 100)
			struck := fs.Calls() >= call
			if struck {
				m.requireSound(t, fault.after(fs), uint64(n))
			}
			return struck
		})
	}
}
