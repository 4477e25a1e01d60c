//go:build !linux

package vfs

// Allocate writes zeros, the one way to secure space that every system has.
func (f osFile) Allocate(size int64) error {
	at, err := f.Size()
	zeros := make([]byte, 1<<20)
	for ; at < size && err == nil; at += int64(len(zeros)) {
		_, err = f.WriteAt(zeros[:min(size-at, int64(len(zeros)))], at)
	}
	return err
}
