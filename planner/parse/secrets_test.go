package parse

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRedactBlanksEachKindOfLiteral(t *testing.T) {
	for _, literal := range []string{`'it''s'`, `E'a\'b'`, `$x$a$x$`, `U&'a'`, "'a'\n'b'"} {
		require.Equal(t, `ALTER USER "é" PASSWORD '***' LOGIN`, Redact(`ALTER USER "é" PASSWORD `+literal+` LOGIN`), literal)
	}
}
