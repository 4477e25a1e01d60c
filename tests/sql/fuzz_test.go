package sql_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

// FuzzSubstraitPlan wants each plan to run, or to fail with an error that blames it.
func FuzzSubstraitPlan(f *testing.F) {
	w, err := warehouse.Open(warehouse.Config{Dir: f.TempDir(), Memory: 256 << 20})
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, w.Close()) })
	r := &runner{warehouse: w, session: w.NewSession()}
	_, err = r.session.ExecuteScript(f.Context(), damagedTables)
	require.NoError(f, err)
	for _, sql := range soundQueries {
		encoded, err := r.serializedPlan(f.Context(), sql)
		require.NoError(f, err)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if err := r.runPlan(t.Context(), encoded); err != nil {
			require.NotEqual(t, sqlerr.Internal, sqlerr.CodeOf(err), err)
		}
	})
}
