package pgcatalog

import (
	"hash/crc32"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKeysThatHashAlikeGetTheirOwnOIDs(t *testing.T) {
	const one, other = "plumless", "buckeroo"
	require.Equal(t, crc32.ChecksumIEEE([]byte(one)), crc32.ChecksumIEEE([]byte(other)))

	m := &model{hashed: map[string]int64{}, taken: map[int64]bool{}}
	first, second := m.oidOf(one), m.oidOf(other)
	require.NotEqual(t, first, second)
	require.Equal(t, []int64{first, second}, []int64{m.oidOf(one), m.oidOf(other)})
	require.LessOrEqual(t, max(first, second), int64(math.MaxInt32))
}

func TestFixedOIDsAreDistinct(t *testing.T) {
	seen := map[int64]bool{catalogOID: true, publicOID: true}
	fixed := []int64{}
	for _, table := range tables {
		fixed = append(fixed, table.oid)
	}
	for _, r := range typeRoutines {
		fixed = append(fixed, r.oid)
	}
	for _, oid := range fixed {
		require.False(t, seen[oid], oid)
		require.Less(t, oid, int64(firstTableOID))
		seen[oid] = true
	}
}
