package flightsql

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"freshet/internal/arrowconv"
)

// sendFramed sends a record batch without arrow-go's writer, whose garbage would keep the collector
// running while a crowd of subscribers each get a few rows.
func sendFramed(stream grpc.ServerStream, rows int, columns []arrowconv.Layout) error {
	f := framers.Get().(*framer)
	defer framers.Put(f)
	f.frame(int64(rows), columns)
	return stream.SendMsg(f)
}

var framers = sync.Pool{New: func() any { return &framer{header: flatbuffers.NewBuilder(1 << 10)} }}

// framer is sent as the FlightData of a record batch.
type framer struct {
	header *flatbuffers.Builder
	// nodes has each array's length and number of NULLs, and spans each buffer's offset and length.
	nodes, spans [][2]int64
	buffers      [][]byte
	size         int
}

// The slots of Message and RecordBatch in Arrow's Message.fbs.
const (
	messageVersion, messageKind, messageHeader, messageBodyLength, messageSlots = 0, 1, 2, 3, 4
	batchLength, batchNodes, batchBuffers, batchSlots                           = 0, 1, 2, 3
)

// ipcAlignment is what each buffer of a body is padded to.
const ipcAlignment = 8

func (f *framer) frame(rows int64, columns []arrowconv.Layout) {
	f.nodes, f.spans, f.buffers, f.size = f.nodes[:0], f.spans[:0], f.buffers[:0], 0
	for _, column := range columns {
		f.nodes = append(f.nodes, [2]int64{rows, int64(column.Nulls)})
		if f.add(column.Validity); column.Offsets != nil {
			f.add(column.Offsets)
		}
		f.add(column.Values)
	}
	b := f.header
	b.Reset()
	nodes, spans := f.list(f.nodes), f.list(f.spans)
	b.StartObject(batchSlots)
	b.PrependInt64Slot(batchLength, rows, 0)
	b.PrependUOffsetTSlot(batchNodes, nodes, 0)
	b.PrependUOffsetTSlot(batchBuffers, spans, 0)
	content := b.EndObject()
	b.StartObject(messageSlots)
	b.PrependInt64Slot(messageBodyLength, int64(f.size), 0)
	b.PrependUOffsetTSlot(messageHeader, content, 0)
	b.PrependInt16Slot(messageVersion, int16(ipc.MetadataV5), 0)
	b.PrependByteSlot(messageKind, byte(ipc.MessageRecordBatch), 0)
	b.Finish(b.EndObject())
}

func (f *framer) add(buffer []byte) {
	f.spans, f.buffers = append(f.spans, [2]int64{int64(f.size), int64(len(buffer))}), append(f.buffers, buffer)
	f.size += (len(buffer) + ipcAlignment - 1) &^ (ipcAlignment - 1)
}

// list writes a vector of structs that have two longs. A flatbuffer is built from its end.
func (f *framer) list(pairs [][2]int64) flatbuffers.UOffsetT {
	f.header.StartVector(2*flatbuffers.SizeInt64, len(pairs), flatbuffers.SizeInt64)
	for i := range pairs {
		pair := pairs[len(pairs)-1-i]
		f.header.PlaceInt64(pair[1])
		f.header.PlaceInt64(pair[0])
	}
	return f.header.EndVector(len(pairs))
}

func (f *framer) marshal() mem.BufferSlice {
	message, body := newFlightData(f.header.FinishedBytes(), f.size, f.size)
	clear(body)
	for i, span := range f.spans {
		copy(body[span[0]:], f.buffers[i])
	}
	clear(f.buffers)
	return message
}
