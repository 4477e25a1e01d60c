package arrowconv

import (
	"encoding/binary"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// More slots, from Message.fbs and File.fbs.
const (
	messageBodyLength                                               = 3
	footerSchema, footerDictionaries, footerBatches, footerMetadata = 1, 2, 3, 4
	// A block starts with the offset of its message.
	blockBytes = 24
)

// CheckStream makes a stored IPC stream safe to hand to arrow-go, as a Reader does one that is
// sent. A stream that is cut short passes, since arrow-go reports that by itself.
func CheckStream(data *io.SectionReader) error {
	var guard headerGuard
	for at := int64(0); ; {
		header, end := headerAt(data, at)
		if header == nil {
			return nil
		}
		if _, err := guard.check(header); err != nil {
			return err
		}
		var body int64
		if err := undamaged(func() { body = rootOf(header).int64At(messageBodyLength) }); err != nil || body < 0 || body > data.Size() {
			return err
		}
		at = end + body
	}
}

// CheckFile is CheckStream for the file format, whose footer has the schema and says where the messages are.
func CheckFile(data *io.SectionReader) error {
	const trailerBytes = 4 + int64(len("ARROW1"))
	end := data.Size() - trailerBytes
	length := int32At(data, end)
	footer := bytesAt(data, end-length, length)
	if footer == nil {
		return nil
	}
	guard := headerGuard{allowance: sharing * len(footer)}
	var offsets []int64
	err := undamaged(func() {
		root := rootOf(footer)
		guard.metadata(root, footerMetadata)
		guard.schema(root.child(footerSchema))
		for _, slot := range []int{footerDictionaries, footerBatches} {
			for i := range guard.list(root, slot, blockBytes) {
				offsets = append(offsets, root.GetInt64(root.Vector(root.slot(slot))+flatbuffers.UOffsetT(blockBytes*i)))
			}
		}
	})
	for i := 0; i < len(offsets) && err == nil; i++ {
		header, _ := headerAt(data, offsets[i])
		_, err = guard.check(header)
	}
	return err
}

// headerAt returns the header of a message and where it ends, or nil if there is none.
func headerAt(data *io.SectionReader, at int64) (header []byte, end int64) {
	const continuation = -1
	length := int32At(data, at)
	if length == continuation {
		at += 4
		length = int32At(data, at)
	}
	return bytesAt(data, at+4, length), at + 4 + length
}

// int32At gives 0 outside the data.
func int32At(data *io.SectionReader, at int64) int64 {
	if read := bytesAt(data, at, 4); read != nil {
		return int64(int32(binary.LittleEndian.Uint32(read)))
	}
	return 0
}

func bytesAt(data *io.SectionReader, at, length int64) []byte {
	if length <= 0 || at < 0 || at > data.Size()-length {
		return nil
	}
	read := make([]byte, length)
	if _, err := io.ReadFull(io.NewSectionReader(data, at, length), read); err != nil {
		return nil
	}
	return read
}

// FileAllocator panics when asked for a buffer that a file of some size could hardly unpack to.
// A damaged length would otherwise end the process.
func FileAllocator(fileBytes int64) memory.Allocator {
	const mostPacking = 16
	return cappedAllocator{memory.DefaultAllocator, max(4*MaxBatchBytes, mostPacking*fileBytes)}
}

type cappedAllocator struct {
	memory.Allocator
	most int64
}

func (a cappedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a cappedAllocator) Reallocate(size int, old []byte) []byte {
	if int64(size) > a.most {
		panic(malformed("a buffer claims %d bytes, and this file's may have %d", size, a.most))
	}
	if old == nil {
		return a.Allocator.Allocate(size)
	}
	return a.Allocator.Reallocate(size, old)
}
