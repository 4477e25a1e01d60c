package faultfs

import "slices"

// sectorSize is the unit in which a write reaches the disk.
const sectorSize = 512

// inode is a file's contents.
type inode struct {
	// cached is what reads return, and disk what is sure to survive.
	cached, disk []byte
	unsynced     []edit
}

// edit writes data at offset or, if data is nil, sets the size to offset.
type edit struct {
	offset int64
	data   []byte
}

func (n *inode) write(data []byte, offset int64) {
	if len(data) > 0 {
		n.cached = overwritten(n.cached, data, offset)
		n.unsynced = append(n.unsynced, edit{offset, slices.Clone(data)})
	}
}

func (n *inode) resize(size int64) {
	n.cached = resized(n.cached, size)
	n.unsynced = append(n.unsynced, edit{offset: size})
}

// sync settles the unsynced edits: those that do not survive are never tried again.
func (n *inode) sync(survives func() bool) {
	n.disk, n.unsynced = n.persist(n.disk, survives), nil
}

// persist applies to disk each change of size and each written sector that survives.
func (n *inode) persist(disk []byte, survives func() bool) []byte {
	for _, e := range n.unsynced {
		if e.data == nil && survives() {
			disk = resized(disk, e.offset)
		}
		for len(e.data) > 0 {
			piece := e.data[:min(int64(len(e.data)), sectorSize-e.offset%sectorSize)]
			if survives() {
				disk = overwritten(disk, piece, e.offset)
			}
			e.data, e.offset = e.data[len(piece):], e.offset+int64(len(piece))
		}
	}
	return disk
}

func resized(content []byte, size int64) []byte {
	if missing := size - int64(len(content)); missing > 0 {
		return append(content, make([]byte, missing)...)
	}
	return content[:size]
}

func overwritten(content, data []byte, offset int64) []byte {
	content = resized(content, max(int64(len(content)), offset+int64(len(data))))
	copy(content[offset:], data)
	return content
}
