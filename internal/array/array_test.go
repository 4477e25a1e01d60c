package array_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/array"
	"freshet/internal/compare"
	"freshet/internal/compare/comparetest"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestArraysKeepTheirElementsAndTheirOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, element := range comparetest.Types {
		layout, order := array.LayoutOf(element), compare.ByteOrder(types.ArrayOf(element))
		for range 500 {
			column := comparetest.Random(rng, element, 1+rng.IntN(6))
			split := rng.IntN(column.Len + 1)
			whole := array.Pack(nil, column.Vector, 0, column.Len)
			require.Equal(t, column.Len, layout.Len(whole))

			unpacked := vector.New(element)
			array.Unpack(unpacked, whole)
			require.Equal(t, whole, array.Pack(nil, unpacked, 0, unpacked.Len))
			for row := range column.Len {
				require.Zero(t, compare.Rows(column.Vector, row, unpacked, row))
			}

			first, rest := layout.Cut(whole, split)
			require.True(t, bytes.Equal(rest, array.Pack(nil, column.Vector, split, column.Len)))
			require.Equal(t, slices.Compare(column.Ranks[:split], column.Ranks[split:]), order(first, rest), element)
		}
	}
}

func TestAnyBytesCanBeRead(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, element := range comparetest.Types {
		for range 200 {
			packed := make([]byte, rng.IntN(40))
			for i := range packed {
				packed[i] = byte(rng.IntN(4))
			}
			unpacked := vector.New(element)
			array.Unpack(unpacked, packed)
			require.Equal(t, array.LayoutOf(element).Len(packed), unpacked.Len)
		}
	}
}
