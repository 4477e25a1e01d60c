package wal

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"

	"freshet/internal/sqlerr"
)

// docs/formats/log.md explains these layouts. Numbers are little-endian and checksums CRC-32C.
//
//	segment header: magic 8 | version 4 | start 8 | size 8 | salt 8 | checksum 4
//	record header:  salt 8 | synced 8 | kind 1 | length 4 | payload checksum 4 | checksum 4
const (
	magic   = "FRSHTLOG"
	version = 1

	segmentHeaderSize = 40
	recordHeaderSize  = 29
	checksumSize      = 4
	saltSize          = 8
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	order      = binary.LittleEndian
)

type segmentHeader struct {
	start Position
	// size is the length of the file, which is all secured before the first record is written.
	size int64
	// salt is random and opens every record. It tells this segment's records from those left in a
	// recycled file, and from any that a user's values imitate.
	salt uint64
}

// newSalt is odd, so that it cannot be mistaken for the zeros of a new file.
func newSalt() uint64 { return rand.Uint64() | 1 }

func (h segmentHeader) encode() []byte {
	b := order.AppendUint32([]byte(magic), version)
	b = order.AppendUint64(b, h.start)
	b = order.AppendUint64(b, uint64(h.size))
	b = order.AppendUint64(b, h.salt)
	return order.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

func decodeSegmentHeader(path string, b []byte) (segmentHeader, error) {
	const checked = segmentHeaderSize - checksumSize
	switch {
	case string(b[:len(magic)]) != magic:
		return segmentHeader{}, sqlerr.Damaged(path, 0, "it is not a log segment")
	case order.Uint32(b[8:]) != version:
		return segmentHeader{}, sqlerr.OtherFormat(path, int(order.Uint32(b[8:])), version)
	case order.Uint32(b[checked:]) != crc32.Checksum(b[:checked], castagnoli):
		return segmentHeader{}, sqlerr.Damaged(path, 0, "the segment header fails its checksum")
	}
	return segmentHeader{start: order.Uint64(b[12:]), size: int64(order.Uint64(b[20:])), salt: order.Uint64(b[28:])}, nil
}

type recordKind byte

// The last two kinds are trailers. A trailer has no payload and takes no position: it lies where
// the next record would, and that record overwrites it.
const (
	dataRecord recordKind = 1
	// vouchTrailer says that every record before it is synced.
	vouchTrailer recordKind = 2
	// continuedTrailer also says that the next segment exists.
	continuedTrailer recordKind = 3
)

type recordHeader struct {
	// synced is the position up to which the log was durable when this record was written.
	synced     Position
	kind       recordKind
	length     uint32
	payloadSum uint32
}

// put encodes the header of the record at a position.
func (h recordHeader) put(b []byte, salt uint64, at Position) {
	order.PutUint64(b, salt)
	order.PutUint64(b[8:], h.synced)
	b[16] = byte(h.kind)
	order.PutUint32(b[17:], h.length)
	order.PutUint32(b[21:], h.payloadSum)
	order.PutUint32(b[25:], headerSum(b, at))
}

// decodeRecordHeader reports whether b starts with a header that was written for this very place.
func decodeRecordHeader(b []byte, salt uint64, at Position) (recordHeader, bool) {
	if len(b) < recordHeaderSize || order.Uint64(b) != salt || order.Uint32(b[25:]) != headerSum(b, at) {
		return recordHeader{}, false
	}
	return recordHeader{
		synced: order.Uint64(b[8:]), kind: recordKind(b[16]),
		length: order.Uint32(b[17:]), payloadSum: order.Uint32(b[21:]),
	}, true
}

// headerSum is seeded with the position, so that a write that landed elsewhere fails it.
func headerSum(header []byte, at Position) uint32 {
	return crc32.Update(uint32(at), castagnoli, header[:recordHeaderSize-checksumSize])
}
