package op

import (
	"slices"
	"sync"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A worker may hold this much before the consumer takes a batch. It covers a morsel of ordinary
// size, so workers wait only for a slow consumer or for memory.
const (
	buffersAhead = 32
	bytesAhead   = 16 * vector.BatchBytes
	// lanesPerBudget leaves it less of a small budget.
	lanesPerBudget = 32
)

// Sequence reads a stream in order, for one consumer, while the morsels ahead are worked on by
// other cores. A failure is reported where it lies in that order, so a consumer that stops
// early never meets the errors of later morsels.
type Sequence struct {
	ctx    *Context
	stream Stream
	types  []types.Type
	keep   []bool

	// The first inPlace morsels are read by the consumer, through cursor.
	inPlace int
	cursor  Cursor
	morsel  int
	reading bool

	// For the rest, claims carries, in the order of the morsels, the lane in which each will arrive.
	claims  chan *lane
	claimed int
	claim   sync.Mutex
	lanes   []*lane
	current *lane
	lent    parcel
	out     Batch
	stop    chan struct{}
	workers sync.WaitGroup
	// blank has the stream's tags. Workers call the stream only within fill, which catches its panics.
	blank *Buffer
}

// lane joins one worker to the consumer. Its buffers go round between the two channels.
type lane struct {
	full chan parcel
	free chan *Buffer
	made []*Buffer
}

// footprint is that of the buffers made so far. Only the lane's worker changes those.
func (l *lane) footprint() (bytes int64) {
	for _, buffer := range l.made {
		bytes += vector.Footprint(buffer.Cols)
	}
	return bytes
}

// parcel is the next rows of a morsel, which may be none. The last one says how the morsel ended.
type parcel struct {
	rows *Buffer
	from *lane
	last bool
	err  error
}

// NewSequence reads the flagged columns of a stream. It keeps no runs or nodes. It must be closed
// before the stream is.
func NewSequence(ctx *Context, stream Stream, columnTypes []types.Type, keep []bool) *Sequence {
	s := &Sequence{ctx: ctx, stream: stream, types: columnTypes, keep: keep}
	if ctx.Workers(stream.Morsels()) == 1 {
		s.inPlace = stream.Morsels()
	}
	return s
}

// Hesitate says, before Next, that the consumer may well stop within the first morsel. No other is
// worked on until that has been read.
func (s *Sequence) Hesitate() { s.inPlace = max(s.inPlace, min(1, s.stream.Morsels())) }

func (s *Sequence) startWorkers() {
	s.blank = NewStreamBuffer(s.ctx, s.stream, s.types, s.keep)
	workers := s.ctx.Workers(s.stream.Morsels())
	s.claimed = s.inPlace
	s.stop = make(chan struct{})
	// A claim that waits here stands for a buffer, so a send never blocks.
	s.claims = make(chan *lane, workers*buffersAhead)
	for range workers {
		l := &lane{full: make(chan parcel, buffersAhead), free: make(chan *Buffer, buffersAhead)}
		s.lanes = append(s.lanes, l)
		s.workers.Go(func() { s.work(l) })
	}
}

// newCursor measures the text that a stream's buffer would write out, which is all but tags.
func (s *Sequence) newCursor() Cursor {
	return Split(s.stream.NewCursor(), s.keep, func(column int, values *vector.Vector) bool {
		return values.Type.Width() == 0 && (values.Dict == nil || values.Dict != Tags(s.stream, column))
	})
}

func (s *Sequence) work(l *lane) {
	w := worker{Sequence: s, lane: l}
	for w.takeBuffer() {
		morsel, ok := s.claimMorsel(l)
		if !ok {
			return
		}
		err := w.fill(morsel)
		if w.rows == nil {
			return
		}
		l.full <- parcel{rows: w.rows, from: l, last: true, err: err}
		if err != nil {
			return
		}
	}
}

func (s *Sequence) claimMorsel(l *lane) (morsel int, ok bool) {
	s.claim.Lock()
	defer s.claim.Unlock()
	if s.claimed == s.stream.Morsels() {
		return 0, false
	}
	s.claimed++
	s.claims <- l
	return s.claimed - 1, true
}

type worker struct {
	*Sequence
	lane   *lane
	cursor Cursor
	rows   *Buffer
}

// takeBuffer sets rows to an empty buffer, or to nil once the consumer has gone.
func (w *worker) takeBuffer() bool {
	w.rows = nil
	room := min(bytesAhead, w.ctx.Memory.Budget().Limit()/lanesPerBudget)
	for l := w.lane; !w.stopped(); {
		bytes := l.footprint()
		if len(l.free) == 0 && len(l.made) < buffersAhead && bytes <= room && !w.ctx.MustSpill(bytes*int64(w.ctx.Cores)) {
			l.made = append(l.made, w.newBuffer())
			l.free <- l.made[len(l.made)-1]
		}
		select {
		case rows := <-l.free:
			if bytes-vector.Footprint(rows.Cols) <= room {
				w.rows = rows
				rows.Reset()
				return true
			}
			// Long values have grown buffers that were made for short ones.
			l.made = slices.DeleteFunc(l.made, func(made *Buffer) bool { return made == rows })
			rows.Release()
		case <-w.stop:
		}
	}
	return false
}

func (s *Sequence) newBuffer() *Buffer {
	buffer := NewBuffer(s.ctx, s.types, s.keep)
	for i, col := range buffer.Cols {
		if col != nil {
			col.Dict = s.blank.Cols[i].Dict
		}
	}
	return buffer
}

func (s *Sequence) stopped() bool {
	select {
	case <-s.stop:
		return true
	default:
		return false
	}
}

// fill sends a morsel's full buffers, and leaves the rest of it in rows.
func (w *worker) fill(morsel int) (err error) {
	defer sqlerr.Recover(&err)
	if w.cursor == nil {
		w.cursor = w.newCursor()
	}
	w.cursor.Open(morsel)
	for !w.stopped() {
		b, err := w.cursor.Next()
		if b == nil || err != nil {
			return err
		}
		if err := w.rows.Append(b); err != nil {
			return err
		}
		if w.rows.Full(w.ctx) {
			w.lane.full <- parcel{rows: w.rows, from: w.lane}
			w.takeBuffer()
		}
	}
	return nil
}

// Next returns the next rows, valid until the next call, and nil at the end.
func (s *Sequence) Next() (*Batch, error) {
	if err := s.ctx.Interrupted(); err != nil {
		return nil, err
	}
	if s.lanes == nil {
		if b, err := s.nextInPlace(); b != nil || err != nil || s.morsel == s.stream.Morsels() {
			return b, err
		}
		s.startWorkers()
	}
	for {
		if s.lent.err != nil {
			return nil, s.lent.err
		}
		if s.lent.rows != nil {
			s.lent.from.free <- s.lent.rows
			s.lent = parcel{}
		}
		if s.current == nil {
			if s.morsel == s.stream.Morsels() {
				return nil, nil
			}
			s.current = <-s.claims
			s.morsel++
		}
		s.lent = <-s.current.full
		if s.lent.last {
			s.current = nil
		}
		if s.lent.rows.Len > 0 {
			s.out.Batch.Batch = s.lent.rows.Batch
			return &s.out, nil
		}
	}
}

func (s *Sequence) nextInPlace() (*Batch, error) {
	for {
		if s.reading {
			if b, err := s.cursor.Next(); b != nil || err != nil {
				return b, err
			}
			s.reading = false
		}
		if s.morsel == s.inPlace {
			return nil, nil
		}
		if s.cursor == nil {
			s.cursor = s.newCursor()
		}
		s.cursor.Open(s.morsel)
		s.morsel, s.reading = s.morsel+1, true
	}
}

// Close returns when the workers have stopped.
func (s *Sequence) Close() {
	if s.lanes == nil {
		return
	}
	close(s.stop)
	s.workers.Wait()
	for _, l := range s.lanes {
		for _, buffer := range l.made {
			buffer.Release()
		}
	}
}

// Deliver gives consume the batches of a Sequence, on the caller's goroutine. It does not close
// the stream.
func Deliver(ctx *Context, stream Stream, columnTypes []types.Type, keep []bool, consume func(*Batch) error) (err error) {
	defer sqlerr.Recover(&err)
	sequence := NewSequence(ctx, stream, columnTypes, keep)
	defer sequence.Close()
	for {
		b, err := sequence.Next()
		if b == nil || err != nil {
			return err
		}
		if err := consume(b); err != nil {
			return err
		}
	}
}

// DeliverAll opens an operator, and is Deliver for the needed columns of all its rows.
func DeliverAll(ctx *Context, o Operator, need Need, consume func(*Batch) error) error {
	stream, err := o.Open(ctx, need)
	if err != nil {
		return err
	}
	defer stream.Close()
	return Deliver(ctx, stream, o.Types(), need.Columns, consume)
}
