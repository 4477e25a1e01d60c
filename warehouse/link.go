package warehouse

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/define"
	"freshet/planner/lookup"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/inflow"
)

// Connectors runs the sources and sinks, which are together called links. The warehouse keeps their
// records, positions and rejects, and knows no protocol.
type Connectors interface {
	// Admit judges the options of a link that is new, or that takes the place of old, and fills in
	// what its connector decides. table is nil if it is missing, and then Admit describes it.
	Admit(ctx context.Context, old, link *catalogpb.Object, table *LinkTable) (*LinkTable, error)
	// Follow starts and stops links to match the catalog.
	Follow()
	Status(link *catalogpb.Object) LinkStatus
}

// LinkTable describes the table at our end of a link.
type LinkTable struct {
	Schema, Name string
	Fields       []types.Field
	// Key has the positions of the primary key's fields, and NotNull a flag for each field.
	Key     []int
	NotNull []bool
}

// LinkTableOf describes a table.
func LinkTableOf(def *catalogpb.Table) LinkTable {
	table := LinkTable{Schema: def.Schema, Name: def.Name, Fields: inflow.FieldsOf(def)}
	for _, column := range def.Declared() {
		table.NotNull = append(table.NotNull, column.NotNull)
	}
	if key := def.Key(); key.GetPrimary() {
		for _, id := range key.Columns {
			table.Key = append(table.Key, def.Position(id))
		}
	}
	return table
}

// Connect names what runs the links. Call it before any statement runs.
func (w *Warehouse) Connect(connectors Connectors) { w.connectors = connectors }

// Links lists the sources and sinks, and the dropped ones that are still to be cleaned up after.
func (w *Warehouse) Links() []*catalogpb.Object { return linksIn(w.store.Catalog()) }

func linksIn(tables *tslsm.Catalog) []*catalogpb.Object {
	return slices.DeleteFunc(slices.Clone(tables.Objects()), func(object *catalogpb.Object) bool { return object.GetLink() == nil })
}

func (w *Warehouse) followLinks() {
	if w.connectors != nil {
		w.connectors.Follow()
	}
}

// Suggest adds to an error the candidate that a misspelt name may mean.
func Suggest(err *sqlerr.Error, name string, candidates []string) error {
	return lookup.Suggest(err, name, candidates)
}

// changeLink commits a statement about a link, and returns once what runs matches it.
func (x *execution) changeLink(ctx context.Context, tx *tslsm.Tx, planned *tslsm.Catalog, s *statement.Link) (err error) {
	w, link, def := x.w, proto.CloneOf(s.New), s.Table
	if s.SetsOptions {
		if def, err = x.admitLink(ctx, tx, s, link); err != nil {
			return err
		}
	}
	var locked *tslsm.Snapshot
	if s.Table != nil {
		// A source commits under this lock, and only while its record is the one that it started with.
		if locked, err = tx.Lock(ctx, def.Id); err != nil {
			return err
		}
	}
	tx.Require(func(now *tslsm.Catalog) error {
		if now.ObjectsVersion() != planned.ObjectsVersion() || s.Table != nil && now.Table(def.Id) != def {
			return errCatalogChanged
		}
		return nil
	})
	switch {
	case s.New == nil && locked.Catalog().Object(s.Old.Key()) != s.Old:
		return errCatalogChanged
	case s.New == nil:
		if stageObjectDrop(tx, s.Old); !s.Old.GetLink().Sink {
			inflow.Forget(tx, locked, s.Old)
		}
	case s.Old == nil && link.GetLink().Sink:
		w.stageNewSink(tx, link)
		defer w.releaseSinkIfGone(link)
	case s.Old == nil:
		if link.GetLink().Table = def.Id; locked != nil {
			if err := inflow.CheckName(locked, link); err != nil {
				return err
			}
		}
		link.GetLink().Rejects = tx.Create(inflow.RejectShelf(link.GetLink())).Id
	}
	if s.New != nil {
		link.GetLink().Restored = link.GetLink().Restored && link.GetLink().Paused
		tx.Put(link)
	}
	if err := commitAndWait(ctx, tx); err != nil {
		return lostName(err)
	}
	x.session.noteWrite()
	if w.followLinks(); s.New == nil {
		w.releaseSinkIfGone(s.Old)
	}
	return nil
}

// admitLink has the connector judge a link, and returns its table, which it stages if that is missing.
func (x *execution) admitLink(ctx context.Context, tx *tslsm.Tx, s *statement.Link, link *catalogpb.Object) (*catalogpb.Table, error) {
	if x.w.connectors == nil {
		return nil, sqlerr.Unsupported("a source or a sink in a server that runs no connectors")
	}
	if s.Old == nil {
		link.GetLink().Id = catalogpb.NewLinkID()
	}
	if s.Table != nil {
		if link.GetLink().Sink {
			if _, err := x.w.NewSession().Prepare(ctx, changesOf(s.Table, "?")); err != nil {
				return nil, sqlerr.Within(err, "a sink cannot follow %s", s.Table.Label())
			}
		}
		_, err := x.w.connectors.Admit(ctx, s.Old, link, new(LinkTableOf(s.Table)))
		return s.Table, err
	}
	upstream, err := x.w.connectors.Admit(ctx, nil, link, nil)
	if err != nil {
		return nil, err
	}
	if upstream == nil {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "table %q does not exist", s.Missing.Name).WithHint("this connector needs the table to be created first")
	}
	def, err := define.Mirror(s.Missing.Schema, s.Missing.Name, upstream.Fields, upstream.Key, upstream.NotNull)
	if err != nil {
		return nil, err
	}
	def.Acl = access.OwnedBy(nil, x.session.User())
	return tx.Create(def), nil
}

// stageObjectDrop removes an object, and leaves a record of any cleaning up that is still to do.
func stageObjectDrop(tx *tslsm.Tx, object *catalogpb.Object) {
	if tx.Remove(object.Key()); object.GetLink().GetSink() {
		tx.Remove(sentKey(object))
		tx.Remove(announcedKey(object))
	}
	if remains := object.Remains(time.Now()); remains != nil {
		tx.Put(remains)
	}
}

// PauseLink pauses a link for a failure, unless it has been altered. It does not call Follow.
func (w *Warehouse) PauseLink(ctx context.Context, link *catalogpb.Object, failure string) error {
	paused := proto.CloneOf(link)
	paused.GetLink().Paused, paused.GetLink().Failure = true, failure
	return w.replaceLink(ctx, link, func(tx *tslsm.Tx) { tx.Put(paused) })
}

// ForgetLink removes the record of a dropped link that has been cleaned up after.
func (w *Warehouse) ForgetLink(ctx context.Context, link *catalogpb.Object) error {
	return w.replaceLink(ctx, link, func(tx *tslsm.Tx) { tx.Remove(link.Key()) })
}

func (w *Warehouse) replaceLink(ctx context.Context, link *catalogpb.Object, stage func(*tslsm.Tx)) error {
	return w.work(ctx, func(ctx context.Context) error {
		tx := w.store.Begin()
		tx.Require(func(now *tslsm.Catalog) error { return checkLink(now, link) })
		stage(tx)
		return commitAndWait(ctx, tx)
	})
}

var errLinkAltered = sqlerr.New(sqlerr.ConcurrentChange, "the source or sink, or its table, has been altered")

func checkLink(now *tslsm.Catalog, link *catalogpb.Object) error {
	if now.Object(link.Key()) != link {
		return errLinkAltered
	}
	return nil
}

// LinkStatus is what only the runner of a link knows. Nothing in it is secret.
type LinkStatus struct {
	Connector, State, LastError string
	Options                     map[string]string
	// Lag counts LagUnit, which is empty if the lag is not known.
	Lag     int64
	LagUnit string
	// IgnoredKeys are some of the keys of messages that named no column.
	IgnoredKeys []string
}
