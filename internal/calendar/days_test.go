package calendar

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDaysAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		year, month, day := int(random.Int32()-1<<30)>>random.IntN(28), random.IntN(60)-24, random.IntN(100)-30
		require.Equal(t, time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix()/SecondsPerDay, Days(year, month, day))
	}
}
