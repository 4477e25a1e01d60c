package warehouse

import (
	"time"

	"freshet/internal/sqlerr"
	"freshet/internal/wait"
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
