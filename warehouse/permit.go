package warehouse

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// passedAt is the catalog under which a check last passed, as its version plus 1.
type passedAt struct{ atomic.Uint64 }

func (p *passedAt) check(tables *tslsm.Catalog, check func() error) error {
	if p.Load() == tables.Version()+1 {
		return nil
	}
	err := check()
	if err == nil {
		p.Store(tables.Version() + 1)
	}
	return err
}

// permit is the login and the rights under which some work began, and without which it must stop.
type permit struct {
	session *Session
	needs   []access.Need
	// bodies is the views and functions that a subscription uses.
	bodies []*catalogpb.Object
	passed passedAt
}

func (x *execution) permit() *permit {
	p := &permit{session: x.session, needs: x.planned.needs}
	if query, ok := x.planned.Statement.(*statement.Query); ok && query.Emit != nil {
		p.bodies = query.Emit.Bodies
	}
	if x.planned.key.user == x.settings.Login.User {
		p.passed.Store(x.planned.catalogVersion + 1)
	}
	return p
}

// check costs two comparisons unless the catalog has changed.
func (p *permit) check() error {
	tables := p.session.w.store.Catalog()
	if err := p.session.verify(tables); err != nil {
		return err
	}
	return p.passed.check(tables, func() error { return cmp.Or(access.Recheck(tables, p.needs), p.checkBodies(tables)) })
}

func (p *permit) checkBodies(tables *tslsm.Catalog) error {
	for _, old := range p.bodies {
		switch now := tables.Object(old.Key()); {
		case now == nil:
			return sqlerr.New(sqlerr.UndefinedTable, "the subscription has ended because %s was dropped or renamed", old.Label())
		case now.GetView().GetSql() != old.GetView().GetSql() || !proto.Equal(now.GetFunction(), old.GetFunction()):
			return sqlerr.New(sqlerr.ConcurrentChange, "the subscription has ended because %s was replaced", old.Label()).WithHint("subscribe again")
		}
	}
	return nil
}

// guard lets no batch of a result leave once the permit has ended.
func (p *permit) guard(result *Result) {
	rows := result.rows
	result.rows = func(ctx context.Context, emit emitFunc) error {
		if err := p.check(); err != nil {
			return err
		}
		return rows(ctx, func(batch *vector.Batch) error {
			if err := p.check(); err != nil {
				return err
			}
			return emit(batch)
		})
	}
}

// settleAccess finishes a statement that has succeeded. After a change of the catalog it ends the
// work, idle subscriptions included, that is no longer allowed.
func (x *execution) settleAccess(result *Result) *Result {
	defined, ok := x.planned.Statement.(*statement.Define)
	if !ok {
		if result.rows != nil {
			x.permit().guard(result)
		}
		return result
	}
	x.session.keepLogin(defined)
	x.w.activity.endForbidden()
	if defined.Token != "" {
		return resultOf(fieldsOf(defined), vector.OfStrings(types.Text, defined.Token))
	}
	return result
}

// withoutUnreadValues keeps a broken constraint from quoting stored values to a user who may update
// a table but not read it.
func (x *execution) withoutUnreadValues(err error) error {
	write, writes := x.planned.Statement.(*statement.Write)
	if err == nil || !writes {
		return err
	}
	code := sqlerr.CodeOf(err)
	if _, inCheck := errors.AsType[checkError](err); !inCheck && code != sqlerr.CheckViolation && code != sqlerr.UniqueViolation {
		return err
	}
	for _, step := range write.Steps {
		if step.Action == statement.Update && !x.session.mayRead(step.Table.Id) {
			return sqlerr.New(code, "the update violates a constraint of %s", step.Table.Label()).WithHint("with SELECT on it, the error shows the row")
		}
	}
	return err
}

func (a *activity) endForbidden() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, active := range a.byID {
		if err := active.permit.check(); err != nil {
			active.cancel(err)
		}
	}
}
