package tslsm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/tslsm/sstable"
)

// The names inside a data folder.
const (
	lockName     = "LOCK"
	manifestName = "MANIFEST"
	logDir       = "log"
	tablesDir    = "tables"
)

// fileKind is the suffix and the magic of a file that is not the log's.
type fileKind struct{ suffix, magic string }

var (
	manifestKind  = fileKind{magic: "FRSHMAN\n"}
	seriesKind    = fileKind{".series", "FRSHSER\n"}
	tombstoneKind = fileKind{".dead", "FRSHDEL\n"}
	sstableKind   = fileKind{suffix: ".sst"}
)

func fileName(number uint64, kind fileKind) string {
	return filepath.Join(tablesDir, fmt.Sprintf("%09d%s", number, kind.suffix))
}

// disk is the data folder. Its methods take names within it.
type disk struct {
	fs       vfs.FS
	root     string
	lake     scan.Lake
	lastFile atomic.Uint64
	// descriptors are those of the SSTables.
	descriptors sstable.Descriptors
	blocks      sstable.BlockCache
	// failure is set by the first sync that fails. The system may then have dropped any unsynced
	// write while a retry reports success, so nothing more is trusted to it.
	failure atomic.Pointer[sqlerr.Error]

	mu sync.Mutex
	// unwanted is the files to remove once a manifest that lacks them is durable.
	unwanted []string
	// named has the SSTables that were opened and are not removed.
	named map[string]*file
	// outlines has each that was opened, and says whether a manifest may name it.
	outlines map[*file]bool
}

func newDisk(options Options) *disk {
	return &disk{
		fs: options.FS, root: options.Dir, lake: options.Lake, descriptors: sstable.Descriptors{Limit: maxOpen},
		named: map[string]*file{}, outlines: map[*file]bool{},
	}
}

func (d *disk) path(name string) string { return filepath.Join(d.root, name) }

func (d *disk) err() error {
	if failure := d.failure.Load(); failure != nil {
		return failure
	}
	return nil
}

func (d *disk) synced(err error) error {
	if err != nil {
		d.failure.CompareAndSwap(nil, sqlerr.New(sqlerr.IO, "writes have stopped, because a sync failed: %w", err).
			WithHint("mend the disk and restart the server"))
	}
	return d.err()
}

func (d *disk) syncDir(dir string) error { return d.synced(d.fs.SyncDir(d.path(dir))) }

// create makes a file whose bytes are durable, or none. Its name is not durable yet.
func (d *disk) create(name string, write func(vfs.File) error) (err error) {
	if err := d.err(); err != nil {
		return err
	}
	file, err := d.fs.Create(d.path(name))
	if err != nil {
		return vfs.Failure(err)
	}
	complete := false
	defer func() {
		if err = vfs.Failure(errors.Join(err, file.Close())); err != nil || !complete {
			d.remove(name)
		}
	}()
	if err := write(file); err != nil {
		return err
	}
	complete = true
	return d.synced(file.Sync())
}

// remove deletes files that nothing durable names. One that stays is swept up by the next Open.
func (d *disk) remove(names ...string) {
	for _, name := range names {
		d.mu.Lock()
		f := d.named[name]
		delete(d.named, name)
		d.mu.Unlock()
		if f != nil {
			f.Pin()
		}
		_ = d.fs.Remove(d.path(name))
		d.mu.Lock()
		if d.outlines[f] {
			d.outlines[f] = false
		}
		d.mu.Unlock()
	}
}

func (d *disk) obsolete(names ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unwanted = append(d.unwanted, names...)
}

func (d *disk) takeObsolete() (names []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	names, d.unwanted = d.unwanted, nil
	return names
}

func (d *disk) hasObsolete() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.unwanted) > 0
}

func (d *disk) hasOutlines() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.outlines) > 0
}

// A message file is
//
//	magic:8 version:u32 message crc:u32
//
// with little-endian integers, and a CRC-32C of all that precedes it.
const messageVersion = 1

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func encodeMessage(kind fileKind, message proto.Message) ([]byte, error) {
	data, err := proto.MarshalOptions{}.MarshalAppend(binary.LittleEndian.AppendUint32([]byte(kind.magic), messageVersion), message)
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)), err
}

func (d *disk) writeMessage(name string, kind fileKind, message proto.Message) error {
	data, err := encodeMessage(kind, message)
	if err != nil {
		return err
	}
	return d.create(name, func(file vfs.File) error {
		_, err := file.WriteAt(data, 0)
		return err
	})
}

func (d *disk) readMessage(name string, kind fileKind, message proto.Message) error {
	path := d.path(name)
	data, err := readFile(d.fs, path)
	if err != nil {
		return err
	}
	start, end := len(kind.magic)+4, len(data)-4
	if end < start || string(data[:len(kind.magic)]) != kind.magic {
		return sqlerr.Damaged(path, 0, "it does not start as it should")
	}
	if version := binary.LittleEndian.Uint32(data[len(kind.magic):]); version != messageVersion {
		return sqlerr.OtherFormat(path, int(version), messageVersion)
	}
	if crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return sqlerr.Damaged(path, int64(start), "the checksum does not match")
	}
	return d.damaged(name, proto.Unmarshal(data[start:end], message))
}

// damaged blames a file whose checksum holds for contents that make no sense.
func (d *disk) damaged(name string, cause error) error {
	if cause == nil {
		return nil
	}
	return sqlerr.Damaged(d.path(name), 0, "%v", cause)
}

func readFile(fileSystem vfs.FS, path string) ([]byte, error) {
	file, err := fileSystem.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	_, err = file.ReadAt(data, 0)
	return data, err
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }
