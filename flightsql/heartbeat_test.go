package flightsql

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"freshet/internal/arrowconv"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestAFeedBeatsUntilItIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent []int64
		schema := arrowconv.Schema([]types.Field{{Name: "n", Type: types.Int64}}, time.UTC)
		f, err := openFeed(arrowconv.NewEncoder(schema, func(batch arrow.RecordBatch) error {
			sent = append(sent, batch.NumRows())
			return nil
		}))
		require.NoError(t, err)
		require.NoError(t, f.send(&vector.Batch{Len: 1, Cols: []*vector.Vector{vector.Of(types.Int64, int64(7))}}))
		time.Sleep(2*heartbeatInterval + time.Second)
		f.close()
		time.Sleep(2 * heartbeatInterval)
		require.Equal(t, []int64{0, 1, 0, 0}, sent)
	})
}
