package wal

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
)

// FuzzSegment writes some records, and then other bytes over any part of their segment. What is
// replayed must be the first of them, unchanged, and all of them unless the log's end was hit.
func FuzzSegment(f *testing.F) {
	f.Add([]byte("one,two,three"), uint16(0), []byte{}, uint16(0))
	f.Add([]byte("one,two,three"), uint16(segmentHeaderSize+17), []byte{0xff, 0xff, 0xff, 0x7f}, uint16(0))
	f.Add([]byte(",,"), uint16(20), []byte{1, 0, 0, 0, 0, 0, 0, 0x80}, uint16(0))
	f.Add([]byte("one,two"), uint16(segmentHeaderSize+32), make([]byte, 61), uint16(0))
	f.Add([]byte("one,two"), uint16(0), []byte{}, uint16(30))
	f.Fuzz(func(t *testing.T, joined []byte, at uint16, noise []byte, cut uint16) {
		var written []record
		var length Position
		for payload := range bytes.SplitSeq(joined, []byte(",")) {
			written, length = append(written, record{length, string(payload)}), length+Span(payload)
		}
		fs, hitsEnd := faultfs.New(1), false
		var spoil vfs.Sink = func(name string, _ int64, fill func(io.Writer) error) error {
			var segment bytes.Buffer
			require.NoError(t, fill(&segment))
			start := int(at) % segment.Len()
			hitsEnd = start+copy(segment.Bytes()[start:], noise) > segment.Len()-recordHeaderSize
			return vfs.Into(fs, "/").AddBytes(name, segment.Bytes()[:max(0, segment.Len()-int(cut))])
		}
		require.NoError(t, WriteSegment(spoil, dir, 0, length, func(add func([]byte) error) error {
			for _, r := range written {
				require.NoError(t, add([]byte(r.payload)))
			}
			return nil
		}))

		verdict := Verify(fs, dir, 0)
		l, replayed, err := tryOpen(fs, 0)
		require.Equal(t, verdict, err)
		requireRecords(t, written[:len(replayed)], replayed)
		if err != nil {
			require.Equal(t, sqlerr.Corrupt, sqlerr.CodeOf(err), err)
			return
		}
		require.NoError(t, l.Close())
		require.True(t, hitsEnd || len(replayed) == len(written))
	})
}
