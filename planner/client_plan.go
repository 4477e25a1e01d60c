package planner

import (
	"cmp"
	"time"

	"freshet/internal/sqlerr"
	"freshet/planner/consume"
	"freshet/planner/lookup"
	"freshet/planner/statement"
)

// PlanSubstrait plans the query in a client's serialized Substrait plan. The plan states its
// parameters' types, so options.ParamTypes has no effect.
func PlanSubstrait(encoded string, catalog Catalog, options Options) (planned *Planned, err error) {
	defer sqlerr.Recover(&err)
	plan, params, err := consume.Plan([]byte(encoded), lookup.Resolver{Catalog: catalog, Path: options.SearchPath, Actor: options.Actor})
	if err != nil {
		return nil, err
	}
	options.Zone = cmp.Or(options.Zone, time.UTC)
	p, fields := &planning{Options: options}, plan.Fields()
	if err := p.finish(plan); err != nil {
		return nil, err
	}
	if err := p.requireReads(p.rows); err != nil {
		return nil, err
	}
	return &Planned{
		Statement: &statement.Query{Fields: fields, Rows: p.rows}, Params: params,
		Explain: outline{{plan: plan}}.onDemand(p.Zone),
	}, nil
}
