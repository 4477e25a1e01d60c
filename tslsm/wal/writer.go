package wal

import (
	"path/filepath"
	"time"
)

// idleDelay is how long the last group goes without a record or a trailer that vouches for it.
// Vouching costs a sync, which a steady writer should not have to wait behind.
const idleDelay = 50 * time.Millisecond

// group is records that share a write and a sync. Their headers are encoded only then, to name the
// latest durable position.
type group struct {
	bytes   []byte
	headers []recordHeader
}

func (g *group) add(header recordHeader, parts [][]byte) {
	g.headers = append(g.headers, header)
	g.bytes = append(g.bytes, make([]byte, recordHeaderSize)...)
	for _, part := range parts {
		g.bytes = append(g.bytes, part...)
	}
}

// stamp encodes the headers of a group that starts where the durable records end.
func (g *group) stamp(salt uint64, start Position) {
	offset := 0
	for _, header := range g.headers {
		header.synced = start
		header.put(g.bytes[offset:], salt, start+Position(offset))
		offset += recordHeaderSize + int(header.length)
	}
}

func (g *group) reset() {
	if cap(g.bytes) > 2*maxGroupBytes {
		g.bytes = nil
	}
	g.bytes, g.headers = g.bytes[:0], g.headers[:0]
}

// writer is the goroutine that writes to the segments. It alone touches their files while it runs.
type writer struct {
	log *Log
	// newest is the last segment that has its name, or nil.
	newest  *segment
	writing group
	// end is the end of the durable records, and vouched that of those known to recovery as such.
	end, vouched Position
}

func (w *writer) run() {
	defer close(w.log.stopped)
	if err := w.writeUntilClosed(); err != nil {
		_ = w.log.stop(err) // Every waiter and every later call gets the error.
	}
}

func (w *writer) writeUntilClosed() error {
	idle := time.NewTimer(idleDelay)
	defer idle.Stop()
	for {
		var err error
		select {
		case <-w.log.wake:
			err = w.writeGroup()
			idle.Reset(idleDelay)
		case <-idle.C:
			err = w.vouch()
		case <-w.log.closing:
			if err := w.writeGroup(); err != nil {
				return err
			}
			return w.vouch()
		}
		if err != nil {
			return err
		}
	}
}

// writeGroup makes durable whatever has gathered.
func (w *writer) writeGroup() error {
	l := w.log
	l.mu.Lock()
	w.writing, l.gathering = l.gathering, w.writing
	tail, err := l.tail, l.err
	l.mu.Unlock()
	defer w.writing.reset()
	if err != nil || len(w.writing.bytes) == 0 {
		return err
	}

	w.writing.stamp(tail.salt, w.end)
	begins := tail != w.newest
	if begins {
		err = w.begin(tail)
	} else {
		err = tail.write(w.writing.bytes, w.end)
	}
	if err != nil {
		return err
	}
	w.end += Position(len(w.writing.bytes))

	l.mu.Lock()
	defer l.mu.Unlock()
	if begins {
		l.segments = append(l.segments, tail)
	}
	l.durable = w.end
	l.progress.Broadcast()
	return nil
}

// begin writes a segment's first group. The segment gets its name only once that is durable, and
// the one before points to it only once the name is, so a crash at any step leaves a whole log.
func (w *writer) begin(next *segment) error {
	l := w.log
	if _, err := next.file.WriteAt(next.encode(), 0); err != nil {
		return err
	}
	if err := next.write(w.writing.bytes, w.end); err != nil {
		return err
	}
	path := filepath.Join(l.dir, segmentName(next.start))
	if err := l.fs.Rename(next.path, path); err != nil {
		return err
	}
	next.path = path
	if err := l.fs.SyncDir(l.dir); err != nil {
		return err
	}
	previous := w.newest
	w.newest = next
	if previous == nil {
		return nil
	}
	if err := previous.writeTrailer(continuedTrailer, w.end); err != nil {
		return err
	}
	return previous.close()
}

func (w *writer) vouch() error {
	if w.vouched == w.end {
		return nil
	}
	w.vouched = w.end
	return w.newest.writeTrailer(vouchTrailer, w.end)
}
