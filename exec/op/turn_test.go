package op_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/exec/op"
)

// A batch here takes at least 50 µs, so a busy machine only lowers the count. Left to Go's
// scheduler, each execution does about 200 or more between two turns of the writer.
func TestAWriterWaitsForFewBatchesOfEachExecution(t *testing.T) {
	const executions, turns, batchTime = 20, 50, 50 * time.Microsecond
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var rivals, batches atomic.Int64
	var running sync.WaitGroup
	defer running.Wait()
	life, stop := context.WithCancel(t.Context())
	defer stop()
	rivals.Store(executions)
	for range executions {
		ctx := op.NewContext(life, nil)
		ctx.Turns = op.NewTurns(&rivals)
		running.Go(func() {
			for ; ctx.Interrupted() == nil; batches.Add(1) {
				for began := time.Now(); time.Since(began) < batchTime; {
					continue
				}
			}
		})
	}
	for range turns {
		runtime.Gosched()
	}
	require.Greater(t, batches.Load(), int64(turns))
	require.Less(t, batches.Load()/turns/executions, int64(10))
}
