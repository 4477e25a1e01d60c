package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"freshet/internal/convert"
	"freshet/internal/jsonb"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/warehouse"
)

const (
	// patience is how long a client that has stopped reading may hold its statement.
	patience = time.Minute
	// parting is how long it may once that has been ended. A client that reads gets to learn why.
	parting = time.Second
)

// stream is the answer to a script, as lines of JSON. An object is an event and an array is a row:
//
//	{"done":{"command":"INSERT","affected":1,"last":false}}
//	{"head":{"columns":[{"name":"n","type":"bigint","class":"integer","key":false}],"push":false}}
//	["9007199254740993"]
//	{"done":{"command":"SELECT","affected":0,"last":true}}
//
// It ends with the last done or with an error, and otherwise was cut off. Every value is SQL's text
// for it, since a browser reads JSON's numbers as doubles.
type stream struct {
	answer      http.ResponseWriter
	control     *http.ResponseController
	lines, cell []byte
}

// event has one of its fields set.
type event struct {
	Head  *head    `json:"head,omitempty"`
	Done  *done    `json:"done,omitempty"`
	Error *failure `json:"error,omitempty"`
}

type head struct {
	Columns []column `json:"columns"`
	// Push says that the last two columns are _op and _cursor.
	Push bool `json:"push"`
}

type column struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Class string `json:"class"`
	Key   bool   `json:"key"`
}

type done struct {
	Command  string `json:"command"`
	Affected int64  `json:"affected"`
	Last     bool   `json:"last"`
}

type failure struct {
	Code    sqlerr.Code `json:"code"`
	Message string      `json:"message"`
	Hint    string      `json:"hint,omitempty"`
	// Position counts the script's characters from 1.
	Position int `json:"position,omitempty"`
}

func headOf(result *warehouse.Result) *head {
	columns := make([]column, len(result.Fields))
	for i, field := range result.Fields {
		columns[i] = column{field.Name, field.Type.String(), classOf(field.Type), field.Key}
	}
	return &head{columns, result.Endless}
}

// classOf is all that the page needs to know of a type, to align it and to chart it.
func classOf(t types.Type) string {
	switch {
	case t.IsInteger():
		return "integer"
	case t.IsNumber():
		return "number"
	case t.IsTimestamp() || t == types.Date:
		return "time"
	}
	return "other"
}

func failureOf(err error) *failure {
	if known, ok := errors.AsType[*sqlerr.Error](err); ok {
		return &failure{known.Code, known.Message, known.Hint, known.Position}
	}
	return &failure{Code: sqlerr.CodeOf(err), Message: err.Error()}
}

func newStream(answer http.ResponseWriter) *stream {
	answer.Header().Set("Content-Type", "application/x-ndjson")
	// nginx would otherwise hold a push query's changes back.
	answer.Header().Set("X-Accel-Buffering", "no")
	return &stream{answer: answer, control: http.NewResponseController(answer)}
}

func (s *stream) event(e event) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return s.send(context.Background(), append(line, '\n'))
}

func (s *stream) rows(running context.Context, rows *vector.Batch, zone *time.Location) error {
	s.lines = s.lines[:0]
	for row := range rows.Len {
		s.lines = append(s.lines, '[')
		for i, values := range rows.Cols {
			if i > 0 {
				s.lines = append(s.lines, ',')
			}
			if values.IsNull(row) {
				s.lines = append(s.lines, "null"...)
				continue
			}
			s.cell = convert.AppendText(s.cell[:0], values, row, zone)
			s.lines = jsonb.AppendQuoted(s.lines, s.cell)
		}
		s.lines = append(s.lines, "]\n"...)
	}
	return s.send(running, s.lines)
}

// send lifts its deadline again, since a push query may rest for any time.
func (s *stream) send(running context.Context, lines []byte) error {
	if err := s.control.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	write := func() error {
		if _, err := s.answer.Write(lines); err != nil {
			return err
		}
		return s.control.Flush()
	}
	// Setting a deadline fails only on a closed connection, where the write has failed too.
	hurry := func(error) { _ = s.control.SetWriteDeadline(time.Now().Add(parting)) }
	if err := warehouse.SendWhile(running, write, hurry); err != nil {
		return err
	}
	return s.control.SetWriteDeadline(time.Time{})
}
