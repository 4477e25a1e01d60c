// Package inflow commits what a source brings: rows or changes, the rejects among them, and the
// position that they stand for, all in one record of the log.
//
// A Target is one source's table, as it was defined when the Target was opened. It and its commits
// belong to one goroutine. Once the source or the table has been altered, they fail with
// sqlerr.ConcurrentChange and commit nothing, so a source that was paused or dropped cannot write.
package inflow

import (
	"context"
	"slices"

	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// Rules are a table's DEFAULT, NOT NULL and CHECK, as every other write applies them.
type Rules interface {
	// Begin starts a commit, whose time now() gives.
	Begin() error
	// Default evaluates a column's default some number of times.
	Default(column, rows int) (*vector.Vector, error)
	// Check refuses rows, of the declared columns, if any of them breaks a constraint.
	Check(rows *vector.Batch) error
}

// Site is what a Target needs of the warehouse.
type Site struct {
	Store  *tslsm.Store
	Budget *memory.Budget
	// Work runs a call that uses the store, unless that is closing.
	Work func(context.Context, func(context.Context) error) error
	// Admit returns when some rows may be written to a table.
	Admit   func(ctx context.Context, table uint64, rows int) error
	RulesOf func(*catalogpb.Table) (Rules, error)
}

// Target is where a source's commits go.
type Target struct {
	Site
	source   *catalogpb.Object
	def      *catalogpb.Table
	progress Progress
	screen   *screen
	rejects  *rejectLog
	// unsynced has a token for each commit that is not yet durable.
	unsynced chan struct{}
}

// pipelineDepth is how many commits may be on their way to the disk.
const pipelineDepth = 16

var errAltered = sqlerr.New(sqlerr.ConcurrentChange, "the source or its table has been altered")

// Open returns a source's target, at its last commit.
func (s Site) Open(ctx context.Context, source *catalogpb.Object) (*Target, error) {
	// An earlier Target's last commits may not be visible yet.
	if err := s.Store.Sync(); err != nil {
		return nil, err
	}
	snapshot := s.Store.Snapshot()
	defer snapshot.Release()
	if snapshot.Catalog().Object(source.Key()) != source {
		return nil, errAltered
	}
	def := snapshot.Catalog().Table(source.GetLink().Table)
	t := &Target{Site: s, source: source, def: def, progress: ProgressOf(snapshot, source), unsynced: make(chan struct{}, pipelineDepth)}
	rules, err := s.RulesOf(def)
	if err != nil {
		return nil, err
	}
	t.screen = newScreen(def, rules)
	t.rejects, err = openRejectLog(ctx, snapshot, source.GetLink().Rejects)
	return t, err
}

// Table is the definition that the target writes to.
func (t *Target) Table() *catalogpb.Table { return t.def }

// Position is where the source stood when the target was opened.
func (t *Target) Position() map[string]string { return t.progress.Position }

// FieldsOf describes a table's declared columns.
func FieldsOf(def *catalogpb.Table) (fields []types.Field) {
	for _, column := range def.Declared() {
		isKey := def.Key().GetPrimary() && slices.Contains(def.Key().Columns, column.Id)
		fields = append(fields, types.Field{Name: column.Name, Type: column.ValueType(), Key: isKey})
	}
	return fields
}
