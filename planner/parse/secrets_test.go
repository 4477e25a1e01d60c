package parse

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRedactLeavesOutTheOptionsOfALink(t *testing.T) {
	require.Equal(t, `CREATE SINK s FROM t WITH (***)`, Redact(`CREATE SINK s FROM t WITH (password = hunter2, pin = 1234)`))
}

func TestRedactBlanksEachKindOfLiteral(t *testing.T) {
	for _, literal := range []string{`'it''s'`, `E'a\'b'`, `$x$a$x$`, `U&'a'`, "'a'\n'b'"} {
		require.Equal(t, `ALTER USER "é" PASSWORD '***' LOGIN`, Redact(`ALTER USER "é" PASSWORD `+literal+` LOGIN`), literal)
	}
}
