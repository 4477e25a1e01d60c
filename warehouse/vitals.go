package warehouse

import (
	"time"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/wait"
	"freshet/proto/catalogpb"
	"freshet/warehouse/monitor"
)

// fullDiskBytes is too little free space for the log to go on.
const fullDiskBytes = 1 << 20

// WritesStopped returns why writes fail or hang, or nil if they get through.
func (w *Warehouse) WritesStopped() error {
	if w.life.Err() != nil {
		return errShutdown
	}
	if err := w.store.WritesStopped(time.Now()); err != nil {
		return err
	}
	free, _, err := w.fs.Space(w.dir)
	if err == nil && free < fullDiskBytes {
		return sqlerr.New(sqlerr.DiskFull, "the disk is full: %d bytes are free", free)
	}
	return err
}

// watchVitals takes the samples that growth and a hanging disk are judged by, until the warehouse closes.
func (w *Warehouse) watchVitals() {
	wait.Every(w.life, time.Second, func() {
		now := time.Now()
		_ = w.store.WritesStopped(now) // Whoever asks next gets the answer.
		w.growth.Sample(now, idsOf(w.store.Catalog().Tables()), w.diskBytes)
	})
}

// diskBytes takes a local lake to share the data folder's disk.
func (w *Warehouse) diskBytes(id uint64) int64 {
	bytes := w.store.DiskBytes(id)
	if w.lakeIsLocal {
		for _, file := range w.lake.Files(id) {
			bytes += file.Bytes
		}
	}
	return bytes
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
		daysUntilFull = valueIf(err == nil, float64(free)/float64(total))
	}
	return valueIf(anyKnown, total), daysUntilFull
}

var (
	outlookFields = append(bigintFields("growth_bytes_per_day"), typed(types.Float64, "days_until_full")...)

	serverTable = newSystemTable(SystemSchema, "server", describeServer,
		typed(types.TimestampTZ, "started"), textFields("writes_stopped"), bigintFields("disk_free_bytes", "disk_total_bytes"), outlookFields,
		bigintFields("memory_budget_bytes", "memory_used_bytes", "subscriptions", "statements", "failed_statements", "slow_statements"))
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
	d.add(w.started, stopped, valueIf(err == nil, int64(free)), valueIf(err == nil, int64(total)), growth, daysUntilFull,
		w.budget.Limit(), w.budget.Used(), w.quotas.subscriptions.Status().Used, ended.All, ended.Failed, ended.Slow)
	return nil
}
