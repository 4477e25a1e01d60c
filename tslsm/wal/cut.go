package wal

import "freshet/internal/vfs"

// Cut gives up the records that end at or before a position, so no later Open may ask for them.
// Only whole segments go, and the newest always stays.
func (l *Log) Cut(before Position) error {
	l.cutting.Lock()
	defer l.cutting.Unlock()
	if err := l.Err(); err != nil {
		return err
	}
	var kept []spare
	var err error
	for s := l.oldestBefore(before); s != nil; s = l.oldestBefore(before) {
		if len(kept) < l.spares.room() && s.size <= maxSegmentSize && s.start >= l.renewed {
			path := l.spares.newPath()
			if err = l.fs.Rename(s.path, path); err != nil {
				break
			}
			kept = append(kept, spare{path, s.size})
		} else if err = l.fs.Remove(s.path); err != nil {
			break
		}
		l.mu.Lock()
		l.segments = l.segments[1:]
		l.mu.Unlock()
	}
	if len(kept) > 0 {
		if err := l.fs.SyncDir(l.dir); err != nil {
			return l.stop(err)
		}
		l.spares.add(kept)
	}
	return vfs.Failure(err)
}

// Renew makes the next record start a segment in a new file, and lets no earlier file be recycled.
// So once the log is cut there, none of its files has a byte of the records before.
func (l *Log) Renew() error {
	l.appending.Lock()
	defer l.appending.Unlock()
	l.cutting.Lock()
	defer l.cutting.Unlock()
	l.renewed = l.End()
	for s, ok := l.spares.take(); ok; s, ok = l.spares.take() {
		if err := l.fs.Remove(s.path); err != nil {
			l.spares.add([]spare{s})
			return vfs.Failure(err)
		}
	}
	return nil
}

// oldestBefore returns the oldest segment if it ends at or before a position.
func (l *Log) oldestBefore(at Position) *segment {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.segments) < 2 || l.segments[1].start > at {
		return nil
	}
	return l.segments[0]
}
