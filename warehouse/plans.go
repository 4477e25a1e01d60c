package warehouse

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"freshet/internal/access"
	"freshet/internal/types"
	"freshet/planner"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/settings"
)

// planKey is what a plan depends on, besides the catalog.
type planKey struct {
	// sql is the statement's text, or if isSubstrait the bytes of a client's plan.
	sql                    string
	isSubstrait            bool
	paramTypes, zone, path string
	// user is the one whose rights were checked.
	user string
	// inPlace spells execution.inPlace.
	inPlace string
}

// plannedStatement is a plan and the conditions under which it holds, which never change.
type plannedStatement struct {
	*planner.Planned
	key planKey
	// paramTypes is what key spells.
	paramTypes     []types.Type
	catalogVersion uint64
	needs          []access.Need
	// estimates is the rows of each table whose size the planner asked for, by id.
	estimates map[uint64]int64

	// hasRun and rowWriters serve an INSERT of one row. Sessions share the writers, so that many
	// clients in turn use a few that are in the processor's cache.
	hasRun     atomic.Bool
	rowWriters sync.Pool
}

func (p *plannedStatement) sql() string {
	if p.key.isSubstrait {
		return "-- a Substrait plan"
	}
	return p.key.sql
}

func (p *plannedStatement) isEndless() bool {
	query, ok := p.Statement.(*statement.Query)
	return ok && query.Emit != nil
}

// The cache forgets plans at random past maxCachedPlans, and keeps no text past maxCachedText,
// which is data more than it is a statement.
const (
	maxCachedPlans = 1024
	maxCachedText  = 8 << 10
)

type planCache struct {
	mu    sync.RWMutex
	plans map[planKey]*plannedStatement
}

func (c *planCache) get(key planKey) *plannedStatement {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.plans[key]
}

func (c *planCache) put(p *plannedStatement) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.plans == nil {
		c.plans = map[planKey]*plannedStatement{}
	}
	for key := range c.plans {
		if len(c.plans) < maxCachedPlans {
			break
		}
		delete(c.plans, key)
	}
	c.plans[p.key] = p
}

// plan returns a statement's plan under a catalog: known, if that is not nil and still holds,
// or a cached one, or a new one.
func (w *Warehouse) plan(tables *tslsm.Catalog, key planKey, paramTypes []types.Type, s settings.Values, inPlace []uint64, known *plannedStatement) (*plannedStatement, error) {
	key.zone, key.path, key.user = s.Zone.String(), s.PathText, s.Login.User
	if key.inPlace = ""; inPlace != nil {
		key.inPlace = fmt.Sprint(inPlace)
	}
	if known != nil && slices.Equal(known.paramTypes, paramTypes) {
		key.paramTypes = known.key.paramTypes
	} else {
		key.paramTypes = fmt.Sprint(paramTypes)
	}
	if w.holds(known, key, tables) {
		return known, nil
	}
	if cached := w.plans.get(key); w.holds(cached, key, tables) {
		return cached, nil
	}
	p := &plannedStatement{key: key, paramTypes: paramTypes, catalogVersion: tables.Version(), estimates: map[uint64]int64{}}
	var err error
	planText, actor := planner.Plan, s.Login.Actor(tables)
	if key.isSubstrait {
		planText = planner.PlanSubstrait
	}
	p.Planned, err = planText(key.sql, catalog{tables}, planner.Options{
		ParamTypes: paramTypes, Zone: s.Zone, SearchPath: s.Path, DisableRules: w.tuning.DisableRules,
		Actor: actor, InPlace: inPlace, CheckSetting: settings.Check,
		EstimateRows: func(def *catalogpb.Table) int64 {
			if def.Attachment != nil {
				return def.Attachment.Rows
			}
			if _, known := p.estimates[def.Id]; !known {
				p.estimates[def.Id] = w.estimateRows(def.Id)
			}
			return p.estimates[def.Id]
		},
		Sample: func(def *catalogpb.Table) planner.Sample { return w.sample(def) },
	})
	if err != nil {
		return nil, err
	}
	p.needs = actor.Needs()
	if isReusable(p.Statement) && len(key.sql) <= maxCachedText {
		w.plans.put(p)
	}
	return p, nil
}

func isReusable(s statement.Statement) bool {
	switch s.(type) {
	case *statement.Query, *statement.Write:
		return true
	}
	return false
}

// holds reports whether a plan may be used again. One that rests on a table's size may until that
// has doubled or halved.
func (w *Warehouse) holds(p *plannedStatement, key planKey, tables *tslsm.Catalog) bool {
	if p == nil || p.key != key || p.catalogVersion != tables.Version() {
		return false
	}
	for id, then := range p.estimates {
		if now := w.estimateRows(id); now > 2*then || then > 2*now {
			return false
		}
	}
	return true
}

func (w *Warehouse) estimateRows(id uint64) int64 {
	snapshot := w.store.Snapshot()
	defer snapshot.Release()
	if snapshot.Catalog().Table(id) == nil {
		return 0
	}
	return snapshot.Source(id).Estimate().Rows
}
