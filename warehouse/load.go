package warehouse

import (
	"cmp"
	"context"
	"errors"
	"time"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner"
	"freshet/planner/define"
	"freshet/planner/lookup"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// IfMissing is what a load does when its table does not exist.
type IfMissing uint8

// The choices for a missing table.
const (
	CreateIfMissing IfMissing = iota
	FailIfMissing
)

// IfPresent is what a load does when its table exists.
type IfPresent uint8

// The choices for a table that exists.
const (
	FailIfPresent IfPresent = iota
	AppendIfPresent
	ReplaceIfPresent
)

// LoadOptions names a load's table. To append, a name may differ from the table's in case.
type LoadOptions struct {
	// Schema, if empty, comes from search_path.
	Schema, Table string
	IfMissing     IfMissing
	IfPresent     IfPresent
	// StreamOptions, if there are any, make a new table a stream, and are those of its WITH.
	StreamOptions map[string]string
}

// Load is a bulk write of any size that commits as a whole, with the creation or replacement of
// its table. It holds no lock before Commit.
type Load struct {
	session *Session
	permit  *permit
	tx      *tslsm.Tx
	in      *intake
	failure error
}

// BeginLoad starts a load of rows with the given fields. They are matched to columns by name and
// converted as by assignment, and the other columns get their defaults.
func (s *Session) BeginLoad(ctx context.Context, options LoadOptions, fields []types.Field) (*Load, error) {
	l := &Load{session: s}
	err := s.w.work(ctx, func(context.Context) error {
		l.tx = s.w.store.Begin()
		actor, tables, err := s.actor()
		if err != nil {
			return err
		}
		def, err := l.target(actor, tables, options, fields)
		if err == nil {
			l.permit = &permit{session: s, needs: actor.Needs()}
			l.in, err = s.intakeFor(def, fields)
		}
		return err
	})
	if err != nil {
		l.Abort()
		return nil, err
	}
	return l, nil
}

// target finds, creates or replaces the load's table.
func (l *Load) target(actor *access.Actor, tables catalog, options LoadOptions, fields []types.Field) (*catalogpb.Table, error) {
	name := options.Table
	existing, err := l.session.findWritable(actor, tables, options.Schema, name)
	var replaced *catalogpb.Table
	switch {
	case err != nil && (sqlerr.CodeOf(err) != sqlerr.UndefinedTable || options.IfMissing == FailIfMissing):
		return nil, err
	case err != nil:
	case options.IfPresent == AppendIfPresent:
		return existing, actor.Require(access.Insert, existing)
	case existing.Name != name:
		// Only the exact name is taken, and only that may cost a table its rows.
		if options.IfMissing == FailIfMissing {
			return nil, sqlerr.New(sqlerr.UndefinedTable, "table %q does not exist", name).WithHint("did you mean %q?", existing.Name)
		}
	case options.IfPresent == FailIfPresent:
		return nil, sqlerr.New(sqlerr.DuplicateTable, "table %q already exists", name)
	default:
		if err := actor.Require(access.Drop, existing); err != nil {
			return nil, err
		}
		replaced = existing
	}
	def, err := define.FromFields(cmp.Or(options.Schema, l.session.Schema()), name, fields, options.StreamOptions)
	if err != nil {
		return nil, err
	}
	if err := actor.Require(access.Create, access.Schema(tables, def.Schema)); err != nil {
		return nil, err
	}
	def.Acl = access.OwnedBy(nil, actor.Name())
	// The same check comes first, to fail early, and again at the commit.
	check := func(now *tslsm.Catalog) (drop *statement.Define, err error) {
		if !lookup.HasSchema(catalog{now}, def.Schema) || IsSystemSchema(def.Schema) {
			return nil, sqlerr.New(sqlerr.UndefinedSchema, "there is no schema %q in which a table can be made", def.Schema)
		}
		if err := checkRoomFor(def, now); err != nil || replaced == nil {
			return new(statement.Define), err
		}
		return define.DropTable(catalog{now}, replaced)
	}
	drop, err := check(l.session.w.store.Catalog())
	if err != nil {
		return nil, err
	}
	stageDrops(l.tx, drop)
	l.tx.Require(func(now *tslsm.Catalog) error {
		_, err := check(now)
		return err
	})
	return l.tx.Create(def), nil
}

func (s *Session) findWritable(actor *access.Actor, tables catalog, schema, name string) (*catalogpb.Table, error) {
	def, err := planner.FindTable(lookup.Resolver{Catalog: tables, Actor: actor, Path: s.current().Path}, schema, name)
	if err == nil && IsSystemSchema(def.Schema) {
		return nil, sqlerr.Unsupported("writing to the system table %q", def.Name)
	}
	if err == nil {
		err = statement.CheckWritable(def)
	}
	return def, err
}

func (s *Session) intakeFor(def *catalogpb.Table, fields []types.Field) (*intake, error) {
	inputs, err := matchFields(def, fields)
	if err := cmp.Or(s.current().CheckMayWrite(), err); err != nil {
		return nil, err
	}
	return s.newIntake(def, inputs, s.Zone(), time.Now())
}

// Append adds rows, which the caller may reuse when it returns. After an error only Abort is left.
func (l *Load) Append(ctx context.Context, rows *vector.Batch) error {
	if l.failure = cmp.Or(l.failure, l.permit.check()); l.failure == nil {
		l.failure = l.session.w.work(ctx, func(ctx context.Context) error { return l.in.append(ctx, l.tx, rows) })
	}
	return l.failure
}

// Commit returns the number of rows once they are durable.
func (l *Load) Commit(ctx context.Context) (int64, error) {
	if l.failure = cmp.Or(l.failure, l.permit.check()); l.failure != nil {
		return 0, l.failure
	}
	err := l.session.w.work(ctx, func(ctx context.Context) error {
		receipt, err := l.tx.Commit(ctx)
		if err != nil {
			return err
		}
		l.session.noteWrite()
		return receipt.Wait()
	})
	if repeated, ok := errors.AsType[*tslsm.RepeatedKey](err); ok {
		return 0, sqlerr.Within(err, "row %d", repeated.Row)
	} else if err != nil {
		return 0, err
	}
	return l.in.seen, nil
}

// Abort discards the load. It does nothing after Commit.
func (l *Load) Abort() {
	if l.tx != nil {
		l.tx.Abort()
	}
}
