package console

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/dustin/go-humanize"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/warehouse"
)

// maxRequestBytes leaves room for the longest statement and JSON's escapes in it.
const maxRequestBytes = 16 << 20

// request is a script. Its parameters are text or NULL, and belong to its last statement.
type request struct {
	SQL    string    `json:"sql"`
	Params []*string `json:"params"`
}

func runSQL(answer http.ResponseWriter, r *http.Request, session *warehouse.Session) {
	// The server notices that a client has gone only once the body has been read to its end.
	body, err := io.ReadAll(http.MaxBytesReader(answer, r.Body, maxRequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(answer, http.StatusRequestEntityTooLarge, sqlerr.New(sqlerr.LimitExceeded, "a request of the console may have %s", humanize.IBytes(maxRequestBytes)))
		return
	}
	var script request
	if err == nil {
		err = json.Unmarshal(body, &script)
	}
	if err != nil {
		refuse(answer, http.StatusBadRequest, sqlerr.New(sqlerr.InvalidParameterValue, "the request is not a script: %w", err).
			WithHint(`write {"sql": "...", "params": ["..."]}`))
		return
	}
	out := newStream(answer)
	if err := script.run(r.Context(), session, out); err != nil {
		// Only a client that has gone can make this fail.
		_ = out.event(event{Error: failureOf(err)})
	}
}

// run goes through the statements, each its own commit, until one fails.
func (r request) run(ctx context.Context, session *warehouse.Session, out *stream) error {
	if err := session.Configure("application_name", "console"); err != nil {
		return err
	}
	statements, err := warehouse.Statements(r.SQL)
	if err != nil {
		return err
	}
	for i, text := range statements {
		if err := r.runStatement(ctx, session, out, text.SQL, i == len(statements)-1); err != nil {
			return text.Locate(err)
		}
	}
	return nil
}

// runStatement sends rows only for the last, so a client that stops reading them cuts no script short.
func (r request) runStatement(ctx context.Context, session *warehouse.Session, out *stream, sql string, isLast bool) error {
	prepared, err := session.Prepare(ctx, sql)
	switch {
	case err != nil:
		return err
	case prepared.Endless() && !isLast:
		return sqlerr.Unsupported("EMIT CHANGES before the last statement of a script")
	case prepared.Command() == "ROLLBACK" && !session.Status().InBlock:
		// Its BEGIN may have been in an earlier request, whose writes it would seem to undo.
		return sqlerr.New(sqlerr.NoTransaction, "ROLLBACK can undo nothing: each statement was committed when it returned")
	}
	var params *vector.Batch
	if isLast {
		params = r.paramRow()
	}
	result, err := session.Execute(ctx, prepared, params)
	if err != nil {
		return err
	}
	defer result.Close()
	emit := func(*vector.Batch) error { return nil }
	if isLast && result.Fields != nil {
		if err := out.event(event{Head: headOf(result)}); err != nil {
			return err
		}
		zone := session.Zone()
		emit = func(rows *vector.Batch) error { return out.rows(result.Running(), rows, zone) }
	}
	if err := result.Stream(ctx, emit); err != nil {
		return err
	}
	return out.event(event{Done: &done{Command: prepared.Command(), Affected: result.Affected, Last: isLast}})
}

func (r request) paramRow() *vector.Batch {
	row := &vector.Batch{Len: 1}
	for _, text := range r.Params {
		value := vector.New(types.Text)
		if text == nil {
			value.AppendNulls(1)
		} else {
			value.AppendBytes([]byte(*text))
		}
		row.Cols = append(row.Cols, value)
	}
	return row
}
