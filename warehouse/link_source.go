package warehouse

import (
	"context"
	"strings"
	"time"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/warehouse/inflow"
)

// OpenSource returns where one of Links commits, at its last position.
func (w *Warehouse) OpenSource(ctx context.Context, source *catalogpb.Object) (target *inflow.Target, err error) {
	site := inflow.Site{Store: w.store, Budget: w.budget, Work: w.work, Admit: w.admit, RulesOf: w.sourceRulesOf}
	err = w.work(ctx, func(ctx context.Context) error {
		target, err = site.Open(ctx, source)
		return err
	})
	return target, err
}

// sourceRules lends an intake's two halves to a source: one is given no column, and the other all.
type sourceRules struct{ defaults, checks *intake }

func (w *Warehouse) sourceRulesOf(def *catalogpb.Table) (_ inflow.Rules, err error) {
	var rules sourceRules
	session, inputs := w.NewSession(), make([]int, len(def.Declared()))
	for i := range inputs {
		inputs[i] = i
	}
	if rules.defaults, err = session.newIntake(def, nil, session.Zone(), time.Now()); err == nil {
		rules.checks, err = session.newIntake(def, inputs, session.Zone(), time.Now())
	}
	return rules, err
}

func (r sourceRules) Begin() error {
	now := time.Now()
	if err := r.defaults.compileRules(now); err != nil {
		return err
	}
	return r.checks.compileRules(now)
}

func (r sourceRules) Default(column, rows int) (*vector.Vector, error) {
	return r.defaults.column(column, &vector.Batch{Len: rows})
}

// Check leaves the number out of an error about a lone row, which a reject places better.
func (r sourceRules) Check(rows *vector.Batch) error {
	r.checks.seen = 0
	err := r.checks.prepare(rows)
	if err == nil || rows.Len > 1 {
		return err
	}
	return sqlerr.New(sqlerr.CodeOf(err), "%s", strings.TrimLeft(strings.TrimPrefix(err.Error(), "row 1"), ",: "))
}
