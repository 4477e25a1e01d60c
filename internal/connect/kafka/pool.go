package kafka

import (
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// recordPool is the client's room for the records of a batch, by powers of two. A record is larger
// than a short message and full of pointers, so new ones would keep the collector running.
type recordPool [bits.UintSize]sync.Pool

func (p *recordPool) GetRecords(n int) []kgo.Record {
	class := bits.Len(uint(max(n, 1) - 1))
	if records, ok := p[class].Get().(*[]kgo.Record); ok {
		return *records
	}
	return make([]kgo.Record, 1<<class)
}

func (p *recordPool) PutRecords(records []kgo.Record) {
	p[bits.Len(uint(cap(records)))-1].Put(&records)
}
