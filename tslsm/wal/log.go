// Package wal is the write-ahead log: opaque records, made durable in groups and replayed in order
// after a restart.
//
// Append copies a record into memory and returns; one goroutine writes and syncs all that has
// gathered, while the next group gathers. Each record names the position that was durable when it
// was written, which is how recovery tells a tail torn by a crash, which it drops, from damage,
// which it reports. docs/formats/log.md has the format and the reasoning.
//
// A Log is safe for concurrent use. The caller keeps a second Log out of the directory.
package wal

import (
	"errors"
	"hash/crc32"
	"sync"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
)

// Position counts the bytes of all the records ever logged before a point, headers included.
type Position = uint64

// MaxRecordBytes is the size of the largest record.
const MaxRecordBytes = 1 << 30

// maxGroupBytes is how much may wait for the disk before Append waits too.
const maxGroupBytes = 8 << 20

// Log is an open log.
type Log struct {
	fs     vfs.FS
	dir    string
	spares spares
	// opened is where the log ended when it was opened.
	opened Position
	// renewed is where it ended at the last Renew, which holds both appending and cutting.
	renewed Position

	// appending and cutting are taken before mu, and unlike it may be held during file calls.
	appending, cutting sync.Mutex

	mu sync.Mutex
	// progress is signalled when durable or err changes.
	progress sync.Cond
	// segments are those that have their names, oldest first.
	segments []*segment
	// tail takes the next record. It is nil before the first, because a recovered segment may hold
	// pieces of a torn tail that new records must not run into.
	tail *segment
	// gathering holds the records that end at end and are not yet being written. All are tail's.
	gathering    group
	durable, end Position
	err          error
	closed       bool

	// wake tells the writer of new records. Close closes closing, and the writer then stopped.
	wake, closing, stopped chan struct{}
}

// Append logs the concatenation of parts as one record, and starts making it durable. It secures
// the disk space first: if that fails nothing is logged, and a later Append may succeed.
func (l *Log) Append(parts ...[]byte) (start, end Position, err error) {
	length, sum := 0, uint32(0)
	for _, part := range parts {
		length += len(part)
	}
	if length > MaxRecordBytes {
		return 0, 0, sqlerr.New(sqlerr.LimitExceeded, "a commit of %d bytes passes the log's limit of 1 GiB", length)
	}
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}

	l.appending.Lock()
	defer l.appending.Unlock()
	start = l.End()
	end = start + Position(recordHeaderSize+length)
	if l.tail == nil || !l.tail.holds(end) || l.tail.start < l.renewed {
		if err := l.changeTail(start, end); err != nil {
			return 0, 0, err
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.gathering.bytes) >= maxGroupBytes && l.err == nil {
		l.progress.Wait()
	}
	if err := l.refusal(); err != nil {
		return 0, 0, err
	}
	l.gathering.add(recordHeader{kind: dataRecord, length: uint32(length), payloadSum: sum}, parts)
	l.end = end
	select {
	case l.wake <- struct{}{}:
	default:
	}
	return start, end, nil
}

// changeTail starts a segment that holds the record [start, end). It first waits out the old one,
// so that a group never spans two. The caller holds l.appending.
func (l *Log) changeTail(start, end Position) error {
	if err := l.Wait(start); err != nil {
		return err
	}
	if err := l.Err(); err != nil {
		return err
	}
	usual := min(max(int64(start-l.opened), minSegmentSize), maxSegmentSize)
	needed := segmentHeaderSize + int64(end-start) + recordHeaderSize
	next, err := l.spares.newSegment(start, max(usual, needed))
	if err != nil && needed < usual && sqlerr.CodeOf(vfs.Failure(err)) == sqlerr.DiskFull {
		// The commit that frees space, such as a DROP, must get into whatever room is left.
		next, err = l.spares.newSegment(start, needed)
	}
	if err != nil {
		return vfs.Failure(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tail = next
	return nil
}

// Wait returns nil once the records up to end are durable. After an error each of the others is
// whole or absent when the log is next opened.
func (l *Log) Wait(end Position) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if end > l.end {
		return sqlerr.New(sqlerr.Internal, "waiting for position %d of a log that ends at %d", end, l.end)
	}
	for l.durable < end {
		if l.err != nil {
			return l.err
		}
		l.progress.Wait()
	}
	return nil
}

// Durable returns the end of the last record that is synced.
func (l *Log) Durable() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.durable
}

// End returns the start of the next record.
func (l *Log) End() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end
}

// Bytes returns the size of the segments on disk, not counting the few files kept for recycling.
func (l *Log) Bytes() (size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.segments {
		size += s.size
	}
	return size
}

// Err returns why the log takes no more records, or nil if it does.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.refusal()
}

// refusal is Err for a caller that holds l.mu.
func (l *Log) refusal() error {
	if l.err == nil && l.closed {
		return sqlerr.New(sqlerr.Shutdown, "the log is closed")
	}
	return l.err
}

// stop ends all writing. After a failed write or sync nobody knows what the disk holds, and a sync
// that succeeded later would prove nothing.
func (l *Log) stop(cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = sqlerr.New(sqlerr.CodeOf(vfs.Failure(cause)), "the log in %s could not be written: %w", l.dir, cause).
			WithHint("writes are refused until the server is restarted")
		l.progress.Broadcast()
	}
	return l.err
}

// Close makes every record durable and vouches for it. It returns the failure that stopped the
// log, if one did.
func (l *Log) Close() error {
	l.appending.Lock()
	defer l.appending.Unlock()
	l.cutting.Lock()
	defer l.cutting.Unlock()

	l.mu.Lock()
	if !l.closed {
		l.closed = true
		close(l.closing)
	}
	l.mu.Unlock()
	<-l.stopped

	err := l.tail.close()
	for _, s := range l.segments {
		err = errors.Join(err, s.close())
	}
	if l.err != nil {
		return l.err
	}
	return vfs.Failure(err)
}
