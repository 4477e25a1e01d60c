package wal

import (
	"io"
	"path/filepath"
	"strings"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
)

// Open creates or recovers the log in dir. It passes replay each record that starts at or after
// from, in order; the bytes are valid only during the call. The log must have been durable up to
// from. Whatever was replayed is durable when Open returns, and Open needs no free disk space.
//
// A torn tail is dropped. Other damage is a sqlerr.Corrupt that names the file and the offset, and
// may come after the records before it were replayed.
func Open(fs vfs.FS, dir string, from Position, replay Visit) (*Log, error) {
	l := &Log{
		fs: fs, dir: dir, spares: spares{fs: fs, dir: dir},
		wake: make(chan struct{}, 1), closing: make(chan struct{}), stopped: make(chan struct{}),
	}
	l.progress.L = &l.mu
	if err := l.recover(&scanner{from: from, replay: replay}); err != nil {
		for _, s := range l.segments {
			_ = s.close() // The first failure is the one to report.
		}
		return nil, vfs.Failure(err)
	}
	l.opened, l.durable = l.end, l.end
	w := &writer{log: l, end: l.end, vouched: l.end}
	if len(l.segments) > 0 {
		w.newest = l.segments[len(l.segments)-1]
	}
	go w.run()
	return l, nil
}

func (l *Log) recover(scan *scanner) error {
	if err := l.listSegments(); err != nil {
		return err
	}
	if len(l.segments) == 0 && scan.from == 0 {
		return nil
	}
	if len(l.segments) == 0 || l.segments[0].start > scan.from {
		return sqlerr.New(sqlerr.Corrupt, "the log in %s lacks the segment that holds position %d", l.dir, scan.from)
	}
	for i, s := range l.segments[:len(l.segments)-1] {
		if err := l.recoverFinished(s, l.segments[i+1].start, scan); err != nil {
			return err
		}
	}
	return l.recoverNewest(l.segments[len(l.segments)-1], scan)
}

// listSegments finds the segments and clears away the spares. It syncs the directory because the
// newest segment's name may be visible and yet not durable.
func (l *Log) listSegments() error {
	if err := l.fs.MkdirAll(l.dir); err != nil {
		return err
	}
	names, err := l.fs.List(l.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		path := filepath.Join(l.dir, name)
		if start, ok := parseSegmentName(name); ok {
			l.segments = append(l.segments, &segment{segmentHeader: segmentHeader{start: start}, path: path})
		} else if strings.HasSuffix(name, spareSuffix) {
			if err := l.fs.Remove(path); err != nil {
				return err
			}
		}
	}
	return l.fs.SyncDir(l.dir)
}

// recoverFinished replays a segment that was durable up to end before the next one began.
func (l *Log) recoverFinished(s *segment, end Position, scan *scanner) (err error) {
	if s.file, err = l.fs.Open(s.path); err != nil {
		return err
	}
	if end <= scan.from {
		if s.size, err = s.file.Size(); err != nil {
			return err
		}
		return s.close()
	}
	found, err := scan.records(s, end)
	if err != nil {
		return err
	}
	if found.end != end {
		return found.damage(s)
	}
	return s.close()
}

// recoverNewest replays the one segment that can have a torn tail, and settles where it ends.
func (l *Log) recoverNewest(s *segment, scan *scanner) (err error) {
	if s.file, err = l.fs.OpenWrite(s.path); err != nil {
		return err
	}
	found, err := scan.records(s, unbounded)
	if err != nil {
		return err
	}
	// A segment is named only once its first record is durable.
	if found.trailer == continuedTrailer || found.end == s.start || found.end < scan.from {
		return found.damage(s)
	}
	switch wasDurable, err := syncedPast(s, found.end); {
	case err != nil:
		return err
	case wasDurable:
		return found.damage(s)
	}
	l.end = found.end
	if found.trailer == vouchTrailer {
		return nil
	}
	if err := rewrite(s, found.synced, found.end); err != nil {
		return err
	}
	return s.writeTrailer(vouchTrailer, found.end)
}

// rewrite makes the records in [from, to) durable. A sync alone would not: after one that failed,
// the system may serve bytes from its cache that it no longer means to write.
func rewrite(s *segment, from, to Position) error {
	offset := s.offset(from)
	_, err := io.CopyN(io.NewOffsetWriter(s.file, offset), io.NewSectionReader(s.file, offset, s.size), int64(to-from))
	if err != nil {
		return err
	}
	return s.file.Sync()
}
