package tslsm

import (
	"context"

	"freshet/internal/memory"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/read"
)

// StoredBy reports whether a table's rows are stored by a unique index, as LookUp needs.
func StoredBy(def *catalogpb.Table, index *catalogpb.Index) bool {
	return index == storedKey(def)
}

// storedKey returns nil for a table in the time layout.
func storedKey(def *catalogpb.Table) *catalogpb.Index {
	if def.Layout != catalogpb.Layout_LAYOUT_KEY {
		return nil
	}
	return def.Indexes[0]
}

// fewKeys is so few that they hardly share a block. Only such lookups use the cache of blocks.
const fewKeys = 16

// LookUp returns some columns of the rows that have some values, none of them NULL, of the key that
// a table is StoredBy. A key that is given twice has its row once. The account is charged for the rows.
func (s *Snapshot) LookUp(ctx context.Context, id uint64, keys *vector.Batch, columns []uint32, account *memory.Account) (*read.Found, error) {
	t, seq := s.catalog.byID[id].table, s.SeqOf(id)
	t.store.upkeep.activity.Add(1)
	if err := t.settle(ctx, seq); err != nil {
		return nil, err
	}
	c, err := t.contents(mainTree)
	if err != nil {
		return nil, err
	}
	defer c.release()
	tree := c.forLookups(seq, 0, keys.Len)
	if keys.Len <= fewKeys {
		for i, f := range c.files {
			tree.Parts[i] = f.ThroughCache()
		}
	}
	return read.LookUp(ctx, tree, keys, columns, account)
}
