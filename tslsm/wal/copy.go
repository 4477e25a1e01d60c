package wal

import (
	"hash/crc32"
	"io"
	"path/filepath"

	"freshet/internal/vfs"
)

// Visit is given records in order. Each is valid only during the call.
type Visit = func(start Position, record []byte) error

// Read visits the durable records in [from, to), which no Cut may pass meanwhile. Appends go on.
func (l *Log) Read(from, to Position, visit Visit) error {
	var segments []*segment
	l.mu.Lock()
	for _, s := range l.segments {
		segments = append(segments, &segment{segmentHeader: segmentHeader{start: s.start}, path: s.path})
	}
	l.mu.Unlock()
	scan := &scanner{from: from, replay: visit, leaps: true}
	for i, s := range segments {
		end := to
		if i+1 < len(segments) {
			end = min(to, segments[i+1].start)
		}
		if end <= max(from, s.start) {
			continue
		}
		if err := l.recoverFinished(s, end, scan); err != nil {
			_ = s.close() // It was only read.
			return vfs.Failure(err)
		}
	}
	return nil
}

// Verify returns the error that Open would, and changes nothing.
func Verify(fs vfs.Reader, dir string, from Position) error {
	return rehearse(fs, dir, &scanner{from: from, replay: func(Position, []byte) error { return nil }})
}

// Salvage visits the records of a closed log from a position on, as far as they are whole, and
// fails if one that was durable is left out. It overlooks damage to earlier ones, and changes nothing.
func Salvage(fs vfs.Reader, dir string, from Position, visit Visit) error {
	return rehearse(fs, dir, &scanner{from: from, replay: visit, leaps: true})
}

func rehearse(fs vfs.Reader, dir string, scan *scanner) error {
	l := &Log{fs: vfs.Untouched(fs), dir: dir}
	err := l.recover(scan)
	for _, s := range l.segments {
		_ = s.close() // It was only read.
	}
	return vfs.Failure(err)
}

// Segments lists the names of a closed log's segments, and returns a position past all their records.
func Segments(fs vfs.Reader, dir string) (names []string, beyond Position, err error) {
	l := &Log{fs: vfs.Untouched(fs), dir: dir}
	if err := l.listSegments(); err != nil {
		return nil, 0, err
	}
	for _, s := range l.segments {
		if s.file, err = fs.Open(s.path); err != nil {
			return nil, 0, err
		}
		s.size, err = s.file.Size()
		if _ = s.close(); err != nil {
			return nil, 0, err
		}
		names, beyond = append(names, filepath.Base(s.path)), max(beyond, s.start+Position(s.size)+1)
	}
	return names, beyond, nil
}

// Span is how far a record moves the position.
func Span(record []byte) Position { return Position(recordHeaderSize + len(record)) }

// WriteSegment gives a sink one segment, in the directory dir, that is a whole log from start on.
// records must add one or more, which together span length.
func WriteSegment(to vfs.Sink, dir string, start, length Position, records func(add func([]byte) error) error) error {
	header := segmentHeader{start: start, size: segmentHeaderSize + int64(length) + recordHeaderSize, salt: newSalt()}
	return to(filepath.Join(dir, segmentName(start)), header.size, func(out io.Writer) error {
		at, encoded := start, make([]byte, recordHeaderSize)
		write := func(kind recordKind, record []byte) error {
			recordHeader{synced: at, kind: kind, length: uint32(len(record)), payloadSum: crc32.Checksum(record, castagnoli)}.put(encoded, header.salt, at)
			at += Span(record)
			if _, err := out.Write(encoded); err != nil {
				return err
			}
			_, err := out.Write(record)
			return err
		}
		if _, err := out.Write(header.encode()); err != nil {
			return err
		}
		if err := records(func(record []byte) error { return write(dataRecord, record) }); err != nil {
			return err
		}
		return write(vouchTrailer, nil)
	})
}
