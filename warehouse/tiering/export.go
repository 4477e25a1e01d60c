package tiering

import (
	"context"
	"runtime"
	"time"

	"freshet/lakehouse"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

const (
	defaultLakeLag      = time.Minute
	defaultKeyedLakeLag = 15 * time.Minute
)

func lakeLagMicros(def *catalogpb.Table) int64 {
	switch {
	case def.LakeLagMicros != nil:
		return *def.LakeLagMicros
	case def.Key() != nil && !def.Stream || def.Derivation.GetMaterialized():
		return defaultKeyedLakeLag.Microseconds()
	}
	return defaultLakeLag.Microseconds()
}

// export brings a table in the lake up to the newest commit, with the options set in how.
func (k *Keeper) export(ctx context.Context, id uint64, how lakehouse.Export) error {
	return k.InTurn(ctx, id, func() error {
		state, started := k.table(id), time.Now()
		err := k.exportNow(ctx, id, how)
		snapshot := k.Store.Snapshot()
		defer snapshot.Release()
		k.mu.Lock()
		defer k.mu.Unlock()
		if ctx.Err() == nil {
			state.failure = err
		}
		if err != nil {
			return err
		}
		state.behindSince = time.Time{}
		if snapshot.Catalog().Table(id) != nil && k.isBehind(snapshot, id) {
			state.behindSince = started
		}
		return nil
	})
}

func (k *Keeper) exportNow(ctx context.Context, id uint64, export lakehouse.Export) error {
	snapshot := k.Store.Snapshot()
	defer snapshot.Release()
	if snapshot.Catalog().Table(id) == nil {
		return nil
	}
	exported, _ := k.Lake.Exported(id)
	export.Source, export.Seq, export.Producers = snapshot.Source(id), exported, snapshot.Producers(id)
	export.Positions, export.Sequences = snapshot.Positions(id), k.sequencesOf(snapshot, id)
	if k.isBehind(snapshot, id) {
		export.Seq, export.Cuts = snapshot.Seq(), snapshot.Cuts(id, exported)
	}
	lag, _ := k.Status(id)
	pace, now := &k.table(id).pace, time.Now()
	if k.Backlog(id) >= largeBacklogRows {
		export.Cores = runtime.GOMAXPROCS(0)
	}
	pace.begin(now, time.UnixMicro(now.Add(-lag).UnixMicro()+lakeLagMicros(export.Source.Table())/2))
	defer pace.end()
	export.Copied = func(rows int64) { pace.progress(time.Now(), rows) }
	k.holder.Hold(id, append(k.Lake.Positions(id), export.Seq)...)
	defer func() { k.holder.Hold(id, k.Lake.Positions(id)...) }()
	return k.Lake.Export(ctx, export)
}

// sequencesOf returns the sequences that a table's defaults draw on, each at least as far on as
// when any row in the snapshot was written.
func (k *Keeper) sequencesOf(snapshot *tslsm.Snapshot, id uint64) (sequences []lakehouse.Sequence) {
	seen := map[string]bool{}
	for _, column := range snapshot.Catalog().Table(id).Columns {
		for _, key := range column.Needs {
			if object := snapshot.Catalog().Object(key); object.GetSequence() != nil && !seen[key] {
				seen[key] = true
				// A sequence that has been dropped since has no counter, and the next export has no default.
				_ = k.Store.Count(key, func(now *tslsm.Counter) error {
					sequences = append(sequences, lakehouse.Sequence{Object: object, Value: now.Value, Used: now.Used})
					return nil
				})
			}
		}
	}
	return sequences
}
