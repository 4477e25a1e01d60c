package flightsql

import (
	"math/bits"
	"sync"
)

// bufferPool recycles buffers whose capacity is a power of two, which also aligns them for Arrow.
// Unlike gRPC's own pool it does not zero them: every user overwrites all that it asks for.
type bufferPool [bits.UintSize]sync.Pool

var buffers = new(bufferPool)

const minBufferBytes = 64

func (p *bufferPool) Get(length int) *[]byte {
	class := bits.Len(uint(max(length, minBufferBytes) - 1))
	if buffer, ok := p[class].Get().(*[]byte); ok {
		*buffer = (*buffer)[:length]
		return buffer
	}
	buffer := make([]byte, length, 1<<class)
	return &buffer
}

func (p *bufferPool) Put(buffer *[]byte) {
	p[bits.Len(uint(cap(*buffer)))-1].Put(buffer)
}
