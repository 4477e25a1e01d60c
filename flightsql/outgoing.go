package flightsql

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// lentBytes is the size from which a body is worth lending to gRPC in place of a copy.
	lentBytes = 64 << 10
	// tailBytes is above the 1 KiB up to which gRPC does not say when it is done with a buffer.
	tailBytes = 2 << 10
)

// outgoing is sent as a FlightData.
type outgoing struct {
	ipc.Payload
	// lend, unless nil, keeps a record batch's buffers unchanged until the function that it returns is called.
	lend func() (giveBack func())
}

// pieces collects a body's buffers without copying them.
type pieces struct{ mem.BufferSlice }

func (p *pieces) Write(piece []byte) (int, error) {
	p.BufferSlice = append(p.BufferSlice, mem.SliceBuffer(piece))
	return len(piece), nil
}

// marshal must borrow or copy, since gRPC reads a message after Send has returned.
func (o *outgoing) marshal() (mem.BufferSlice, error) {
	header := o.Meta()
	defer header.Release()
	var body pieces
	if err := o.SerializeBody(&body); err != nil {
		return nil, err
	}
	size, copied := body.Len(), body.Len()
	if o.lend != nil && size >= lentBytes && ipc.NewMessage(header, memory.NewBufferBytes(nil)).Type() == ipc.MessageRecordBatch {
		copied = 0
	}
	message, room := newFlightData(header.Bytes(), size, copied)
	if copied == size {
		body.CopyTo(room)
		return message, nil
	}
	// gRPC frees buffers in the order in which it writes them, so the last byte stands for all.
	last := len(body.BufferSlice) - 1
	end := body.BufferSlice[last].ReadOnlyData()
	body.BufferSlice[last] = mem.SliceBuffer(end[:len(end)-1])
	tail := append(make([]byte, 0, tailBytes), end[len(end)-1])
	return append(append(message, body.BufferSlice...), mem.NewBuffer(&tail, whenFreed(o.lend()))), nil
}

// newFlightData encodes a message up to its body, and leaves room for the first bytes of that.
func newFlightData(header []byte, bodyBytes, roomBytes int) (message mem.BufferSlice, room []byte) {
	const tagsAndLengths = 4 * binary.MaxVarintLen32
	buffer := buffers.Get(max(tagsAndLengths+len(header)+roomBytes, tailBytes))
	wire := protowire.AppendTag((*buffer)[:0], headerField, protowire.BytesType)
	wire = protowire.AppendBytes(wire, header)
	wire = protowire.AppendTag(wire, bodyField, protowire.BytesType)
	wire = protowire.AppendVarint(wire, uint64(bodyBytes))
	*buffer = wire[:len(wire)+roomBytes]
	return mem.BufferSlice{mem.NewBuffer(buffer, buffers)}, (*buffer)[len(wire):]
}

// whenFreed is a pool that only learns when its one buffer is done with.
type whenFreed func()

func (whenFreed) Get(length int) *[]byte { return new(make([]byte, length)) }
func (f whenFreed) Put(*[]byte)          { f() }
