package vector

import (
	"math/bits"
	"sync"
)

// Steady work turns over large buffers every second or so. Fresh memory has to be faulted in,
// cleared and later collected, which costs more than filling it, so buffers go round.
// spares[i] has some of at least 1<<i bytes.
var spares [bits.UintSize]sync.Pool

// minSpareBytes is the size below which the allocator is as good.
const minSpareBytes = 32 << 10

// ReserveBytes makes room in an empty vector for some rows, whose stored values take so many
// bytes. It takes a recycled buffer if there is one.
func (v *Vector) ReserveBytes(rows, bytes int) {
	if bytes >= minSpareBytes {
		if spare, ok := spares[bits.Len(uint(bytes-1))].Get().(*[]byte); ok {
			v.Data = (*spare)[:0]
		} else if v.Type.Width() == 0 {
			// Text differs in size from one time to the next, so it is given its whole class.
			bytes = 1 << bits.Len(uint(bytes-1))
		}
	}
	v.reserveData(bytes)
	v.Reserve(rows)
}

// Recycle empties a flat vector that nobody will read again, not even through a Slice.
func (v *Vector) Recycle() {
	if data := v.Data; cap(data) >= minSpareBytes {
		spares[bits.Len(uint(cap(data)))-1].Put(&data)
	}
	*v = Vector{Type: v.Type}
}
