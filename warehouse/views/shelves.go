package views

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"freshet/exec"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// A shelf's key and time have ids below those of its columns, so that those can grow at their end.
const (
	shelfKeyID uint32 = 1 + iota
	shelfTimeID
)

// shelfName is unique in the schema "", which no statement can name.
func shelfName(view uint64, name string) string { return fmt.Sprintf("%d.%s", view, name) }

// shelfTable defines the table that stores a shelf of a view.
func shelfTable(view uint64, shelf exec.Shelf) *catalogpb.Table {
	def := &catalogpb.Table{Name: shelfName(view, shelf.Name), ShelfOf: view, TimeColumn: shelfTimeID, LastId: shelfTimeID, ChangeRetentionMicros: new(int64)}
	key := &catalogpb.Index{Id: shelfKeyID, Name: "key", Unique: true, Primary: true}
	for i, name := range shelf.Columns {
		def.LastId++
		def.Columns = append(def.Columns, &catalogpb.Column{Id: def.LastId, Name: name, Type: catalogpb.TypeOf(shelf.Types[i])})
		if i < shelf.Keys {
			key.Columns = append(key.Columns, def.LastId)
		}
	}
	def.Columns = append(def.Columns, &catalogpb.Column{Id: shelfTimeID, Name: catalogpb.ArrivalName, Type: catalogpb.TypeOf(types.TimestampTZ), Hidden: true, NotNull: true})
	if shelf.Keys > 0 {
		def.Layout, def.ReplaceOnConflict, def.Indexes = catalogpb.Layout_LAYOUT_KEY, true, []*catalogpb.Index{key}
	}
	return def
}

func findShelf(defs []*catalogpb.Table, name string) *catalogpb.Table {
	if at := slices.IndexFunc(defs, func(def *catalogpb.Table) bool { return def.Name == shelfName(def.ShelfOf, name) }); at >= 0 {
		return defs[at]
	}
	return nil
}

var errNoShelf = sqlerr.New(sqlerr.ConcurrentChange, "the view was changed while it ran")

// shelves implements exec.Shelves for a runner.
type shelves struct {
	runner *runner
	sinks  map[string]*sink
	frozen map[string]bool
	// joint, during into, takes what is written to every shelf or only to the frozen. loose takes
	// all else, and is nil while there is none.
	joint, loose *tslsm.Tx
	onlyFrozen   bool

	// mu guards the snapshots through which the view's tables are read. The last has every commit,
	// unless outdated is set.
	mu        sync.Mutex
	snapshots []*tslsm.Snapshot
	outdated  bool
}

func (s *shelves) open(defs []*catalogpb.Table) {
	s.sinks, s.frozen = map[string]*sink{}, map[string]bool{}
	for _, shelf := range s.runner.feed.Shelves() {
		if def := findShelf(defs, shelf.Name); def != nil {
			s.sinks[shelf.Name], s.frozen[shelf.Name] = s.runner.newSink(def, true), shelf.Frozen
		}
	}
}

func (s *shelves) Source(name string) (scan.Source, error) {
	if s.sinks[name] == nil {
		return nil, errNoShelf
	}
	return s.committed(s.sinks[name].def.Id)
}

// committed returns the view's table or a shelf with all that the runner has logged.
func (s *shelves) committed(id uint64) (scan.Source, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outdated || len(s.snapshots) == 0 {
		if err := s.runner.await(); err != nil {
			return nil, err
		}
		s.snapshots, s.outdated = append(s.snapshots, s.runner.view.Store.Snapshot()), false
	}
	newest := s.snapshots[len(s.snapshots)-1]
	if newest.Catalog().Table(id) == nil {
		return nil, errNoShelf
	}
	return newest.Source(id), nil
}

func (s *shelves) outdate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outdated = true
}

func (s *shelves) release() {
	for _, snapshot := range s.snapshots {
		snapshot.Release()
	}
	s.snapshots = nil
}

func (s *shelves) close() {
	if s.release(); s.loose != nil {
		s.loose.Abort()
	}
}

func (s *shelves) Write(ctx context.Context, name string, changes exec.Changes) error {
	if s.sinks[name] == nil {
		return errNoShelf
	}
	if s.joins(name) {
		return s.sinks[name].write(ctx, s.joint, changes)
	}
	return s.sinks[name].write(ctx, s.looseTx(), changes)
}

func (s *shelves) joins(name string) bool { return s.joint != nil && (s.frozen[name] || !s.onlyFrozen) }

func (s *shelves) looseTx() *tslsm.Tx {
	if s.loose == nil {
		s.loose = s.runner.view.Store.Begin()
	}
	return s.loose
}

// into stages in a transaction what some work writes, or only what it writes to the frozen shelves.
func (s *shelves) into(ctx context.Context, tx *tslsm.Tx, onlyFrozen bool, work func(context.Context) error) error {
	s.joint, s.onlyFrozen = tx, onlyFrozen
	defer func() { s.joint = nil }()
	if err := work(ctx); err != nil {
		return err
	}
	return s.finish(ctx, tx)
}

// finish ends the writes of the shelves that write to a transaction.
func (s *shelves) finish(ctx context.Context, tx *tslsm.Tx) error {
	for name, sink := range s.sinks {
		if s.joins(name) != (tx == s.joint) {
			continue
		}
		if _, err := sink.finish(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

// Flush commits what has been written outside a checkpoint, which leaves the shelves without one.
func (s *shelves) Flush(ctx context.Context) error {
	if s.loose == nil {
		return nil
	}
	if err := s.finish(ctx, s.loose); err != nil {
		return err
	}
	tx, next := s.loose, s.runner.logged
	s.loose, next.checkpoint = nil, position{}
	return s.runner.log(ctx, tx, next)
}

// clear empties the shelves that are not frozen.
func (s *shelves) clear(ctx context.Context) error {
	for name := range s.sinks {
		source, err := s.Source(name)
		if err != nil {
			return err
		}
		if !s.frozen[name] && source.Estimate().Rows > 0 {
			s.looseTx().Truncate(source.Table().Id)
		}
	}
	return s.Flush(ctx)
}
