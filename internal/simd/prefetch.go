package simd

import (
	"runtime"
	"unsafe"
)

// Prefetch starts to bring the listed elements of a table into the cache, so that their misses
// overlap one another and the caller's work. The portable twin has to wait for them.
func Prefetch[T any](table []T, places []uint32) {
	var sum byte
	for _, at := range places[prefetchVector(unsafe.Pointer(unsafe.SliceData(table)), unsafe.Sizeof(table[0]), places):] {
		sum += *(*byte)(unsafe.Pointer(&table[at]))
	}
	runtime.KeepAlive(sum)
}
