package warehouse

import (
	"time"

	"freshet/internal/quota"
	"freshet/internal/types"
	"freshet/proto/catalogpb"
	"freshet/warehouse/monitor"
	"freshet/warehouse/system"
)

var (
	outlookFields = append(system.Bigints("growth_bytes_per_day"), system.Typed(types.Float64, "days_until_full")...)

	serverTable = newSystemTable("server", describeServer,
		system.Typed(types.TimestampTZ, "started"), system.Texts("writes_stopped"), system.Bigints("disk_free_bytes", "disk_total_bytes"), outlookFields,
		system.Bigints("memory_budget_bytes", "memory_used_bytes", "subscriptions", "statements", "failed_statements", "slow_statements"))
)

func describeServer(d *describer) error {
	w := d.w
	var stopped any
	if err := w.WritesStopped(); err != nil {
		stopped = err.Error()
	}
	var ended monitor.Tally
	for _, tally := range w.activity.tallies() {
		ended.All, ended.Failed, ended.Slow = ended.All+tally.All, ended.Failed+tally.Failed, ended.Slow+tally.Slow
	}
	free, total, err := w.fs.Space(w.dir)
	growth, daysUntilFull := w.outlook(d.catalog.stored.Tables()...)
	d.Add(w.started, stopped, system.ValueIf(err == nil, int64(free)), system.ValueIf(err == nil, int64(total)), growth, daysUntilFull,
		w.budget.Limit(), w.budget.Used(), w.quotas.subscriptions.Status().Used, ended.All, ended.Failed, ended.Slow)
	return nil
}

// outlook returns the columns growth_bytes_per_day and days_until_full, for some tables together.
func (w *Warehouse) outlook(tables ...*catalogpb.Table) (growth, daysUntilFull any) {
	now, total, anyKnown := time.Now(), int64(0), false
	for _, def := range tables {
		rate, known := w.growth.PerDay(now, def.Id, w.diskBytes(def.Id))
		total, anyKnown = total+rate, anyKnown || known
	}
	if total > 0 {
		free, _, err := w.fs.Space(w.dir)
		daysUntilFull = system.ValueIf(err == nil, float64(free)/float64(total))
	}
	return system.ValueIf(anyKnown, total), daysUntilFull
}

var limitsTable = newSystemTable("limits", describeLimits, system.Texts("name"), system.Bigints("used", "maximum", "refused"))

func describeLimits(d *describer) error {
	all := d.w.quotas
	for _, q := range []*quota.Quota{all.Flight, all.Postgres, all.HTTP, all.subscriptions} {
		status := q.Status()
		d.Add(status.Name, status.Used, status.Limit, status.Refused)
	}
	return nil
}
