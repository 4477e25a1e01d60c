package picture

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/calendar"
)

// What each pattern gives is compared with PostgreSQL in exec/expr.

func TestATimeThatIsWrittenReadsBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	dates := []string{"YYYYMMDD", "FMDay, FMDDth Month Y,YYY AD", "IYYY-IW-ID", "IYYY/IDDD", "YYYY.DDD", "J", `YYYY "in" RM DD`}
	clocks := []string{" HH24MISS.US", " FMHH:MI:SS.FF6 a.m.", " SSSS US"}
	for range 5000 {
		source := dates[rng.IntN(len(dates))] + clocks[rng.IntN(len(clocks))] + " OF"
		m := Moment{Seconds: rng.Int64N(calendar.SecondsPerDay), Nanos: 1000 * rng.Int64N(1e6), Offset: 900 * (rng.Int64N(100) - 50)}
		m.SetDays(rng.Int64N(600_000) - 300_000)
		format := CompileTime(source)
		text := string(format.Append(nil, &m))
		got, err := format.Read(text)
		require.NoError(t, err, source)
		require.Equal(t, Reading{m.Days, m.Seconds*1e6 + m.Nanos/1000, m.Offset, true}, got, "%s as %s", text, source)
	}
}

func TestAnyFormatTakesAnyInput(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	pieces := strings.Split(`Y,YYY|YY|MM|Mon|RM|DD|IW|J|HH|MS|TZ|TZH|OF|FM|FX|TM|th|9|0|.|,|V|S|MI|PR|RN|L|"|\|-|+| |é|99999999999|PST`, "|")
	jumble := func() (s string) {
		for range rng.IntN(7) {
			s += pieces[rng.IntN(len(pieces))]
		}
		return s
	}
	for range 20_000 {
		source, text := jumble(), jumble()
		require.NotPanics(t, func() {
			format, m := CompileTime(source), Moment{}
			m.SetDays(int64(rng.Int32()) - 1<<30)
			format.Append(nil, &m)
			_, _ = format.Read(text)
			if number, err := CompileNumber(source); err == nil {
				number.Append(nil, []byte([]string{"0", "12", "NaN"}[rng.IntN(3)]), rng.IntN(2) == 0)
				number.AppendDigits(nil, text)
			}
		}, "%q and %q", source, text)
	}
}
