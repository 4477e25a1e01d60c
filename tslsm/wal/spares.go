package wal

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"freshet/internal/vfs"
)

const (
	spareSuffix = ".spare"
	maxSpares   = 4

	// A new segment is as large as all that the log has taken since it was opened, within these
	// bounds, so that a quiet log stays small and a busy one seldom changes files.
	minSegmentSize = 64 << 10
	maxSegmentSize = 16 << 20
)

// spares keeps the files of cut segments for new ones, because syncing an overwrite touches no
// metadata and so takes about half the time. A spare's contents never matter.
type spares struct {
	fs  vfs.FS
	dir string

	mu    sync.Mutex
	ready []spare
	named int
}

type spare struct {
	path string
	size int64
}

func (p *spares) newPath() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.named++
	return filepath.Join(p.dir, fmt.Sprintf("%d%s", p.named, spareSuffix))
}

func (p *spares) take() (s spare, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.ready) == 0 {
		return spare{}, false
	}
	s, p.ready = p.ready[0], p.ready[1:]
	return s, true
}

// add takes files whose spare names are durable: a segment's name must never lead to a file that
// is being overwritten.
func (p *spares) add(files []spare) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ready = append(p.ready, files...)
}

func (p *spares) room() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maxSpares - len(p.ready)
}

// newSegment secures a file of at least size bytes, under a spare's name. A failure leaves nothing
// that recovery would read.
func (p *spares) newSegment(start Position, size int64) (*segment, error) {
	s, recycled := p.take()
	open := p.fs.OpenWrite
	if !recycled {
		s.path, open = p.newPath(), p.fs.Create
	}
	file, err := open(s.path)
	if err != nil {
		return nil, err
	}
	if err := file.Allocate(size); err != nil {
		return nil, errors.Join(err, file.Close(), p.fs.Remove(s.path))
	}
	header := segmentHeader{start: start, size: max(size, s.size), salt: newSalt()}
	return &segment{segmentHeader: header, path: s.path, file: file, unwritten: header.size - s.size}, nil
}
