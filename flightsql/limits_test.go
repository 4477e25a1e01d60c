package flightsql

import (
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
)

func TestWaitingResultsHaveALimit(t *testing.T) {
	waiting := newWaitingResults()
	defer waiting.closeAll()
	for range maxWaitingResults {
		_, err := waiting.add(noRows(), "")
		require.NoError(t, err)
	}
	_, err := waiting.add(noRows(), "")
	require.Equal(t, sqlerr.LimitExceeded, sqlerr.CodeOf(err))
	require.ErrorContains(t, err, "65536 results")
}

func TestValuesThatWereForgottenAreNotGuessed(t *testing.T) {
	f := start(t)
	first, err := f.Prepare(t.Context(), "SELECT ?::bigint")
	require.NoError(t, err)
	first.SetParameters(numbers(7))
	require.Equal(t, []string{"7"}, f.fetchInfo(first.Execute(t.Context())))
	for range maxPrepared {
		_, err := f.Prepare(t.Context(), "SELECT 1")
		require.NoError(t, err)
	}
	first.SetParameters(nil)
	_, err = first.Execute(t.Context())
	require.ErrorContains(t, err, "its last 256 prepared statements")
	first.SetParameters(numbers(8))
	require.Equal(t, []string{"8"}, f.fetchInfo(first.Execute(t.Context())))
}
