package wal

import (
	"fmt"
	"strconv"
	"strings"

	"freshet/internal/vfs"
)

// segment is one file of the log. Its records run from start to the next segment's start.
type segment struct {
	segmentHeader
	// path is a spare's name until the segment's first records are durable.
	path string
	// file is nil once the next segment has begun.
	file vfs.File
	// unwritten is the bytes at the file's end that have only been allocated.
	unwritten int64
}

const segmentSuffix = ".log"

// segmentName sorts as its start does.
func segmentName(start Position) string { return fmt.Sprintf("%016x%s", start, segmentSuffix) }

func parseSegmentName(name string) (start Position, ok bool) {
	start, err := strconv.ParseUint(strings.TrimSuffix(name, segmentSuffix), 16, 64)
	return start, err == nil && name == segmentName(start)
}

// offset is where a position lies in the file.
func (s *segment) offset(at Position) int64 { return segmentHeaderSize + int64(at-s.start) }

// holds reports whether records up to end leave room for a trailer.
func (s *segment) holds(end Position) bool { return s.offset(end)+recordHeaderSize <= s.size }

// The first write to an allocated page changes metadata, which makes its sync half as long again. So
// a small write that comes to such a page also writes zeros over those after it, if many are left.
const smallWriteBytes = 32 << 10

var zerosAhead [128 << 10]byte

// write makes bytes durable.
func (s *segment) write(b []byte, at Position) error {
	if _, err := s.file.WriteAt(b, s.offset(at)); err != nil {
		return err
	}
	end := s.offset(at) + int64(len(b))
	if left := s.size - end; left < s.unwritten {
		if s.unwritten = left; len(b) <= smallWriteBytes && left >= int64(len(zerosAhead)) {
			if _, err := s.file.WriteAt(zerosAhead[:], end); err != nil {
				return err
			}
			s.unwritten -= int64(len(zerosAhead))
		}
	}
	return s.file.Sync()
}

// writeTrailer ends the segment at a position up to which it must already be durable.
func (s *segment) writeTrailer(kind recordKind, at Position) error {
	trailer := make([]byte, recordHeaderSize)
	recordHeader{kind: kind, synced: at}.put(trailer, s.salt, at)
	return s.write(trailer, at)
}

func (s *segment) close() error {
	if s == nil || s.file == nil {
		return nil
	}
	file := s.file
	s.file = nil
	return file.Close()
}
