package tslsm

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/internal/vfs/faultfs"
	"freshet/proto/catalogpb"
)

// sequences is each counter's value, by its object's key.
type sequences map[string]int64

func sequencesOf(t *testing.T, s *Store) sequences {
	found := sequences{}
	for _, object := range s.Catalog().Objects() {
		require.NoError(t, s.Count(object.Key(), func(c *Counter) error {
			found[object.Key()] = c.Value
			return nil
		}))
	}
	return found
}

// changeSequences makes one commit, and returns what it is meant to leave. Some also add a row,
// which keeps the log from being cut, so that recovery meets commits that the manifest has.
func changeSequences(s *Store, random *rand.Rand, before sequences) (after sequences, err error) {
	object := &catalogpb.Object{Name: strconv.Itoa(random.IntN(3)), Definition: &catalogpb.Object_Sequence{Sequence: new(catalogpb.Sequence)}}
	key, tx := object.Key(), s.Begin()
	defer tx.Abort()
	after = maps.Clone(before)
	switch _, exists := after[key]; {
	case !exists:
		after[key] = random.Int64N(100)
		tx.Put(object)
		tx.SetCounter(key, Counter{Value: after[key]})
	case random.IntN(4) == 0:
		delete(after, key)
		tx.Remove(key)
	default:
		after[key] += 1 + random.Int64N(9)
		err = s.Count(key, func(c *Counter) error {
			c.Value = after[key]
			return nil
		})
	}
	if err == nil && random.IntN(5) == 0 {
		def := s.Catalog().Find("public", "t")
		if def == nil {
			def = tx.Create(newDef())
		}
		err = tx.Append(ctx, def, batchOf(def, []exectest.Row{{int64(1), "a", int64(1), int64(1), int64(1)}}))
	}
	var receipt Receipt
	if err == nil {
		receipt, err = tx.Commit(ctx)
	}
	if err == nil {
		err = receipt.Wait()
	}
	return after, err
}

func playSequences(seed uint64, fs *faultfs.FS) (acknowledged, intended sequences) {
	acknowledged, intended = sequences{}, sequences{}
	s, err := Open(testOptions(fs))
	if err != nil {
		return acknowledged, intended
	}
	defer s.Close()
	random := rand.New(rand.NewPCG(seed, 0))
	for step := 0; step < 20 && err == nil; step++ {
		if intended, err = changeSequences(s, random, acknowledged); err == nil {
			if acknowledged = intended; random.IntN(5) == 0 {
				err = s.persist()
			}
		}
	}
	return acknowledged, intended
}

func TestObjectsAndCountersSurviveEachFault(t *testing.T) {
	for seed := range exectest.Trials(3) {
		synctest.Test(t, func(t *testing.T) {
			whole := faultfs.New(seed)
			playSequences(seed, whole)
			for call := 1; call <= whole.Calls()+1; call++ {
				for _, fault := range []func(*faultfs.FS, int){(*faultfs.FS).PowerOffAt, (*faultfs.FS).FailAt} {
					fs := faultfs.New(seed + uint64(call))
					fault(fs, call)
					acknowledged, intended := playSequences(seed, fs)
					s := open(t, testOptions(fs.Restart()))
					require.Contains(t, []sequences{acknowledged, intended}, sequencesOf(t, s), "seed %d, call %d", seed, call)
					require.NoError(t, s.Close())
				}
			}
		})
	}
}
