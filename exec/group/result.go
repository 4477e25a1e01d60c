package group

import (
	"math"
	"sync"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/vector"
)

const batchesPerMorsel = 16

// groups is the stream of the groups of some pools. Partitions are merged, and states finished,
// only as they are read.
type groups struct {
	ctx     *op.Context
	morsels []piece
	close   func()
	// eras, unless nil, is the input, whose morsels are the same as these and share no group.
	eras op.Stream
}

// piece is an era, or a partition, or else the groups [lo, hi) of a table.
type piece struct {
	pool *pool
	// grouping arranges the columns. Without it they are the keys, then the measures.
	grouping  *grouping
	partition *spill.Run
	isEra     bool

	table  *Table
	lo, hi int
	// finishing guards the table's states, which have working memory.
	finishing *sync.Mutex
	// lone says that no other piece is of the same pool.
	lone bool
}

// piecesOf combines a pool. No piece of a table has more than so many groups.
func piecesOf(p *pool, g *grouping, most int) (pieces []piece, err error) {
	table, partitions, err := p.combine()
	for _, partition := range partitions {
		pieces = append(pieces, piece{pool: p, grouping: g, partition: partition})
	}
	if table != nil && table.Len() == 0 {
		// No piece will be read, at whose end the table would go.
		p.release()
	} else if table != nil {
		whole := piece{pool: p, grouping: g, table: table, finishing: new(sync.Mutex), lone: table.Len() <= most}
		for ; whole.lo < table.Len(); whole.lo = whole.hi {
			whole.hi = whole.lo + min(most, table.Len()-whole.lo)
			pieces = append(pieces, whole)
		}
	}
	return pieces, err
}

func (s *groups) add(p *pool, g *grouping) error {
	pieces, err := piecesOf(p, g, batchesPerMorsel*s.ctx.BatchRows)
	s.morsels = append(s.morsels, pieces...)
	return err
}

func (s *groups) Morsels() int         { return len(s.morsels) }
func (s *groups) NewCursor() op.Cursor { return &cursor{groups: s} }
func (s *groups) Close()               { s.close() }

type cursor struct {
	*groups
	// pending is what is left of the morsel, the next piece last.
	pending []piece
	// spare is the last piece, whose table has just the room that another partition of its grouping needs.
	spare  piece
	morsel int
	eraReader
	finisher
}

func (c *cursor) Open(morsel int) {
	c.morsel, c.pending = morsel, append(c.pending[:0], c.morsels[morsel])
}

func (c *cursor) Next() (*op.Batch, error) {
	for len(c.pending) > 0 {
		last := len(c.pending) - 1
		next := &c.pending[last]
		if next.lo < next.hi {
			return c.read(next)
		}
		done := *next
		c.pending[last], c.pending = piece{}, c.pending[:last]
		if done.lone {
			done.pool.release()
			c.spare = done
		}
		var loaded *pool
		var err error
		switch {
		case done.isEra:
			loaded, err = c.loadEra(done.grouping)
		case done.partition != nil:
			loaded, err = done.pool.load(done.partition, c.takeSpare(done.grouping))
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		pieces, err := piecesOf(loaded, done.grouping, math.MaxInt)
		if err != nil {
			return nil, err
		}
		c.pending = append(c.pending, pieces...)
	}
	return nil, nil
}

func (c *cursor) takeSpare(g *grouping) *Table {
	spare := c.spare
	if c.spare = (piece{}); spare.table == nil || spare.grouping != g {
		return nil
	}
	spare.table.reset()
	return spare.table
}

func (c *cursor) read(p *piece) (*op.Batch, error) {
	lo, hi := p.lo, min(p.hi, p.lo+c.ctx.BatchRows, p.lo+p.pool.partials[0].stride())
	p.lo = hi
	p.finishing.Lock()
	defer p.finishing.Unlock()
	return c.finish(p.grouping, p.table, lo, hi)
}

// finisher makes batches of groups, each valid until the next.
type finisher struct {
	ids           []uint32
	rows          vector.Batch
	keys, results []vector.Vector
	arranged      []vector.Vector
	out           op.Batch
}

// finish returns a table's groups [lo, hi), arranged by a grouping unless that is nil.
func (f *finisher) finish(g *grouping, table *Table, lo, hi int) (*op.Batch, error) {
	f.rows.Len, f.rows.Cols = hi-lo, f.rows.Cols[:0]
	f.keys = vector.Sized(f.keys, len(table.Keys()))
	for i, key := range table.Keys() {
		f.keys[i] = key.Slice(lo, hi)
		f.rows.Cols = append(f.rows.Cols, &f.keys[i])
	}
	f.ids, f.results = vector.Iota(f.ids, lo, hi), vector.Sized(f.results, len(table.measures))
	for i, m := range table.measures {
		f.results[i].Reset(m.Function.Result)
		if err := m.states.Finish(&f.results[i], f.ids); err != nil {
			return nil, err
		}
		f.rows.Cols = append(f.rows.Cols, &f.results[i])
	}
	if g == nil {
		f.out.Batch.Batch = f.rows
		return &f.out, nil
	}
	if f.arranged == nil {
		f.arranged, f.out.Cols = make([]vector.Vector, len(g.types)), make([]*vector.Vector, len(g.types))
	}
	g.arrange(f.out.Cols, f.arranged, &f.rows, table.Len())
	f.out.Len = f.rows.Len
	return &f.out, nil
}
