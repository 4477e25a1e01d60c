package flightsql

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// The fields of FlightData that hold an IPC message.
const (
	headerField protowire.Number = 2
	bodyField   protowire.Number = 1000
)

// codec is protobuf, except that the body of a FlightData is copied at most once, between gRPC's
// frames and a pooled buffer.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(protocodec.Name)} }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	switch message := message.(type) {
	case *outgoing:
		return message.marshal()
	case *framer:
		return message.marshal(), nil
	}
	return c.CodecV2.Marshal(message)
}

func (c codec) Unmarshal(frames mem.BufferSlice, message any) error {
	if data, ok := message.(*incoming); ok {
		data.err = data.unmarshal(frames)
		return nil
	}
	return c.CodecV2.Unmarshal(frames, message)
}

// incoming receives one FlightData after another. Each DataBody is valid until the next.
type incoming struct {
	flight.FlightData
	// err is kept from gRPC, which would end the call as an internal error.
	err         error
	body        *[]byte
	otherFields []byte
}

func (in *incoming) unmarshal(frames mem.BufferSlice) error {
	in.release()
	wire := frames.Reader()
	defer wire.Close()
	in.otherFields = in.otherFields[:0]
	for wire.Remaining() > 0 {
		if err := in.readField(wire); err != nil {
			return err
		}
	}
	if err := proto.Unmarshal(in.otherFields, &in.FlightData); err != nil {
		return err
	}
	if in.body != nil {
		in.DataBody = *in.body
	}
	return nil
}

func (in *incoming) readField(wire *mem.Reader) error {
	tag, err := binary.ReadUvarint(wire)
	if err != nil {
		return err
	}
	field, wireType := protowire.DecodeTag(tag)
	if wireType != protowire.BytesType {
		// FlightData has no such field today. Protobuf knows how to skip one.
		rest, err := io.ReadAll(wire)
		in.otherFields = append(protowire.AppendVarint(in.otherFields, tag), rest...)
		return err
	}
	length, err := binary.ReadUvarint(wire)
	if err != nil || length > uint64(wire.Remaining()) {
		return io.ErrUnexpectedEOF
	}
	var value []byte
	if field == bodyField {
		in.release()
		in.body = buffers.Get(int(length))
		value = *in.body
	} else {
		fields := protowire.AppendVarint(protowire.AppendVarint(in.otherFields, tag), length)
		in.otherFields = slices.Grow(fields, int(length))[:len(fields)+int(length)]
		value = in.otherFields[len(fields):]
	}
	_, err = io.ReadFull(wire, value)
	return err
}

func (in *incoming) release() {
	if in.body != nil {
		buffers.Put(in.body)
		in.body, in.DataBody = nil, nil
	}
}
