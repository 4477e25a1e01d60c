package flightsql

import (
	"bytes"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

func framesOf(wire []byte, size int) (frames mem.BufferSlice) {
	for frame := range slices.Chunk(wire, size) {
		frames = append(frames, mem.SliceBuffer(frame))
	}
	return frames
}

func TestCodecAgreesWithProtobuf(t *testing.T) {
	whole, err := proto.Marshal(&flight.FlightData{
		FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{"t"}},
		DataHeader:       []byte("header"),
		AppMetadata:      []byte("metadata"),
		DataBody:         bytes.Repeat([]byte("body"), 50),
	})
	require.NoError(t, err)
	unknownField := protowire.AppendVarint(protowire.AppendTag(nil, 7, protowire.VarintType), 1)

	var got incoming
	for _, wire := range [][]byte{whole, slices.Concat(unknownField, whole), slices.Concat(whole, unknownField, whole)} {
		for length := range len(wire) + 1 {
			var want flight.FlightData
			wantErr := proto.Unmarshal(wire[:length], &want)
			require.NoError(t, newCodec().Unmarshal(framesOf(wire[:length], 1+length%7), &got))
			require.Equal(t, wantErr != nil, got.err != nil, "cut at %d", length)
			require.True(t, wantErr != nil || proto.Equal(&want, &got.FlightData), "cut at %d", length)
		}
	}
}
