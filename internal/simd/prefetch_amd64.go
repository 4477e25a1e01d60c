//go:build goexperiment.simd

package simd

import "unsafe"

func prefetchVector(table unsafe.Pointer, size uintptr, places []uint32) int {
	if active == portable || len(places) == 0 {
		return 0
	}
	prefetchEach(table, size, places)
	return len(places)
}

// prefetchEach takes one or more places. It is assembly because archsimd has no such instruction.
//
//go:noescape
func prefetchEach(table unsafe.Pointer, size uintptr, places []uint32)
