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
	// tx, unless nil, takes what is written. Outside into, it is one that a Flush commits.
	tx *tslsm.Tx

	// mu guards the snapshots through which the view's tables are read. The last has every commit,
	// unless outdated is set.
	mu        sync.Mutex
	snapshots []*tslsm.Snapshot
	outdated  bool
}

func (s *shelves) open(defs []*catalogpb.Table) {
	s.sinks = map[string]*sink{}
	for _, shelf := range s.runner.feed.Shelves() {
		if def := findShelf(defs, shelf.Name); def != nil {
			s.sinks[shelf.Name] = s.runner.newSink(def, true)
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
	if s.release(); s.tx != nil {
		s.tx.Abort()
	}
}

func (s *shelves) Write(ctx context.Context, name string, changes exec.Changes) error {
	if s.sinks[name] == nil {
		return errNoShelf
	}
	if s.tx == nil {
		s.tx = s.runner.view.Store.Begin()
	}
	return s.sinks[name].write(ctx, s.tx, changes)
}

// into stages in a transaction what some work writes.
func (s *shelves) into(ctx context.Context, tx *tslsm.Tx, work func(context.Context) error) error {
	s.tx = tx
	defer func() { s.tx = nil }()
	if err := work(ctx); err != nil {
		return err
	}
	return s.finish(ctx)
}

func (s *shelves) finish(ctx context.Context) error {
	for _, sink := range s.sinks {
		if _, err := sink.finish(ctx, s.tx); err != nil {
			return err
		}
	}
	return nil
}

// Flush commits what has been written outside a checkpoint, which leaves the shelves without one.
func (s *shelves) Flush(ctx context.Context) error {
	if s.tx == nil {
		return nil
	}
	if err := s.finish(ctx); err != nil {
		return err
	}
	tx, next := s.tx, s.runner.logged
	s.tx, next.checkpoint = nil, position{}
	return s.runner.log(ctx, tx, next)
}

// clear empties the shelves that are not frozen.
func (s *shelves) clear(ctx context.Context) error {
	for _, shelf := range s.runner.feed.Shelves() {
		source, err := s.Source(shelf.Name)
		if err != nil {
			return err
		}
		if shelf.Frozen || source.Estimate().Rows == 0 {
			continue
		}
		if s.tx == nil {
			s.tx = s.runner.view.Store.Begin()
		}
		s.tx.Truncate(source.Table().Id)
	}
	return s.Flush(ctx)
}
