package faultfs

import (
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"freshet/internal/vfs"
)

// nameChange is one step in one directory, which a crash keeps or loses whole. Either name may be
// empty.
type nameChange struct {
	dir            string
	removed, added string
	node           *inode
}

func (c nameChange) apply(names map[string]*inode) {
	delete(names, c.removed)
	if c.added != "" {
		names[c.added] = c.node
	}
}

func (f *FS) change(c nameChange) {
	c.apply(f.names)
	f.unsynced = append(f.unsynced, c)
}

// findOrCreate returns the file with a clean name.
func (f *FS) findOrCreate(name string) (*inode, error) {
	switch {
	case f.dirs[name]:
		return nil, syscall.EISDIR
	case !f.dirs[filepath.Dir(name)]:
		return nil, syscall.ENOENT
	case f.names[name] == nil:
		f.change(nameChange{dir: filepath.Dir(name), added: name, node: &inode{}})
	}
	return f.names[name], nil
}

func (f *FS) find(name string) (*inode, error) {
	if f.names[name] == nil {
		return nil, syscall.ENOENT
	}
	return f.names[name], nil
}

func (f *FS) openFile(name string, writable bool, find func(string) (*inode, error)) (vfs.File, error) {
	var opened vfs.File
	err := f.call("open", name, func() error {
		node, err := find(filepath.Clean(name))
		if err == nil {
			handle := &file{fs: f, name: name, node: node, writable: writable}
			f.open[handle], opened = true, handle
		}
		return err
	}, nil)
	return opened, err
}

// Create implements vfs.FS.
func (f *FS) Create(name string) (vfs.File, error) {
	return f.openFile(name, true, func(name string) (*inode, error) {
		node, err := f.findOrCreate(name)
		if err == nil {
			node.resize(0)
		}
		return node, err
	})
}

// Open implements vfs.FS.
func (f *FS) Open(name string) (vfs.File, error) { return f.openFile(name, false, f.find) }

// OpenWrite implements vfs.FS.
func (f *FS) OpenWrite(name string) (vfs.File, error) { return f.openFile(name, true, f.find) }

// Remove implements vfs.FS. A directory, which must be empty, goes durably at once.
func (f *FS) Remove(name string) error {
	name = filepath.Clean(name)
	return f.call("remove", name, func() error {
		if f.dirs[name] {
			if len(f.list(name)) > 0 {
				return syscall.ENOTEMPTY
			}
			f.syncDir(name)
			delete(f.dirs, name)
			return nil
		}
		_, err := f.find(name)
		if err == nil {
			f.change(nameChange{dir: filepath.Dir(name), removed: name})
		}
		return err
	}, nil)
}

// Rename implements vfs.FS for files. Between two directories it is a step in each.
func (f *FS) Rename(oldName, newName string) error {
	oldName, newName = filepath.Clean(oldName), filepath.Clean(newName)
	return f.call("rename", oldName, func() error {
		node, from, to := f.names[oldName], filepath.Dir(oldName), filepath.Dir(newName)
		switch {
		case node == nil || !f.dirs[to]:
			return syscall.ENOENT
		case from == to:
			f.change(nameChange{dir: to, removed: oldName, added: newName, node: node})
		default:
			f.change(nameChange{dir: to, added: newName, node: node})
			f.change(nameChange{dir: from, removed: oldName})
		}
		return nil
	}, nil)
}

// MkdirAll implements vfs.FS.
func (f *FS) MkdirAll(dir string) error {
	return f.call("mkdir", dir, func() error {
		var missing []string
		for at := filepath.Clean(dir); !f.dirs[at]; at = filepath.Dir(at) {
			if f.names[at] != nil {
				return syscall.ENOTDIR
			}
			missing = append(missing, at)
		}
		for _, at := range missing {
			f.dirs[at] = true
		}
		return nil
	}, nil)
}

// List implements vfs.FS.
func (f *FS) List(dir string) (names []string, err error) {
	err = f.inDir("list", dir, func(dir string) { names = f.list(dir) })
	return names, err
}

func (f *FS) list(dir string) []string {
	names := []string{}
	add := func(path string) {
		if path != dir && filepath.Dir(path) == dir {
			names = append(names, filepath.Base(path))
		}
	}
	for path := range f.names {
		add(path)
	}
	for path := range f.dirs {
		add(path)
	}
	slices.Sort(names)
	return names
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(dir string) error { return f.inDir("sync", dir, f.syncDir) }

func (f *FS) syncDir(dir string) {
	var others []nameChange
	for _, change := range f.unsynced {
		if change.dir == dir {
			change.apply(f.durableNames)
		} else {
			others = append(others, change)
		}
	}
	f.unsynced = others
}

func (f *FS) inDir(op, dir string, run func(dir string)) error {
	dir = filepath.Clean(dir)
	return f.call(op, dir, func() error {
		if !f.dirs[dir] {
			return syscall.ENOENT
		}
		run(dir)
		return nil
	}, nil)
}

// Lock implements vfs.FS.
func (f *FS) Lock(name string) (io.Closer, error) {
	name = filepath.Clean(name)
	held := false
	err := f.call("lock", name, func() error {
		_, err := f.findOrCreate(name)
		if err == nil {
			held, f.locked[name] = f.locked[name], true
		}
		return err
	}, nil)
	switch {
	case err != nil:
		return nil, err
	case held:
		return nil, vfs.Locked(name)
	}
	return &lock{fs: f, name: name}, nil
}

type lock struct {
	fs       *FS
	name     string
	released bool
}

func (l *lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	if l.released {
		return fs.ErrClosed
	}
	l.released = true
	delete(l.fs.locked, l.name)
	return nil
}
