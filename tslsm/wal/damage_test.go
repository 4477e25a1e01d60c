package wal

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs/faultfs"
)

// requireDamage also checks that the refusal changes nothing, so that the files can be examined.
func requireDamage(t *testing.T, fs *faultfs.FS, from Position, message string) {
	t.Helper()
	written := fs.BytesWritten()
	_, _, err := tryOpen(fs, from)
	require.ErrorContains(t, err, message)
	require.Equal(t, sqlerr.Corrupt, sqlerr.CodeOf(err))
	require.Equal(t, written, fs.BytesWritten())
	require.Zero(t, fs.OpenFiles())
}

func damagedAt(path string, offset int64) string {
	return fmt.Sprintf("%s is damaged at offset %d:", path, offset)
}

// threeSegments returns a closed log with two small records in each segment.
func threeSegments(t *testing.T) (fs *faultfs.FS, paths []string, records []record) {
	fs = faultfs.New(1)
	for range 3 {
		l, _ := open(t, fs, 0)
		records = append(records, commit(t, l, 20, 5)...)
		require.NoError(t, l.Close())
	}
	return fs, filesEnding(t, fs, segmentSuffix), records
}

func TestDamageToAnyByteNamesItsRecord(t *testing.T) {
	fs, paths, records := threeSegments(t)
	for i, path := range paths {
		offset := int64(0)
		for _, size := range []int{segmentHeaderSize, recordHeaderSize + len(records[2*i].payload), recordHeaderSize + len(records[2*i+1].payload)} {
			for at := offset; at < offset+int64(size); at++ {
				require.NoError(t, fs.Corrupt(path, at))
				if isVersion := at/4 == int64(len(magic))/4; isVersion {
					requireDamage(t, fs, 0, path+" has format version")
				} else {
					requireDamage(t, fs, 0, damagedAt(path, offset))
				}
				require.NoError(t, fs.Corrupt(path, at))
			}
			offset += int64(size)
		}
		require.NoError(t, fs.Corrupt(path, offset+10))
		requireRecords(t, records, reread(t, fs, 0)) // a trailer holds nothing that could be lost
	}
}

func TestDamageInASegmentThatIsNotNeededIsIgnored(t *testing.T) {
	fs, paths, records := threeSegments(t)
	require.NoError(t, fs.Corrupt(paths[0], 3))
	requireRecords(t, records[2:], reread(t, fs, records[2].start))
}

func TestMissingSegmentsAreDamage(t *testing.T) {
	for i, message := range []string{
		"lacks the segment that holds position 0",
		"0000000000000000.log is damaged at offset 123: the segment that follows it, 0000000000000053.log, is missing",
		"0000000000000053.log is damaged at offset 123: the segment that follows it, 00000000000000a6.log, is missing",
	} {
		fs, paths, _ := threeSegments(t)
		require.NoError(t, fs.Remove(paths[i]))
		requireDamage(t, fs, 0, message)
	}
	requireDamage(t, faultfs.New(1), 83, "lacks the segment that holds position 83")

	fs, paths, records := threeSegments(t)
	requireDamage(t, fs, records[5].end()+1, damagedAt(paths[2], 123))
	require.NoError(t, fs.Rename(paths[2], paths[1]))
	requireDamage(t, fs, 0, damagedAt(paths[1], 0))
}

func TestShortenedSegmentsAreDamage(t *testing.T) {
	for _, size := range []int64{0, segmentHeaderSize - 1, 89, minSegmentSize - 1} {
		fs, paths, _ := threeSegments(t)
		file, err := fs.OpenWrite(paths[2])
		require.NoError(t, err)
		require.NoError(t, file.Truncate(size))
		require.NoError(t, file.Close())
		requireDamage(t, fs, 0, damagedAt(paths[2], size))
	}
}

func TestANewerVersionIsRefused(t *testing.T) {
	fs, paths, _ := threeSegments(t)
	file, err := fs.OpenWrite(paths[0])
	require.NoError(t, err)
	_, err = file.WriteAt([]byte{version + 1}, int64(len(magic)))
	require.NoError(t, err)
	require.NoError(t, file.Close())
	requireDamage(t, fs, 0, "format version 2")
}

func TestOnlyTheGroupThatNothingVouchesForCanBeTorn(t *testing.T) {
	for _, c := range []struct {
		name    string
		idle    time.Duration
		damaged int
		torn    bool
	}{
		{"the last group", 0, 2, true},
		{"the group before it", 0, 1, false},
		{"the last group of an idle log", 2 * idleDelay, 2, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			fs := faultfs.New(1)
			l, _ := open(t, fs, 0)
			records := commit(t, l, 10, 10, 10)
			time.Sleep(c.idle)
			fs = fs.Restart()
			path, offset := filesEnding(t, fs, segmentSuffix)[0], segmentHeaderSize+int64(records[c.damaged].start)
			require.NoError(t, fs.Corrupt(path, offset+recordHeaderSize))
			if c.torn {
				requireRecords(t, records[:c.damaged], reread(t, fs, 0))
			} else {
				requireDamage(t, fs, 0, damagedAt(path, offset))
			}
		})
	}
}

func TestRecoveryVouchesForWhatItReplayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := faultfs.New(1)
		l, _ := open(t, fs, 0)
		last := commit(t, l, 10, 10)[1]
		fs = fs.Restart()
		open(t, fs, 0)
		fs = fs.Restart()
		path, offset := filesEnding(t, fs, segmentSuffix)[0], segmentHeaderSize+int64(last.start)
		require.NoError(t, fs.Corrupt(path, offset))
		requireDamage(t, fs, 0, damagedAt(path, offset))
	})
}

func TestAVoucherIsFoundAcrossReadWindows(t *testing.T) {
	for size := readSize - 2*recordHeaderSize - 2; size < readSize+2; size++ {
		fs := faultfs.New(1)
		l, _ := open(t, fs, 0)
		damaged := commit(t, l, 3*readSize, 1, size)[2]
		require.NoError(t, l.Close())
		path := filesEnding(t, fs, segmentSuffix)[1]
		const offset = segmentHeaderSize + recordHeaderSize + 1
		require.Equal(t, dir+"/"+segmentName(damaged.start-recordHeaderSize-1), path)
		require.NoError(t, fs.Corrupt(path, offset))
		requireDamage(t, fs, damaged.start, damagedAt(path, offset))
	}
}
