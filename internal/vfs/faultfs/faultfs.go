// Package faultfs is a file system in memory that fails, fills up and loses power on demand.
//
// It keeps what a program sees apart from what the disk holds, and promises no more than package
// vfs does. When power is lost, any sectors of the unsynced writes and any of the unsynced changes
// to names may survive, whatever their order. A failed Sync drops writes that reads still return.
//
// Calls are numbered from 1, across the file system and all its files. Closing is not counted and
// fails only when repeated. All methods are safe for concurrent use.
package faultfs

import (
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"freshet/internal/vfs"
)

// The errors of a failed call. Both match syscall.EIO.
var (
	ErrInjected = fmt.Errorf("injected fault: %w", syscall.EIO)
	ErrPowerOff = fmt.Errorf("the power is off: %w", syscall.EIO)
)

// FS is a vfs.FS. The same seed and the same calls give the same losses.
type FS struct {
	mu     sync.Mutex
	random *rand.Rand

	dirs map[string]bool
	// names is what programs see; durableNames with unsynced applied in order gives the same.
	names, durableNames map[string]*inode
	unsynced            []nameChange
	open                map[*file]bool
	locked              map[string]bool

	calls      int
	failing    map[int]bool
	powerOffAt int
	capacity   int64
	written    int64
}

var _ vfs.FS = (*FS)(nil)

// New returns an empty file system of unlimited size.
func New(seed uint64) *FS {
	return &FS{
		random: rand.New(rand.NewPCG(seed, 0)),
		dirs:   map[string]bool{"/": true, ".": true},
		names:  map[string]*inode{}, durableNames: map[string]*inode{},
		open: map[*file]bool{}, locked: map[string]bool{}, failing: map[int]bool{},
		powerOffAt: math.MaxInt, capacity: math.MaxInt64,
	}
}

// Calls returns the number of the latest call.
func (f *FS) Calls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

// FailAt makes one call fail. A write that fails leaves some of its bytes, and a Sync that fails
// loses some of what it should have saved; any other call does nothing.
func (f *FS) FailAt(call int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failing[call] = true
}

// PowerOffAt makes a call and all later ones do nothing and fail.
func (f *FS) PowerOffAt(call int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.powerOffAt = call
}

// SetCapacity limits the total size of the files. Growth past it fails with syscall.ENOSPC.
func (f *FS) SetCapacity(bytes int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.capacity = bytes
}

// BytesWritten returns the bytes that all writes have stored.
func (f *FS) BytesWritten() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.written
}

// BytesUsed returns the total size of the files, with those that are removed but still open.
func (f *FS) BytesUsed() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.used()
}

// Space implements vfs.FS. It is not counted as a call, and never fails.
func (f *FS) Space(string) (free, total uint64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return uint64(max(f.capacity-f.used(), 0)), uint64(f.capacity), nil
}

func (f *FS) used() (bytes int64) {
	live := map[*inode]bool{}
	for _, node := range f.names {
		live[node] = true
	}
	for handle := range f.open {
		live[handle.node] = true
	}
	for node := range live {
		bytes += int64(len(node.cached))
	}
	return bytes
}

// OpenFiles returns how many files and locks have not been closed.
func (f *FS) OpenFiles() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.open) + len(f.locked)
}

// Corrupt flips one bit of a file's byte, in the cache and on the disk. Doing it again mends it.
func (f *FS) Corrupt(name string, offset int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	node := f.names[filepath.Clean(name)]
	if node == nil || offset >= int64(len(node.cached)) {
		return fmt.Errorf("%s has no byte at offset %d: %w", name, offset, fs.ErrNotExist)
	}
	for _, content := range [][]byte{node.cached, node.disk} {
		if offset < int64(len(content)) {
			content[offset] ^= 1 << (offset % 8)
		}
	}
	return nil
}

// Restart cuts the power, if it is still on, and returns a new file system that holds what
// survived, with the same capacity and no faults. Each call draws the losses anew.
func (f *FS) Restart() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.powerOffAt = 0
	next := New(f.random.Uint64())
	next.dirs, next.capacity = maps.Clone(f.dirs), f.capacity

	names, survives := maps.Clone(f.durableNames), f.luck()
	for _, change := range f.unsynced {
		if survives() {
			change.apply(names)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		disk := names[name].persist(slices.Clone(names[name].disk), f.luck())
		next.names[name] = &inode{cached: slices.Clone(disk), disk: disk}
	}
	next.durableNames = maps.Clone(next.names)
	return next
}

// luck returns a coin that decides what survives. Its bias is drawn too, because losing nothing,
// little or everything are each a case to reach.
func (f *FS) luck() func() bool {
	chance := []float64{0, 0.5, 0.9, 1}[f.random.IntN(4)]
	return func() bool { return f.random.Float64() < chance }
}

// call counts a call and runs it under f.mu, unless it is to fail. An injected fault runs
// whenFailing instead, if that is not nil.
func (f *FS) call(op, name string, run func() error, whenFailing func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls++
	var err error
	switch {
	case f.calls >= f.powerOffAt:
		err = ErrPowerOff
	case f.failing[f.calls]:
		if err = ErrInjected; whenFailing != nil {
			whenFailing()
		}
	default:
		err = run()
	}
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}
