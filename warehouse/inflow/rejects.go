package inflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// A source keeps its newest rejects, up to these limits. Of each it keeps the first bytes.
const (
	keptRejects     = 10_000
	keptRejectBytes = 16 << 20
	messageBytes    = 1 << 20
	textCharacters  = 1000
)

// RejectFields are the columns of a source's rejects. No two have the same time.
var RejectFields = []types.Field{
	{Name: "rejected_at", Type: types.TimestampTZ}, {Name: "place", Type: types.Text}, {Name: "message", Type: types.Bytes},
	{Name: "size", Type: types.Int64}, {Name: "reason", Type: types.Text},
}

// RejectShelf defines the table that holds the rejects of a source. Its name is in the schema "",
// which no statement can name.
func RejectShelf(link *catalogpb.Link) *catalogpb.Table {
	columns := catalogpb.ColumnsOf(RejectFields)
	return &catalogpb.Table{
		Name: "rejects of " + link.Id, ShelfOf: link.Table, Columns: columns, TimeColumn: columns[0].Id, LastId: uint32(len(columns)),
		ChangeRetentionMicros: new(int64),
	}
}

// Reject is a message that could not be stored.
type Reject struct {
	At            time.Time
	Place, Reason string
	// Message is the first bytes of Size.
	Message []byte
	Size    int64
}

func newReject(place string, message []byte, reason error) Reject {
	clip := func(text string) string {
		return strings.ToValidUTF8(fmt.Sprintf("%.*s", textCharacters, text), "\uFFFD")
	}
	return Reject{Place: clip(place), Reason: clip(reason.Error()), Message: slices.Clone(message[:min(len(message), messageBytes)]), Size: int64(len(message))}
}

func (r Reject) bytes() int64 { return int64(len(r.Place) + len(r.Reason) + len(r.Message)) }

// RejectsOf returns a source's rejects, oldest first.
func RejectsOf(ctx context.Context, snapshot *tslsm.Snapshot, shelf uint64) (rejects []Reject, err error) {
	var request scan.Request
	for _, column := range snapshot.Catalog().Table(shelf).Columns {
		request.Columns = append(request.Columns, column.Id)
	}
	stored, err := snapshot.Source(shelf).Scan(ctx, request)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	err = scan.Each(stored, func(batch *scan.Batch) error {
		at, places, messages, sizes, reasons := batch.Cols[0].Clone(), batch.Cols[1].Clone(), batch.Cols[2].Clone(), batch.Cols[3].Clone(), batch.Cols[4].Clone()
		for row := range batch.Len {
			rejects = append(rejects, Reject{
				At: time.UnixMicro(vector.Values[int64](at)[row]), Place: string(places.Bytes(row)), Reason: string(reasons.Bytes(row)),
				Message: messages.Bytes(row), Size: vector.Values[int64](sizes)[row],
			})
		}
		return nil
	})
	slices.SortFunc(rejects, func(a, b Reject) int { return a.At.Compare(b.At) })
	return rejects, err
}

// newest is a queue that drops its oldest items to stay within the limits.
type newest[T interface{ bytes() int64 }] struct {
	items []T
	total int64
}

// add reports whether anything was dropped.
func (q *newest[T]) add(item T) (dropped bool) {
	q.items, q.total = append(q.items, item), q.total+item.bytes()
	for ; len(q.items) > keptRejects || q.total > keptRejectBytes; dropped = true {
		q.total -= q.items[0].bytes()
		clear(q.items[:1])
		q.items = q.items[1:]
	}
	return dropped
}

// rejectLog knows the time and size of each stored reject, and so which must go to make room.
type rejectLog struct {
	def    *catalogpb.Table
	stored newest[storedReject]
}

type storedReject struct{ micros, size int64 }

func (r storedReject) bytes() int64 { return r.size }

func openRejectLog(ctx context.Context, snapshot *tslsm.Snapshot, shelf uint64) (*rejectLog, error) {
	log := &rejectLog{def: snapshot.Catalog().Table(shelf)}
	rejects, err := RejectsOf(ctx, snapshot, shelf)
	for _, reject := range rejects {
		log.stored.add(storedReject{reject.At.UnixMicro(), reject.bytes()})
	}
	return log, err
}

// stage adds rejects that are within the limits themselves. It returns the log as the commit will leave it.
func (l *rejectLog) stage(ctx context.Context, tx *tslsm.Tx, rejects []Reject) (*rejectLog, error) {
	if len(rejects) == 0 {
		return l, nil
	}
	after, micros := *l, time.Now().UnixMicro()
	after.stored.items = slices.Clone(l.stored.items)
	if n := len(l.stored.items); n > 0 {
		micros = max(micros, l.stored.items[n-1].micros+1)
	}
	rows, overflows := vector.NewBatchOf(RejectFields), false
	rows.Len = len(rejects)
	for i, reject := range rejects {
		vector.Append(rows.Cols[0], micros+int64(i))
		rows.Cols[1].AppendBytes([]byte(reject.Place))
		rows.Cols[2].AppendBytes(reject.Message)
		vector.Append(rows.Cols[3], reject.Size)
		rows.Cols[4].AppendBytes([]byte(reject.Reason))
		overflows = cmp.Or(after.stored.add(storedReject{micros + int64(i), reject.bytes()}), overflows)
	}
	if overflows {
		tx.Expire(l.def.Id, after.stored.items[0].micros)
	}
	return &after, tx.Append(ctx, l.def, rows)
}
