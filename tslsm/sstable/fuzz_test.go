package sstable

import (
	"encoding/binary"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/part"
)

// The fuzzers give their bytes a checksum that holds, since any other is refused unread.

const (
	sampleName = "/sample.sst"
	sampleRows = 40
)

// sample returns a small SSTable's shape, its bytes up to the footer, and that.
func sample(t testing.TB) (*part.Shape, []byte, *storepb.Footer) {
	def := &catalogpb.Table{TimeColumn: 1}
	for i, kind := range []types.Type{types.Timestamp, types.Float64, types.Text, types.Text, types.Int32} {
		def.Columns = append(def.Columns, &catalogpb.Column{Id: uint32(i + 1), Name: "c" + strconv.Itoa(i), Type: catalogpb.TypeOf(kind)})
	}
	shape := part.NewShape(def, nil, func(uint32) bool { return true })
	rows := part.NewRows(shape)
	for i := range sampleRows {
		vector.Append(rows.Cols[part.TimeAt], int64(i*i))
		vector.Append(rows.Cols[3], float64(i)/4)
		rows.Cols[4].AppendBytes([]byte("label " + strconv.Itoa(i%3)))
		rows.Cols[5].AppendBytes([]byte("a value that is longer than most others: " + strconv.Itoa(i)))
		rows.Cols[6].AppendNulls(1)
	}
	rows.Number(1)
	fs := faultfs.New(1)
	out, err := fs.Create(sampleName)
	require.NoError(t, err)
	w := NewWriter(out, shape, Options{BlockBytes: part.BlockBytes})
	require.NoError(t, w.Add(&scan.Batch{Batch: vector.Batch{Len: sampleRows, Cols: rows.Cols}, Runs: []scan.Run{{Series: 0, End: 30}, {Series: 70, End: sampleRows}}}))
	require.NoError(t, w.Finish())
	f, err := Open(fs, sampleName, 0, nil)
	require.NoError(t, err)
	body := make([]byte, f.footerStart)
	require.NoError(t, f.read(body, 0))
	return shape, body, f.footer
}

// survey returns nil for a file that is refused at once. Whatever is wrong must be called damage.
func survey(t *testing.T, contents []byte) (*File, Survey) {
	fs := faultfs.New(1)
	require.NoError(t, vfs.Into(fs, "/").AddBytes(sampleName, contents))
	f, err := Open(fs, sampleName, 0, nil)
	if err != nil {
		require.Equal(t, sqlerr.Corrupt, sqlerr.CodeOf(err), err)
		return nil, Survey{}
	}
	found, err := f.Survey(t.Context(), false)
	require.NoError(t, err)
	return f, found
}

// FuzzBlock puts any bytes in the place of one column's block.
func FuzzBlock(f *testing.F) {
	shape, body, footer := sample(f)
	for i, column := range footer.Columns {
		place, err := decodeSection(column.Blocks, body[column.Blocks.Offset:][:column.Blocks.Size])
		require.NoError(f, err)
		f.Add(uint8(i), body[vector.Values[int64](place[0])[0]:][:vector.Values[int64](place[1])[0]-crcSize])
	}
	f.Fuzz(func(t *testing.T, at uint8, block []byte) {
		w, footer := &Writer{pending: appendChecksum(slices.Concat(body, block), len(body))}, proto.CloneOf(footer)
		column := footer.Columns[int(at)%len(footer.Columns)]
		column.Blocks = w.section(int64s([]int64{int64(len(body))}), int64s([]int64{int64(len(block) + crcSize)}))
		contents, err := appendFooter(w.pending, footer)
		require.NoError(t, err)
		file, found := survey(t, contents)
		if found.Damage != nil {
			require.Equal(t, []bool{true}, found.Lost)
			return
		}
		reader := file.Open(t.Context(), shape.Columns[shape.Position(column.Id)])
		defer reader.Close()
		values, err := reader.Window(0)
		require.NoError(t, err)
		require.Equal(t, sampleRows, values.Clone().Len)
	})
}

// FuzzSection decodes any bytes as one of the sample's sections.
func FuzzSection(f *testing.F) {
	_, body, footer := sample(f)
	sections := allSections(footer)
	for i, section := range sections {
		f.Add(uint8(i), body[section.Offset:][:section.Size-crcSize])
	}
	f.Fuzz(func(t *testing.T, at uint8, data []byte) {
		section := sections[int(at)%len(sections)]
		cols, _ := decodeSection(section, appendChecksum(slices.Clone(data), 0))
		for _, col := range cols {
			require.Equal(t, int(section.Rows), col.Clone().Len)
		}
	})
}

// FuzzFooter gives the sample any footer.
func FuzzFooter(f *testing.F) {
	_, body, footer := sample(f)
	for _, spoil := range []func(*storepb.Footer){
		func(*storepb.Footer) {},
		func(f *storepb.Footer) { f.Rows = 1 << 31 },
		func(f *storepb.Footer) { f.BlockStarts = []uint32{0, 50, sampleRows} },
		func(f *storepb.Footer) { f.Directory = nil },
		func(f *storepb.Footer) { f.Firsts.Size = 1 << 62 },
		func(f *storepb.Footer) { f.Columns[0].Blocks = f.Columns[0].Zones },
		func(f *storepb.Footer) { f.Columns[1].Zones.Types[0] = &catalogpb.Type{Kind: 200} },
	} {
		spoilt := proto.CloneOf(footer)
		spoil(spoilt)
		encoded, err := proto.Marshal(spoilt)
		require.NoError(f, err)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, footer []byte) {
		file, found := survey(t, appendChecksum(binary.LittleEndian.AppendUint32(slices.Concat(body, footer), uint32(len(footer))), len(body)))
		if file != nil && found.Damage == nil {
			_, err := file.Index()
			require.NoError(t, err)
		}
	})
}
