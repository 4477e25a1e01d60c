package parquetscan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"freshet/internal/array"
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// decoder turns consecutive pages of one chunk into a vector.
type decoder struct {
	leaf *leaf
	// as is the type of a row, and element that of a stored value.
	as, element types.Type
	codec       compress.Codec
	dictionary  *dictionary

	// values has a row for each row so far, or for each element of a list.
	values *vector.Vector
	// The levels are kept only for lists.
	repetitions, definitions []uint8
}

// dictionary is some values, and the same with a NULL after them for the pages that need one.
type dictionary struct{ values, withNull *vector.Vector }

func newDictionary(values *vector.Vector) *dictionary {
	withNull := values.Clone()
	view := withNull.Slice(0, withNull.Len)
	withNull.AppendNulls(1)
	return &dictionary{&view, withNull}
}

func (c *Column) newDecoder() *decoder {
	d := &decoder{leaf: c.leaf, as: c.as, element: c.as, codec: parquet.LookupCompressionCodec(c.chunk.meta.Codec)}
	if c.as.IsArray() {
		d.element = c.as.Element()
	}
	return d
}

var (
	errShortPage = errors.New("a page ends early")
	inflated     = sync.Pool{New: func() any { return new([]byte) }}
)

// addPage decodes the page that data starts with, and returns what follows it.
func (d *decoder) addPage(data []byte) (rest []byte, err error) {
	var header format.PageHeader
	in := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	if err := thrift.NewDecoder(in).Decode(&header); err != nil {
		return nil, err
	}
	data = data[in.BytesRead():]
	if header.CompressedPageSize < 0 || int(header.CompressedPageSize) > len(data) {
		return nil, errShortPage
	}
	data, rest = data[:header.CompressedPageSize], data[header.CompressedPageSize:]
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(data) {
		return nil, errors.New("the checksum does not match")
	}
	buffer := inflated.Get().(*[]byte)
	defer inflated.Put(buffer)
	switch header.Type {
	case format.DictionaryPage:
		err = d.addDictionary(header.DictionaryPageHeader.V, data, buffer)
	case format.DataPage:
		err = d.addVersion1(header.DataPageHeader.V, data, buffer)
	case format.DataPageV2:
		err = d.addVersion2(header.DataPageHeaderV2.V, data, buffer)
	}
	return rest, err
}

func (d *decoder) inflate(data []byte, buffer *[]byte) (_ []byte, err error) {
	if len(data) == 0 {
		return nil, nil
	}
	*buffer, err = d.codec.Decode(*buffer, data)
	return *buffer, err
}

func (d *decoder) addDictionary(header format.DictionaryPageHeader, data []byte, buffer *[]byte) error {
	data, err := d.inflate(data, buffer)
	if err != nil {
		return err
	}
	values, err := d.leaf.decode(format.Plain, data, int(header.NumValues), d.element)
	if err == nil {
		d.dictionary = newDictionary(values)
	}
	return err
}

// addVersion1 takes a page that is compressed whole, with a length ahead of each kind of level.
func (d *decoder) addVersion1(header format.DataPageHeader, data []byte, buffer *[]byte) error {
	data, err := d.inflate(data, buffer)
	if err != nil {
		return err
	}
	var levels [2][]byte
	encodings := [2]format.Encoding{header.RepetitionLevelEncoding, header.DefinitionLevelEncoding}
	for i, stored := range [2]bool{d.leaf.repeats > 0, d.leaf.defined > 0} {
		switch {
		case !stored:
			continue
		case encodings[i] != format.RLE:
			return fmt.Errorf("levels in the encoding %s are not supported", encodings[i])
		case len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4:
			return errShortPage
		}
		end := 4 + int(binary.LittleEndian.Uint32(data))
		levels[i], data = data[4:end], data[end:]
	}
	return d.addValues(int(header.NumValues), header.Encoding, levels[0], levels[1], data)
}

// addVersion2 takes a page whose levels come first, and are not compressed.
func (d *decoder) addVersion2(header format.DataPageHeaderV2, data []byte, buffer *[]byte) (err error) {
	middle := int(header.RepetitionLevelsByteLength)
	end := middle + int(header.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > len(data) {
		return errShortPage
	}
	values := data[end:]
	if header.IsCompressed.V || !header.IsCompressed.Valid {
		if values, err = d.inflate(values, buffer); err != nil {
			return err
		}
	}
	return d.addValues(int(header.NumValues), header.Encoding, data[:middle], data[middle:end], values)
}

// appendLevels adds n levels, none of which is above highest.
func appendLevels(levels []uint8, data []byte, n int, highest uint8) ([]uint8, error) {
	decoded, err := (&rle.Encoding{BitWidth: bits.Len8(highest)}).DecodeLevels(nil, data)
	if err != nil || n < 0 || len(decoded) < n {
		return nil, errors.Join(errShortPage, err)
	}
	return append(levels, decoded[:n]...), nil
}

func (d *decoder) addValues(n int, encoding format.Encoding, repetitions, definitions, data []byte) (err error) {
	var levels []uint8
	if d.leaf.defined > 0 {
		if levels, err = appendLevels(nil, definitions, n, d.leaf.defined); err != nil {
			return err
		}
	}
	if d.leaf.repeats > 0 {
		if d.repetitions, err = appendLevels(d.repetitions, repetitions, n, 1); err != nil {
			return err
		}
		d.definitions = append(d.definitions, levels...)
	}
	present := n
	if levels != nil {
		present = bytes.Count(levels, []byte{d.leaf.defined})
	}
	var values *vector.Vector
	if encoding == format.RLEDictionary || encoding == parquet.PlainDictionary.Encoding() {
		values, err = d.decodeCodes(data, present)
	} else {
		values, err = d.leaf.decode(encoding, data, present, d.element)
	}
	if err != nil {
		return err
	}
	if present < n {
		values = d.withNulls(values, levels)
	}
	if d.values == nil {
		d.values = values
		return nil
	}
	if !d.values.IsFlat() {
		d.values = d.values.Clone()
	}
	d.values.AppendRange(values, 0, values.Len)
	return nil
}

func (d *decoder) decodeCodes(data []byte, n int) (*vector.Vector, error) {
	if d.dictionary == nil {
		return nil, errors.New("a page needs a dictionary that is not there")
	}
	// Codes are packed in groups of eight, and the last group is decoded whole.
	codes, err := parquet.RLEDictionary.DecodeInt32(make([]int32, 0, min(max(n, 0), 1<<20)+8), data)
	if err != nil || n < 0 || len(codes) < n {
		return nil, errors.Join(errShortPage, err)
	}
	if n > 0 {
		if lowest, highest := simd.MinMax(codes[:n]); lowest < 0 || int(highest) >= d.dictionary.values.Len {
			return nil, errors.New("a page names a value that its dictionary lacks")
		}
	}
	return &vector.Vector{Type: d.element, Len: n, Dict: d.dictionary.values, Codes: vector.Cast[uint32](codes[:n])}, nil
}

// withNulls spreads the values that are stored among the NULLs, which are not.
func (d *decoder) withNulls(values *vector.Vector, levels []uint8) *vector.Vector {
	entries, stored := d.dictionary, values.Codes
	if values.IsFlat() {
		entries, stored = newDictionary(values), vector.Iota(nil, 0, values.Len)
	}
	codes := make([]uint32, 0, len(levels))
	for _, level := range levels {
		if level == d.leaf.defined {
			codes, stored = append(codes, stored[0]), stored[1:]
		} else if level >= d.leaf.listed {
			codes = append(codes, uint32(entries.values.Len))
		}
	}
	spread := &vector.Vector{Type: d.element, Len: len(codes), Dict: entries.withNull, Codes: codes}
	if values.IsFlat() {
		return spread.Clone()
	}
	return spread
}

// rows returns all that was decoded.
func (d *decoder) rows() *vector.Vector {
	switch {
	case d.values == nil:
		return vector.New(d.as)
	case d.leaf.repeats == 0:
		return d.values
	}
	lists, elements, next := vector.New(d.as), d.values.Flat(new(vector.Vector)), 0
	var packed []byte
	for lo := 0; lo < len(d.definitions); {
		hi, first := lo+1, next
		for hi < len(d.repetitions) && d.repetitions[hi] > 0 {
			hi++
		}
		if d.definitions[lo] >= d.leaf.listed {
			next = min(next+hi-lo, elements.Len)
		}
		if d.definitions[lo] < d.leaf.listed-1 {
			lists.AppendNulls(1)
		} else {
			packed = array.Pack(packed[:0], elements, first, next)
			lists.AppendBytes(packed)
		}
		lo = hi
	}
	return lists
}
