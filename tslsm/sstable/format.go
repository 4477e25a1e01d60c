// Package sstable writes and reads the sealed, immutable parts of a tree.
//
//	file    = magic:8 version:u32 stripe* section* footer footerSize:u32 crc:u32
//	stripe  = for each column, its blocks of some consecutive rows
//	block   = encoded values of up to 1,024 rows, and fewer if they are wide, crc:u32
//	section = for each column, for each 1,024 rows: size:uvarint encoded values; then crc:u32
//	footer  = storepb.Footer, which locates the sections; its crc covers footerSize too
//
// Integers are little-endian and each crc is CRC-32C. A stripe keeps a column's blocks together,
// so that a scan of few columns reads few bytes in few calls.
package sstable

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/encoding"
	"freshet/tslsm/part"
)

const (
	magic       = "FRSHSST\n"
	version     = 1
	headerSize  = len(magic) + 4
	crcSize     = 4
	trailerSize = 4 + crcSize
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendChecksum adds the checksum of dst[start:].
func appendChecksum(dst []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
}

var errChecksum = errors.New("the checksum does not match")

// checked returns data without the checksum that ends it.
func checked(data []byte) ([]byte, error) {
	end := len(data) - crcSize
	if end < 0 || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, errChecksum
	}
	return data[:end], nil
}

// section writes columns of equal length.
func (w *Writer) section(cols ...*vector.Vector) *storepb.Section {
	section := &storepb.Section{Offset: w.offset(), Rows: uint32(cols[0].Len)}
	start := len(w.pending)
	var block []byte
	for _, col := range cols {
		section.Types = append(section.Types, catalogpb.TypeOf(col.Type))
		for lo := 0; lo < col.Len; lo += part.BlockRows {
			values := col.Slice(lo, min(lo+part.BlockRows, col.Len))
			block = w.encoder.Append(block[:0], &values)
			w.pending = append(binary.AppendUvarint(w.pending, uint64(len(block))), block...)
		}
	}
	w.pending = appendChecksum(w.pending, start)
	section.Size = w.offset() - section.Offset
	return section
}

func typesOf(section *storepb.Section) []types.Type {
	columnTypes := make([]types.Type, len(section.GetTypes()))
	for i, t := range section.GetTypes() {
		columnTypes[i] = t.Value()
	}
	return columnTypes
}

func decodeSection(section *storepb.Section, data []byte) ([]*vector.Vector, error) {
	data, err := checked(data)
	if err != nil {
		return nil, err
	}
	var decoder encoding.Decoder
	cols, rows := make([]*vector.Vector, len(section.Types)), int(section.Rows)
	for i, t := range typesOf(section) {
		cols[i] = vector.New(t)
		cols[i].Reserve(rows)
		for cols[i].Len < rows {
			size, n := binary.Uvarint(data)
			if n <= 0 || size > uint64(len(data)-n) {
				return nil, errors.New("a section is cut short")
			}
			if err := decoder.Decode(cols[i], data[n:][:size], min(part.BlockRows, rows-cols[i].Len)); err != nil {
				return nil, err
			}
			data = data[n:][size:]
		}
	}
	return cols, nil
}

func int32s[T int32 | uint32](values []T) *vector.Vector { return vector.Of(types.Int32, values...) }
func int64s[T int64 | uint64](values []T) *vector.Vector { return vector.Of(types.Int64, values...) }
