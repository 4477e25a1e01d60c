package views

import (
	"math"
	"slices"

	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// Reset stages, in a store that no keeper runs on, a new start for each view that rests on a table
// whose rows have changed with no commit to show for it.
//
// A view is computed again if that loses none of its history. Any other keeps its rows, and only
// its working state is built again from its inputs.
func Reset(options Options, tx *tslsm.Tx, changed map[uint64]bool) (recomputed, kept []*catalogpb.Table, err error) {
	snapshot := options.Store.Snapshot()
	defer snapshot.Release()
	k, catalog := &Keeper{Options: options}, snapshot.Catalog()
	isChanged := func(def *catalogpb.Table) bool { return changed[def.Id] }
	for _, def := range catalog.Tables() {
		derivation := def.Derivation
		if derivation == nil || !slices.ContainsFunc(slices.Concat(derivation.Inputs, catalog.Shelves(def.Id), []*catalogpb.Table{def}), isChanged) {
			continue
		}
		needs, err := k.outline(def)
		if err != nil {
			return nil, nil, err
		}
		var inputs []uint64
		for _, input := range derivation.Inputs {
			inputs = append(inputs, input.Id)
		}
		p := progressOf(snapshot.Producers(def.Id), inputs)
		if p.revision == 0 {
			continue
		}
		p.checkpoint = position{}
		if derivation.Materialized && (!p.outlives || needs.keyed && slices.ContainsFunc(needs.shelves, isFrozen)) {
			p.revision, recomputed = noRevision, append(recomputed, def)
		} else {
			kept = append(kept, def)
		}
		tx.SetOffsets(def.Id, p.offsets())
	}
	return recomputed, kept, nil
}

// noRevision says that a view has rows, but of no definition that it ever had.
const noRevision = math.MaxInt64
