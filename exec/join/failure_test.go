package join

import (
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/exec/op"
)

var errInput = errors.New("the input failed")

// failing is an input that fails when a countdown of its opens and batches ends, and that counts
// its open streams.
type failing struct {
	op.Operator
	countdown, open *atomic.Int64
}

type failingStream struct {
	op.StoredStream
	open *atomic.Int64
}

func (f failing) tick() error {
	if f.countdown.Add(-1) == 0 {
		return errInput
	}
	return nil
}

func (f failing) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	if err := f.tick(); err != nil {
		return nil, err
	}
	input, err := f.Operator.Open(ctx, need)
	f.open.Add(1)
	step := func(b *op.Batch) (*op.Batch, error) {
		if err := f.tick(); err != nil {
			return nil, err
		}
		return b, nil
	}
	return failingStream{op.Transform(input, func() op.Step { return step }), f.open}, err
}

func (s failingStream) Close() {
	s.open.Add(-1)
	s.StoredStream.Close()
}

func TestEachFailureOfAnInputIsReportedAndLeavesNothingOpen(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, rng *rand.Rand) {
		var countdown, open atomic.Int64
		input := func() op.Operator {
			read, _ := readTicks(rng, randomTicks(rng, oneOf(rng, 1, 1, 2), 50, 100, 2))
			return failing{read, &countdown, &open}
		}
		o := NewAsof(input(), input(), randomSpec(rng, 1))
		if rng.IntN(2) == 0 {
			o = NewHash(input(), input(), Hash{Kind: oneOf(rng, Inner, Left, Full, Anti, RightSemi), Keys: on(1, 1)})
		}
		ctx := anyContext(t, rng)
		for call := int64(1); ; call++ {
			countdown.Store(call)
			_, err := exectest.Try(ctx, o, op.NeedAll(o))
			require.Zero(t, open.Load())
			if countdown.Load() > 0 {
				require.NoError(t, err)
				return
			}
			require.ErrorIs(t, err, errInput)
		}
	})
}
