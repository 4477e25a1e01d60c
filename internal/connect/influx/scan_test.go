package influx

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/influxdata/line-protocol/v2/lineprotocol"
	"github.com/stretchr/testify/require"
)

const testNow = 42

// parsed is a line in a form that both parsers can give. A number is its bits.
type parsed struct {
	Parts []string
	Time  int64
}

func (p *parsed) add(parts ...any) {
	p.Parts = append(p.Parts, fmt.Sprintf("%q", fmt.Sprint(parts...)))
}

// ours gives nil for a line that is refused.
func ours(body string) (lines []*parsed) {
	plain := func(text []byte, escapes string) string { return string(unescape(text, escapes, new([]byte))) }
	for s := newScanner([]byte(body), time.Nanosecond, testNow); s.next(); {
		err := s.scan()
		name, tags, badSeries := splitSeries(s.series, nil)
		if err != nil || badSeries != nil {
			lines = append(lines, nil)
			continue
		}
		line := &parsed{Time: s.time}
		line.add(plain(name, measurementEscapes))
		for _, t := range tags {
			line.add(plain(t.key, keyEscapes), "=", plain(t.value, keyEscapes))
		}
		for _, f := range s.fields {
			if f.kind == stringKind {
				line.add(plain(f.key, keyEscapes), " is ", plain(f.text, stringEscapes))
			} else {
				line.add(plain(f.key, keyEscapes), f.kind, f.bits)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func theirs(d *lineprotocol.Decoder) *parsed {
	line := new(parsed)
	name, err := d.Measurement()
	if err != nil {
		return nil
	}
	line.add(string(name))
	for {
		key, value, err := d.NextTag()
		if err != nil {
			return nil
		} else if key == nil {
			break
		}
		line.add(string(key), "=", string(value))
	}
	for {
		name, value, err := d.NextField()
		if err != nil {
			return nil
		} else if name == nil {
			break
		}
		switch key := string(name); value.Kind() {
		case lineprotocol.String:
			line.add(key, " is ", value.StringV())
		case lineprotocol.Float:
			line.add(key, floatKind, math.Float64bits(value.FloatV()))
		case lineprotocol.Int:
			line.add(key, integerKind, uint64(value.IntV()))
		case lineprotocol.Uint:
			line.add(key, unsignedKind, value.UintV())
		default:
			line.add(key, boolKind, map[bool]uint64{true: 1}[value.BoolV()])
		}
	}
	at, err := d.Time(lineprotocol.Nanosecond, time.Unix(0, testNow))
	if line.Time = at.UnixNano(); err != nil {
		return nil
	}
	return line
}

func randomLine(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := func() string { return pick("a", "b", "ab", "é", `x\ y`, `x\,y`, `x\=y`, `x\y`, `"q`, "#", "1") }
	digits := func(most int) string {
		text := strconv.FormatUint(random.Uint64(), 10)
		return text[:1+random.IntN(min(most, len(text)))]
	}
	line := "m" + name()
	for range random.IntN(3) {
		line += "," + name() + "=" + name()
	}
	for i := range 1 + random.IntN(3) {
		sign := pick("", "-")
		line += map[bool]string{true: " ", false: ","}[i == 0] + name() + "=" + pick(
			sign+digits(20), sign+digits(9)+"."+digits(12), sign+"0.00"+digits(14), sign+"."+digits(3), sign+digits(3)+"e"+sign+digits(3), sign+"0",
			sign+digits(20)+"i", digits(20)+"u", pick("t", "T", "true", "True", "TRUE", "f", "F", "false", "False", "FALSE"),
			`"`+pick("", "a, b=c", `\"`, `\\`, `\x`, "é")+`"`)
	}
	return line + pick("", " 1700000000000000000", " -"+digits(18), " "+digits(18)+" ", "\r")
}

func TestScannerAgreesWithInfluxData(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	refused := 0
	for range 3000 {
		var lines []string
		for range 5 {
			line := randomLine(random)
			// A quote stays, since an open string would take in the next lines.
			if at := random.IntN(3 * len(line)); at < len(line) && line[at] < 0x80 && !strings.Contains(line, `"`) && at > 0 {
				line = line[:at] + []string{"", ",", " ", "=", "i", "-", "."}[random.IntN(7)] + line[at+1:]
			}
			lines = append(lines, line)
		}
		got := ours(strings.Join(lines, "\n"))
		require.Len(t, got, len(lines))
		for i, line := range lines {
			d := lineprotocol.NewDecoderWithBytes([]byte(line + "\n"))
			require.True(t, d.Next())
			require.Equal(t, theirs(d), got[i], "%q", line)
			if got[i] == nil {
				refused++
			}
		}
	}
	require.InDelta(t, 4000, refused, 3000)
}

func TestLinesAreNumberedThroughCommentsAndStrings(t *testing.T) {
	var numbers []int
	for s := newScanner([]byte("\ufeff# note\r\n\n  m s=\"a\nb\n\" 1\r\nm v=1\nm v=\nm v=2"), time.Second, 0); s.next(); {
		if s.scan() == nil {
			numbers = append(numbers, s.line)
		}
	}
	require.Equal(t, []int{3, 6, 8}, numbers)
}

func TestNumbersChangeKindOnlyExactly(t *testing.T) {
	for text, want := range map[string][2]bool{
		"2": {true, true}, "2.5": {false, true}, "1e300": {false, true}, "-7i": {true, true}, "9007199254740993i": {true, false},
		"7u": {true, true}, "18446744073709551615u": {false, false}, "true": {false, false},
	} {
		var f field
		require.NoError(t, f.parse([]byte(text)))
		other := f
		require.Equal(t, want, [2]bool{f.becomeInteger(), other.becomeFloat()}, text)
	}
}

// BenchmarkScan shows why InfluxData's parser is the oracle and not the product. An operation is a thousand lines.
func BenchmarkScan(b *testing.B) {
	var body []byte
	for i := range 1000 {
		body = fmt.Appendf(body, "cpu,hostname=host_%d,region=eu-west-1,datacenter=eu-west-1b,rack=67,os=Debian12,arch=x64,team=NYC,service=7", i%100)
		for field := range 10 {
			body = fmt.Appendf(body, "%cusage_%d=%d", ", "[1-min(field, 1)], field, i*field%100)
		}
		body = fmt.Appendf(body, " %d\n", 1700000000000000000+i/100)
	}
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			for s := newScanner(body, time.Nanosecond, 0); s.next(); {
				_ = s.scan()
			}
		}
	})
	b.Run("InfluxData", func(b *testing.B) {
		for b.Loop() {
			for d := lineprotocol.NewDecoderWithBytes(body); d.Next(); {
				for key, _, _ := d.NextField(); key != nil; {
					key, _, _ = d.NextField()
				}
				_, _ = d.Time(lineprotocol.Nanosecond, time.Time{})
			}
		}
	})
}
