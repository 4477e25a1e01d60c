package arrowconv

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// MessageSource returns the parts of the next IPC message, which need last only until the next
// call, or io.EOF at the end of the stream. The body must be aligned to 8 bytes.
type MessageSource func() (header, body []byte, err error)

// Reader reads the record batches of an Arrow IPC stream within bounded memory. Their contents
// are unchecked until a Decoder has seen them.
type Reader struct {
	stream  *ipc.Reader
	checked checkedMessages
}

// NewReader reads the schema. It returns io.EOF if the stream has no message at all.
func NewReader(source MessageSource) (r *Reader, err error) {
	r = &Reader{checked: checkedMessages{source: source, Allocator: memory.DefaultAllocator}}
	if r.stream, err = ipc.NewReaderFromMessageReader(&r.checked, ipc.WithAllocator(&r.checked)); err != nil {
		return nil, r.explain(err)
	}
	return r, nil
}

// Schema is the schema of every batch.
func (r *Reader) Schema() *arrow.Schema { return r.stream.Schema() }

// Next returns a batch that is valid until the next call, or io.EOF.
func (r *Reader) Next() (arrow.RecordBatch, error) {
	r.checked.allocated = 0
	if r.stream.Next() {
		return r.stream.RecordBatch(), nil
	}
	return nil, r.explain(r.stream.Err())
}

// explain prefers the first cause to arrow-go's account of it.
func (r *Reader) explain(err error) error {
	if cause := r.checked.err; err == nil || cause != nil && (r.stream == nil || !errors.Is(cause, io.EOF)) {
		return cause
	}
	text := strings.ReplaceAll(err.Error(), "arrow/ipc: ", "")
	text = strings.TrimPrefix(text, "unknown error while reading: ")
	if strings.HasPrefix(text, "runtime error") {
		text = "the lengths in a message do not match its bytes"
	}
	return malformed("%s", text)
}

// checkedMessages stands between arrow-go and the source, as its message reader and its allocator.
type checkedMessages struct {
	memory.Allocator
	source    MessageSource
	guard     headerGuard
	allocated int
	// hadDictionary says that what a batch means may depend on the messages before it.
	hadDictionary bool
	err           error
}

func (m *checkedMessages) Message() (*ipc.Message, error) {
	var header, body []byte
	if header, body, m.err = m.source(); m.err != nil {
		return nil, m.err
	}
	var kind ipc.MessageType
	if kind, m.err = m.guard.check(header); m.err != nil {
		return nil, m.err
	}
	if kind == ipc.MessageDictionaryBatch {
		// A dictionary outlives its message.
		kept := m.Allocate(len(body))
		body, m.hadDictionary = kept[:copy(kept, body)], true
	}
	return ipc.NewMessage(memory.NewBufferBytes(slices.Clip(header)), memory.NewBufferBytes(slices.Clip(body))), nil
}

func (m *checkedMessages) Retain()  {}
func (m *checkedMessages) Release() {}

// Allocate can refuse only by a panic, which arrow-go's reader recovers.
func (m *checkedMessages) Allocate(size int) []byte {
	m.allocated += min(max(size, 0), MaxBatchBytes+1)
	if m.err = checkBytes(m.allocated); m.err != nil {
		panic(m.err)
	}
	return m.Allocator.Allocate(size)
}

func (m *checkedMessages) Reallocate(size int, old []byte) []byte {
	grown := m.Allocate(size)
	copy(grown, old)
	return grown
}
