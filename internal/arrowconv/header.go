package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The slots of the tables in Arrow's Message.fbs and Schema.fbs that hold or lead to a list.
const (
	messageKind, messageHeader, messageMetadata = 1, 2, 4
	schemaFields, schemaMetadata                = 1, 2
	fieldName, fieldKind, fieldType             = 0, 2, 3
	fieldChildren, fieldMetadata                = 5, 6
	pairKey, pairValue                          = 0, 1
	dictionaryData                              = 1
	batchViewBufferCounts                       = 4
	// Both a timestamp's zone and a union's type ids.
	typeList = 1

	kindTimestamp, kindUnion = 10, 14
)

const maxTypeDepth = 32

// checkHeader makes an IPC message safe to hand to arrow-go, which allocates and recurses by the
// lengths that it finds there: a damaged one would end the process rather than the call. Every
// list is charged against the header's size, which the lists of an honest header cannot exceed by
// much, even where they share their parts.
func checkHeader(header []byte) (kind ipc.MessageType, err error) {
	defer func() {
		if recover() != nil {
			err = malformed("the header of a message is damaged")
		}
	}()
	const sharing = 16
	walk := headerWalk{allowance: sharing * len(header)}
	message := table{flatbuffers.Table{Bytes: header, Pos: flatbuffers.GetUOffsetT(header)}}
	walk.metadata(message, messageMetadata)
	kind = ipc.MessageType(message.byteAt(messageKind))
	switch content := message.child(messageHeader); kind {
	case ipc.MessageSchema:
		walk.metadata(content, schemaMetadata)
		walk.fields(content, schemaFields, 0)
	case ipc.MessageDictionaryBatch:
		walk.batch(content.child(dictionaryData))
	case ipc.MessageRecordBatch:
		walk.batch(content)
	}
	return kind, nil
}

// table panics, as flatbuffers does, on an offset outside the header.
type table struct{ flatbuffers.Table }

func (t table) slot(number int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*number)))
}

func (t table) byteAt(slot int) byte { return t.GetByteSlot(flatbuffers.VOffsetT(4+2*slot), 0) }

func (t table) follow(at flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}

func (t table) child(slot int) table {
	if t.slot(slot) == 0 {
		panic("a required table is missing")
	}
	return t.follow(t.Pos + t.slot(slot))
}

func (t table) element(slot, index int) table {
	return t.follow(t.Vector(t.slot(slot)) + flatbuffers.UOffsetT(4*index))
}

type headerWalk struct{ allowance int }

func (w *headerWalk) charge(bytes int) {
	if w.allowance -= bytes; bytes < 0 || w.allowance < 0 {
		panic("the lists are longer than the header")
	}
}

// list charges for a list or a string, and returns its length.
func (w *headerWalk) list(t table, slot, elementBytes int) int {
	if t.slot(slot) == 0 {
		return 0
	}
	length := t.VectorLen(t.slot(slot))
	w.charge(length * elementBytes)
	return length
}

// tableBytes is about what an element of a list of tables takes in a header.
const tableBytes = 32

func (w *headerWalk) metadata(t table, slot int) {
	for i := range w.list(t, slot, tableBytes) {
		pair := t.element(slot, i)
		w.list(pair, pairKey, 1)
		w.list(pair, pairValue, 1)
	}
}

func (w *headerWalk) fields(t table, slot, depth int) {
	if depth > maxTypeDepth {
		panic("the types nest too deeply")
	}
	for i := range w.list(t, slot, tableBytes) {
		field := t.element(slot, i)
		w.list(field, fieldName, 1)
		w.metadata(field, fieldMetadata)
		if kind := field.byteAt(fieldKind); kind == kindTimestamp || kind == kindUnion {
			w.list(field.child(fieldType), typeList, 1)
		}
		w.fields(field, fieldChildren, depth+1)
	}
}

func (w *headerWalk) batch(t table) {
	for i := range w.list(t, batchViewBufferCounts, 8) {
		w.charge(int(t.GetInt64(t.Vector(t.slot(batchViewBufferCounts)) + flatbuffers.UOffsetT(8*i))))
	}
}
