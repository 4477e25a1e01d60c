package flightsql

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
)

// For a few rows, arrow-go's writer allocates so much that it costs more than all the rest of a
// subscriber's step. Batches of up to framedRows are therefore framed here.
const framedRows = 64

// framingSmall returns the sender of a subscription's batches. Its first has no rows and brings
// the schema, and none has a dictionary.
func framingSmall(stream grpc.ServerStream, write func(arrow.RecordBatch) error) func(arrow.RecordBatch) error {
	return func(batch arrow.RecordBatch) error {
		if batch.NumRows() == 0 || batch.NumRows() > framedRows {
			return write(batch)
		}
		f := framers.Get().(*framer)
		defer framers.Put(f)
		f.frame(batch)
		return stream.SendMsg(f)
	}
}

var framers = sync.Pool{New: func() any { return &framer{header: flatbuffers.NewBuilder(1 << 10)} }}

// framer is sent as the FlightData of a record batch whose arrays are not slices.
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

func (f *framer) frame(batch arrow.RecordBatch) {
	f.nodes, f.spans, f.buffers, f.size = f.nodes[:0], f.spans[:0], f.buffers[:0], 0
	for _, column := range batch.Columns() {
		f.add(column.Data())
	}
	b := f.header
	b.Reset()
	nodes, spans := f.list(f.nodes), f.list(f.spans)
	b.StartObject(batchSlots)
	b.PrependInt64Slot(batchLength, batch.NumRows(), 0)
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

func (f *framer) add(array arrow.ArrayData) {
	f.nodes = append(f.nodes, [2]int64{int64(array.Len()), int64(array.NullN())})
	if array.DataType().ID() == arrow.NULL {
		return
	}
	for _, buffer := range array.Buffers() {
		var bytes []byte
		if buffer != nil {
			bytes = buffer.Bytes()
		}
		f.spans, f.buffers = append(f.spans, [2]int64{int64(f.size), int64(len(bytes))}), append(f.buffers, bytes)
		f.size += (len(bytes) + ipcAlignment - 1) &^ (ipcAlignment - 1)
	}
	for _, child := range array.Children() {
		f.add(child)
	}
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
