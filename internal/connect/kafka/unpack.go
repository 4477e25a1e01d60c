package kafka

import (
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// A fetch asks each broker for a size between these, and for one part in fetchParts of it from a partition.
	leastFetchBytes = 16 << 10
	mostFetchBytes  = 4 << 20
	fetchParts      = 4
	// Between two polls, batches may unpack to roomBytes, or one part in roomParts of the budget if that is less.
	roomBytes = 32 << 20
	roomParts = 64
	// The batch that crosses that line may be this large.
	batchBytes = 256 << 20
	batchParts = 8
)

// unpacker bounds what fetches unpack to, which can be a thousand times their size. The client
// fetches a batch that is refused again, so the fetches shrink until few are.
type unpacker struct {
	codecs           kgo.Decompressor
	room, batchLimit int64
	unpacked         atomic.Int64
	// fetchBytes belongs to the goroutine that polls.
	fetchBytes int32
}

var errNoRoom = errors.New("the batch must wait for those before it")

func newUnpacker(c cluster, budget int64) (*unpacker, error) {
	u := &unpacker{room: min(roomBytes, budget/roomParts), batchLimit: min(batchBytes, budget/batchParts), fetchBytes: mostFetchBytes}
	// Only a client makes a decompressor that has a limit.
	client, disconnect, err := c.dial(kgo.MaxDecompressBatchBytes(int(u.batchLimit)))
	if err != nil {
		return nil, err
	}
	defer disconnect()
	u.codecs = client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	return u, nil
}

func (u *unpacker) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if u.unpacked.Load() > u.room {
		return nil, errNoRoom
	}
	batch, err := u.codecs.Decompress(packed, codec)
	u.unpacked.Add(int64(len(batch)))
	return batch, err
}

// polled makes room again, and sizes the next fetches by how much the last ones took.
func (u *unpacker) polled(client *kgo.Client) {
	switch unpacked := u.unpacked.Swap(0); {
	case unpacked > u.room:
		u.fetchBytes = max(u.fetchBytes/2, leastFetchBytes)
	case unpacked < u.room/4:
		u.fetchBytes = min(u.fetchBytes*2, mostFetchBytes)
	}
	client.UpdateFetchMaxBytes(u.fetchBytes, u.fetchBytes/fetchParts)
}
