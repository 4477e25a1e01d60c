package views

import (
	"strconv"
	"time"

	"freshet/tslsm"
)

// position is a reading of a view's inputs: the commit of each, by id, and the time. The zero value is none.
type position struct {
	seqs map[uint64]uint64
	now  time.Time
}

func positionOf(snapshot *tslsm.Snapshot, inputs []uint64) position {
	p := position{seqs: make(map[uint64]uint64, len(inputs)), now: time.UnixMicro(time.Now().UnixMicro())}
	for _, id := range inputs {
		p.seqs[id] = snapshot.SeqOf(id)
	}
	return p
}

func (p position) isSet() bool { return p.seqs != nil }

// isBehind is false only if no input has changed between the position and a snapshot.
func (p position) isBehind(snapshot *tslsm.Snapshot) bool {
	for id, seq := range p.seqs {
		if snapshot.Catalog().Table(id) == nil || snapshot.Changed(id, seq) {
			return true
		}
	}
	return false
}

func (p position) isBehindNow(store *tslsm.Store) bool {
	snapshot := store.Snapshot()
	defer snapshot.Release()
	return p.isBehind(snapshot)
}

// progress is what each of a view's commits says of it. It is kept as offsets of the view's table,
// which has no producers.
type progress struct {
	// revision is that of the definition whose result the table holds, or 0 before it is filled.
	revision uint64
	// output is where the table stands, and checkpoint, if it is set, where the shelves do.
	output, checkpoint position
	// outlives says that rows of an input or of the view have expired, so that its query no longer
	// gives what it holds. Its own rows have expired up to the time expiredBefore, if that is not 0.
	outlives      bool
	expiredBefore int64
}

const (
	revisionName   = "revision"
	outlivesName   = "outlives"
	expiredName    = "expired_before"
	outputName     = "output"
	checkpointName = "checkpoint"
)

func inputName(position string, id uint64) string { return position + "." + strconv.FormatUint(id, 10) }

func (p progress) offsets() map[string]int64 {
	offsets := map[string]int64{revisionName: int64(p.revision), outlivesName: 0, expiredName: p.expiredBefore}
	if p.outlives {
		offsets[outlivesName] = 1
	}
	for name, at := range map[string]position{outputName: p.output, checkpointName: p.checkpoint} {
		if offsets[name] = 0; at.isSet() {
			offsets[name] = at.now.UnixMicro()
		}
		for id, seq := range at.seqs {
			offsets[inputName(name, id)] = int64(seq)
		}
	}
	return offsets
}

func progressOf(offsets map[string]int64, inputs []uint64) progress {
	positionOf := func(name string) (p position) {
		if offsets[name] != 0 {
			p = position{seqs: map[uint64]uint64{}, now: time.UnixMicro(offsets[name])}
			for _, id := range inputs {
				p.seqs[id] = uint64(offsets[inputName(name, id)])
			}
		}
		return p
	}
	return progress{
		revision: uint64(offsets[revisionName]), output: positionOf(outputName), checkpoint: positionOf(checkpointName),
		outlives: offsets[outlivesName] != 0, expiredBefore: offsets[expiredName],
	}
}
