package wal

import (
	"bufio"
	"bytes"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"freshet/internal/sqlerr"
)

const (
	unbounded Position = math.MaxUint64
	// readSize is how much of a segment recovery holds in memory, besides one record.
	readSize = 64 << 10
)

// scanner reads segments during recovery.
type scanner struct {
	from    Position
	replay  Visit
	payload []byte
	// leaps says to start at from, and leave the records before it unchecked.
	leaps bool
}

// extent is the run of whole records at the start of a segment.
type extent struct {
	end Position
	// synced is the latest position that one of them names as durable.
	synced Position
	// trailer is the kind of the trailer at end, or zero.
	trailer recordKind
}

// damage is the error for a segment whose records ought to go on.
func (e extent) damage(s *segment) error {
	if e.trailer == continuedTrailer {
		return sqlerr.Damaged(s.path, s.offset(e.end), "the segment that follows it, %s, is missing", segmentName(e.end))
	}
	return sqlerr.Damaged(s.path, s.offset(e.end), "a record that was synced is missing or fails its checksum")
}

// records checks a segment's header, and replays its records until one is not whole or limit is
// reached.
func (sc *scanner) records(s *segment, limit Position) (extent, error) {
	found := extent{end: s.start, synced: s.start}
	if err := loadHeader(s); err != nil {
		return found, err
	}
	if sc.leaps {
		found.end = max(found.end, sc.from)
	}
	in := bufio.NewReaderSize(io.NewSectionReader(s.file, s.offset(found.end), s.size-s.offset(found.end)), readSize)
	encoded := make([]byte, recordHeaderSize)
	for found.end < limit && s.holds(found.end) {
		if _, err := io.ReadFull(in, encoded); err != nil {
			return found, err
		}
		header, ok := decodeRecordHeader(encoded, s.salt, found.end)
		end := found.end + recordHeaderSize + Position(header.length)
		if !ok || header.kind != dataRecord || !s.holds(end) {
			found.trailer = header.kind
			break
		}
		sc.payload = slices.Grow(sc.payload[:0], int(header.length))[:header.length]
		if _, err := io.ReadFull(in, sc.payload); err != nil {
			return found, err
		}
		if crc32.Checksum(sc.payload, castagnoli) != header.payloadSum {
			break
		}
		if found.end >= sc.from {
			if err := sc.replay(found.end, sc.payload); err != nil {
				return found, err
			}
		}
		found.end, found.synced = end, header.synced
	}
	return found, nil
}

// loadHeader completes a segment of which only the name was known.
func loadHeader(s *segment) error {
	size, err := s.file.Size()
	if err != nil {
		return err
	}
	if size < segmentHeaderSize {
		return sqlerr.Damaged(s.path, size, "the file ends within its header")
	}
	encoded := make([]byte, segmentHeaderSize)
	if _, err := s.file.ReadAt(encoded, 0); err != nil {
		return err
	}
	header, err := decodeSegmentHeader(s.path, encoded)
	switch {
	case err != nil:
		return err
	case header.start != s.start:
		return sqlerr.Damaged(s.path, 0, "it holds the segment %s", segmentName(header.start))
	case size < header.size:
		return sqlerr.Damaged(s.path, size, "the file was %d bytes long and has been cut short", header.size)
	}
	s.segmentHeader = header
	return nil
}

// syncedPast reports whether any header after a position says that the log was durable beyond it.
// The lengths that lead from record to record are lost there, so it looks for the salt.
func syncedPast(s *segment, at Position) (bool, error) {
	salt := order.AppendUint64(make([]byte, 0, saltSize), s.salt)
	// Windows overlap so that every header lies whole in one of them.
	buffer := make([]byte, readSize+recordHeaderSize)
	for start := at; s.holds(start); start += readSize {
		window := buffer[:min(int64(len(buffer)), s.size-s.offset(start))]
		if _, err := s.file.ReadAt(window, s.offset(start)); err != nil {
			return false, err
		}
		for i := 0; ; i++ {
			skipped := bytes.Index(window[i:], salt)
			if skipped < 0 {
				break
			}
			i += skipped
			if header, ok := decodeRecordHeader(window[i:], s.salt, start+Position(i)); ok && header.synced > at {
				return true, nil
			}
		}
	}
	return false, nil
}
