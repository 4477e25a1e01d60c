package group

import (
	"slices"
	"sync"
	"sync/atomic"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/types"
)

// space is the memory and the disk that the pools of one execution share.
type space struct {
	ctx *op.Context
	// held is the bytes of all the tables, of which there are so many.
	held, tables atomic.Int64

	mu    sync.Mutex
	pools []*pool
	file  *spill.File
}

func (s *space) spillFile() *spill.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		s.file = spill.NewLazyFile(s.ctx)
	}
	return s.file
}

func (s *space) close() {
	for _, p := range s.pools {
		p.release()
	}
	if s.file != nil {
		s.file.Close()
	}
}

const (
	// partitions is the number of parts into which groups are divided. Tens of millions then make
	// tables that fit the last level of cache.
	partitions = 128
	// deepestLevel divides more groups than any disk holds. It ends the division of a few huge ones.
	deepestLevel = 4
	// pairwiseGroups is the most groups that are merged in pairs where that leaves cores idle.
	pairwiseGroups = 1 << 20
)

// pool brings the groups that several partials have gathered together. A group may be in the
// table of each, and any number of times in one partition.
type pool struct {
	*space
	keyTypes []types.Type
	measures []Measure
	// level counts the times that these groups have been divided already, and fanout the parts
	// that they would be divided into next.
	level, fanout int
	// mayPass lets partials stop looking up keys that hardly repeat.
	mayPass  bool
	partials []*partial
}

func (s *space) newPool(keyTypes []types.Type, measures []Measure) *pool {
	p := &pool{space: s, keyTypes: keyTypes, measures: measures, fanout: partitions, mayPass: true}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pools = append(s.pools, p)
	return p
}

func (p *pool) release() {
	for _, part := range p.partials {
		part.release()
	}
	p.partials = nil
}

// rowTypes are the columns of a partition: the keys, then the fields of each measure's state.
func (p *pool) rowTypes() []types.Type {
	all := slices.Clone(p.keyTypes)
	for _, m := range p.measures {
		all = append(all, m.Function.Fields...)
	}
	return all
}

// combine returns one table that has every group once, or else partitions that share no group.
func (p *pool) combine() (*Table, []*spill.Run, error) {
	if !p.mustDivide() {
		err := p.mergeInPairs()
		return p.partials[0].table, nil, err
	}
	err := op.Parallel(p.ctx, len(p.partials), func(_, i int) error { return p.partials[i].flush() })
	if err != nil {
		return nil, nil, err
	}
	var runs []*spill.Run
	for partition := range p.fanout {
		var pieces []*spill.Run
		for _, part := range p.partials {
			if part.written != nil {
				pieces = append(pieces, part.written[partition]...)
			}
		}
		if len(pieces) > 0 {
			runs = append(runs, spill.Concat(pieces...))
		}
	}
	p.release()
	return nil, runs, nil
}

func (p *pool) mustDivide() bool {
	groups := 0
	for _, part := range p.partials {
		if groups += part.table.Len(); part.written != nil {
			return true
		}
	}
	return len(p.partials) > 2 && groups > pairwiseGroups && p.ctx.Spill != nil
}

// mergeInPairs leaves every row in the first partial.
func (p *pool) mergeInPairs() error {
	for left := len(p.partials); left > 1; left -= left / 2 {
		err := op.Parallel(p.ctx, left/2, func(_, pair int) error {
			into, from := &p.partials[pair], &p.partials[left-1-pair]
			if (*into).table.Len() < (*from).table.Len() {
				*into, *from = *from, *into
			}
			return (*into).merge(*from)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// load returns a pool of the next level that has gathered one of p's partitions. It takes an
// empty table, or nil.
func (p *pool) load(partition *spill.Run, table *Table) (*pool, error) {
	next := p.newPool(p.keyTypes, p.measures)
	next.level, next.mayPass = p.level+1, false
	return next, op.Each(p.ctx, partition.NewReader(), next.newPartial(table).absorb)
}
