package warehouse

import "testing"

func TestALakeThatMissedExportsIsMadeAgain(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (k INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4)")
	h.checkLake()
	h.config.LakeURL = t.TempDir()
	h.restart()
	h.exec("DELETE FROM t WHERE k = 1; VACUUM")
	h.config.LakeURL = ""
	h.restart()
	h.checkLake()
}
