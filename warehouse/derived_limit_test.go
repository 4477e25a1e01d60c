package warehouse

import (
	"testing"

	"freshet/internal/sqlerr"
)

func TestARowPastALimitFailsOnlyItsReaders(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE STREAM sizes (k INT, n INT);
		CREATE MATERIALIZED VIEW bars AS SELECT k, repeat('x', n) FROM sizes;
		INSERT INTO sizes VALUES (1, 2), (2, 2000000000)`)
	h.expect("SELECT * FROM bars WHERE k = 1", "1 xx")
	h.refuses("SELECT * FROM bars", sqlerr.LimitExceeded)
	h.exec("DELETE FROM sizes WHERE k = 2")
	h.expect("SELECT * FROM bars", "1 xx")
}
