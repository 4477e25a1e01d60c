package pgwire_test

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"
)

func TestPgxLooksTypesUp(t *testing.T) {
	conn := connect(t)
	found, err := conn.LoadType(t.Context(), "_timestamptz")
	require.NoError(t, err)
	require.EqualValues(t, pgtype.TimestamptzArrayOID, found.OID)
	require.EqualValues(t, pgtype.TimestamptzOID, found.Codec.(*pgtype.ArrayCodec).ElementType.OID)

	_, err = conn.LoadType(t.Context(), "hstore")
	require.ErrorContains(t, err, `type "hstore" does not exist`)

	_, err = conn.LoadTypes(t.Context(), []string{"pg_catalog._int4"})
	require.NoError(t, err)
}
