package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The slots of the tables in Arrow's Message.fbs and Schema.fbs that hold or lead to a list.
const (
	messageKind, messageHeader, messageMetadata   = 1, 2, 4
	schemaFields, schemaMetadata                  = 1, 2
	fieldName, fieldKind, fieldType               = 0, 2, 3
	fieldDictionary, fieldChildren, fieldMetadata = 4, 5, 6
	pairKey, pairValue                            = 0, 1
	dictionaryID, dictionaryData                  = 0, 1
	batchViewBufferCounts                         = 4
	// Both a timestamp's zone and a union's type ids.
	typeList = 1

	kindTimestamp, kindUnion, kindBinaryView, kindTextView = 10, 14, 23, 24
)

const maxTypeDepth = 32

// headerGuard makes the messages of one stream safe to hand to arrow-go, which allocates and
// recurses by the lengths that it finds in them: a damaged one would end the process rather than
// the call. Every list is charged against its header's size, which the lists of an honest header
// cannot exceed by much, even where they share their parts.
type headerGuard struct {
	allowance int
	// views counts the schema's view columns by the kind of batch that holds their values.
	views map[batchKind]int
}

// batchKind is the zero value for record batches.
type batchKind struct {
	dictionary bool
	id         int64
}

// kindOf takes a DictionaryEncoding or a DictionaryBatch, which both start with the id.
func kindOf(dictionary table) batchKind {
	return batchKind{true, dictionary.int64At(dictionaryID)}
}

// sharing is how many times over the lists of an honest header may use its bytes.
const sharing = 16

// undamaged runs a walk of a header, which panics if it meets damage.
func undamaged(walk func()) (err error) {
	defer func() {
		if recover() != nil {
			err = malformed("the header of a message is damaged")
		}
	}()
	walk()
	return nil
}

func rootOf(header []byte) table {
	return table{flatbuffers.Table{Bytes: header, Pos: flatbuffers.GetUOffsetT(header)}}
}

func (g *headerGuard) check(header []byte) (kind ipc.MessageType, err error) {
	g.allowance = sharing * len(header)
	err = undamaged(func() {
		message := rootOf(header)
		g.metadata(message, messageMetadata)
		kind = ipc.MessageType(message.byteAt(messageKind))
		switch content := message.child(messageHeader); kind {
		case ipc.MessageSchema:
			g.schema(content)
		case ipc.MessageDictionaryBatch:
			g.batch(content.child(dictionaryData), kindOf(content))
		case ipc.MessageRecordBatch:
			g.batch(content, batchKind{})
		}
	})
	return kind, err
}

func (g *headerGuard) schema(t table) {
	g.views = map[batchKind]int{}
	g.metadata(t, schemaMetadata)
	g.fields(t, schemaFields, batchKind{}, 0)
}

// table panics, as flatbuffers does, on an offset outside the header.
type table struct{ flatbuffers.Table }

func vtableOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t table) slot(number int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(vtableOffset(number)))
}

func (t table) byteAt(slot int) byte { return t.GetByteSlot(vtableOffset(slot), 0) }

func (t table) int64At(slot int) int64 { return t.GetInt64Slot(vtableOffset(slot), 0) }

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

func (g *headerGuard) charge(bytes int) {
	if g.allowance -= bytes; bytes < 0 || g.allowance < 0 {
		panic("the lists are longer than the header")
	}
}

// list charges for a list or a string, and returns its length.
func (g *headerGuard) list(t table, slot, elementBytes int) int {
	if t.slot(slot) == 0 {
		return 0
	}
	length := t.VectorLen(t.slot(slot))
	g.charge(length * elementBytes)
	return length
}

// tableBytes is about what an element of a list of tables takes in a header.
const tableBytes = 32

func (g *headerGuard) metadata(t table, slot int) {
	for i := range g.list(t, slot, tableBytes) {
		pair := t.element(slot, i)
		g.list(pair, pairKey, 1)
		g.list(pair, pairValue, 1)
	}
}

func (g *headerGuard) fields(t table, slot int, parent batchKind, depth int) {
	if depth > maxTypeDepth {
		panic("the types nest too deeply")
	}
	for i := range g.list(t, slot, tableBytes) {
		field, holder := t.element(slot, i), parent
		g.list(field, fieldName, 1)
		g.metadata(field, fieldMetadata)
		if field.slot(fieldDictionary) != 0 {
			holder = kindOf(field.child(fieldDictionary))
			g.views[holder] = 0 // Columns may share a dictionary.
		}
		switch field.byteAt(fieldKind) {
		case kindTimestamp, kindUnion:
			g.list(field.child(fieldType), typeList, 1)
		case kindBinaryView, kindTextView:
			g.views[holder]++
		}
		g.fields(field, fieldChildren, holder, depth+1)
	}
}

// batch charges for the number of buffers that each view column claims.
func (g *headerGuard) batch(t table, kind batchKind) {
	counts := g.list(t, batchViewBufferCounts, 8)
	if counts < g.views[kind] {
		panic("a view column has no count of buffers")
	}
	for i := range counts {
		g.charge(int(t.GetInt64(t.Vector(t.slot(batchViewBufferCounts)) + flatbuffers.UOffsetT(8*i))))
	}
}
