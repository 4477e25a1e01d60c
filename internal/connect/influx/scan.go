package influx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"freshet/warehouse"
)

// point is one line. Its slices lie in the request's body, with their escapes.
//
//	measurement,tag=value,tag=value field=1.5,field=2i,field=3u,field=true,field="text" 1700000000
//	\----------- series ----------/
type point struct {
	line int
	// series is not yet checked, since most lines repeat one that has been.
	series []byte
	fields []field
	// time is in nanoseconds.
	time int64
}

// scanner reads a body's lines. It allocates nothing for a line, and a key or a time that repeats
// that of the line before costs one comparison.
type scanner struct {
	body []byte
	unit time.Duration
	// now is the time of a line that has none.
	now int64

	point
	// The line lies in body[start:end], and lastLine numbers its end: a string may hold line breaks.
	start, end, lastLine int
	// stamp is the last time that was read, and stampTime its value.
	stamp     []byte
	stampTime int64
	// usedNow says that some line has had no time.
	usedNow bool
}

func newScanner(body []byte, unit time.Duration, now int64) *scanner {
	return &scanner{body: bytes.TrimPrefix(body, []byte("\ufeff")), unit: unit, now: now, end: -1}
}

// next moves to a line that is neither empty nor a comment, if there is one.
func (s *scanner) next() bool {
	for s.end+1 < len(s.body) {
		s.start = s.end + 1
		s.endLineFrom(s.start)
		s.lastLine++
		s.line = s.lastLine
		if s.start = s.skipBlanks(s.start); s.start < s.end && s.body[s.start] != '#' {
			return true
		}
	}
	return false
}

func (s *scanner) endLineFrom(at int) {
	if n := bytes.IndexByte(s.body[at:], '\n'); n >= 0 {
		s.end = at + n
	} else {
		s.end = len(s.body)
	}
}

func isBlank(c byte) bool { return c == ' ' || c == '\r' || c == '\t' }

func (s *scanner) skipBlanks(at int) int {
	for at < s.end && isBlank(s.body[at]) {
		at++
	}
	return at
}

// syntaxError is a line that is not line protocol, whatever the tables are.
type syntaxError struct {
	text   []byte
	reason error
}

func (e syntaxError) Error() string {
	return fmt.Sprintf("unable to parse %.200q: %s", e.text, e.reason)
}

func (s *scanner) malformed(reason error) error { return syntaxError{s.body[s.start:s.end], reason} }

var (
	errNoFields     = errors.New("a line needs at least one field")
	errNoPair       = errors.New("a field must be a key, '=' and a value")
	errOpenString   = errors.New("a string has no closing quote")
	errAfterString  = errors.New("a string's closing quote must end its field")
	errBadTime      = errors.New("the timestamp must be an integer, and end the line")
	errTimeRange    = errors.New("the timestamp is outside the years 1678 to 2261; check the precision")
	errTooManyPairs = fmt.Errorf("a line may have at most %d tags and fields", warehouse.MaxColumns)
)

// scan reads the line into s.point.
func (s *scanner) scan() (err error) {
	n := indexUnescaped(s.body[s.start:s.end], ' ')
	if n < 0 {
		return errNoFields
	}
	s.series = s.body[s.start : s.start+n]
	at := s.skipBlanks(s.start + n)
	if at == s.end {
		return errNoFields
	}
	for count := 0; ; at++ {
		if count == cap(s.fields) {
			s.fields = append(s.fields[:count], field{})
		}
		if count++; count > warehouse.MaxColumns {
			return errTooManyPairs
		}
		// The field still has the key of an earlier line.
		s.fields = s.fields[:count]
		if at, err = s.scanField(&s.fields[count-1], at); err != nil {
			return err
		}
		if at == s.end || s.body[at] != ',' {
			return s.scanTime(s.skipBlanks(at))
		}
	}
}

// scanField returns where the field ends: at a comma, a blank or the end of the line.
func (s *scanner) scanField(f *field, at int) (int, error) {
	rest := s.body[at:s.end]
	n := len(f.key)
	if n == 0 || n >= len(rest) || rest[n] != '=' || !bytes.Equal(rest[:n], f.key) {
		if n = indexUnescaped(rest, '='); n <= 0 || indexUnescaped(rest[:n], ' ') >= 0 || indexUnescaped(rest[:n], ',') >= 0 {
			return 0, errNoPair
		}
		f.key = rest[:n]
	}
	at, rest = at+n+1, rest[n+1:]
	if n = f.scanShortNumber(rest); n > 0 {
		return at + n, nil
	}
	if len(rest) > 0 && rest[0] == '"' {
		return s.scanString(f, at+1)
	}
	for n < len(rest) && !endsValue(rest[n]) {
		n++
	}
	return at + n, f.parse(rest[:n])
}

func (s *scanner) scanString(f *field, start int) (int, error) {
	at := start
	for ; at < len(s.body) && s.body[at] != '"'; at++ {
		if s.body[at] == '\\' {
			at++
		}
	}
	if at >= len(s.body) {
		return 0, errOpenString
	}
	if at > s.end {
		s.lastLine += bytes.Count(s.body[s.end:at], []byte{'\n'})
		s.endLineFrom(at)
	}
	f.kind, f.text = stringKind, s.body[start:at]
	if at++; at < s.end && !endsValue(s.body[at]) {
		return 0, errAfterString
	}
	return at, checkText(f.text)
}

func (s *scanner) scanTime(at int) error {
	end := s.end
	for end > at && isBlank(s.body[end-1]) {
		end--
	}
	stamp := s.body[at:end]
	if len(stamp) == 0 {
		s.time, s.usedNow = s.now, true
		return nil
	}
	if !bytes.Equal(stamp, s.stamp) {
		ticks, err := strconv.ParseInt(string(stamp), 10, 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return errBadTime
		}
		if limit := (math.MaxInt64 - 1) / int64(s.unit); ticks > limit || ticks < -limit {
			return errTimeRange
		}
		s.stamp, s.stampTime = stamp, ticks*int64(s.unit)
	}
	s.time = s.stampTime
	return nil
}
