package influx

import (
	"bytes"
	"errors"
	"strings"

	"freshet/internal/pgtypes"
	"freshet/warehouse"
)

// What a backslash escapes. Before any other character it stands for itself, as in InfluxDB.
const (
	measurementEscapes = ", "
	keyEscapes         = ",= "
	stringEscapes      = `"\`
)

// tag keeps its escapes.
type tag struct{ key, value []byte }

var (
	errNoMeasurement = errors.New("a line must start with a measurement")
	errNoTag         = errors.New("a tag must be a key, '=' and a value")
	errNoText        = errors.New("text must be UTF-8, with no NUL character")
)

// splitSeries appends the tags of a line's series to tags.
func splitSeries(series []byte, tags []tag) (measurement []byte, _ []tag, err error) {
	measurement, series, more := cutUnescaped(series, ',')
	if len(measurement) == 0 {
		return nil, tags, errNoMeasurement
	}
	for more {
		var pair []byte
		pair, series, more = cutUnescaped(series, ',')
		key, value, _ := cutUnescaped(pair, '=')
		if len(key) == 0 || len(value) == 0 || indexUnescaped(value, '=') >= 0 {
			return nil, tags, errNoTag
		}
		if tags = append(tags, tag{key, value}); len(tags) > warehouse.MaxColumns {
			return nil, tags, errTooManyPairs
		}
	}
	return measurement, tags, nil
}

func checkText(text []byte) error {
	if !pgtypes.IsText(text) {
		return errNoText
	}
	return nil
}

// indexUnescaped finds the first c that follows no backslash, or returns -1.
func indexUnescaped(text []byte, c byte) int {
	for from := 0; ; {
		n := bytes.IndexByte(text[from:], c)
		if n < 0 {
			return -1
		}
		if from += n; from == 0 || text[from-1] != '\\' {
			return from
		}
		from++
	}
}

func cutUnescaped(text []byte, c byte) (before, after []byte, found bool) {
	if at := indexUnescaped(text, c); at >= 0 {
		return text[:at], text[at+1:], true
	}
	return text, nil, false
}

// unescape returns text itself if it has no backslash, and otherwise uses the memory of scratch.
func unescape(text []byte, escapes string, scratch *[]byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	plain := (*scratch)[:0]
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(escapes, text[i+1]) >= 0 {
			i++
		}
		plain = append(plain, text[i])
	}
	*scratch = plain
	return plain
}
