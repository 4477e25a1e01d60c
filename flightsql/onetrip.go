package flightsql

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc"

	"freshet/internal/array"
	"freshet/internal/arrowconv"
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/warehouse"
)

// Query is the ticket of a one-trip DoGet, as JSON.
type Query struct {
	SQL string `json:"sql"`
	// Params holds a string, a number, a boolean or null for each parameter.
	Params []any `json:"params,omitempty"`
}

// AffectedMetadata is the key, on the schema of a one-trip result with no columns, of the number
// of rows that the statement wrote or deleted.
const AffectedMetadata = "freshet.affected"

func isJSON(ticket []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(ticket), []byte("{")) }

// decodeJSON refuses unknown keys, since a misspelt one would be accepted and ignored.
func decodeJSON(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); err != io.EOF {
		return badRequest("text follows the object")
	}
	return nil
}

func runOneTrip(ticket []byte, stream grpc.ServerStream) error {
	const form = `write {"sql": "...", "params": [...]}`
	var query Query
	if err := decodeJSON(ticket, &query); err != nil {
		return badRequest("the ticket is not a query: %w", err).WithHint(form)
	}
	if query.SQL == "" {
		return badRequest("the ticket has no SQL").WithHint(form)
	}
	session := clientOf(stream.Context()).session
	result, err := query.execute(stream.Context(), session)
	if err != nil {
		return err
	}
	d := newDelivery(session, result, arrowconv.Schema)
	if result.Fields == nil {
		affected := arrow.NewMetadata([]string{AffectedMetadata}, []string{strconv.FormatInt(result.Affected, 10)})
		d.schema = arrow.NewSchema(nil, &affected)
	}
	d.dictionaries = !session.WantsSimpleTypes()
	return d.sendTo(stream)
}

func (q Query) execute(ctx context.Context, session *warehouse.Session) (*warehouse.Result, error) {
	if len(q.Params) == 0 {
		return session.ExecuteScript(ctx, q.SQL)
	}
	prepared, err := session.Prepare(ctx, q.SQL)
	if err != nil {
		return nil, err
	}
	params := &vector.Batch{Len: 1, Cols: make([]*vector.Vector, len(q.Params))}
	for i, value := range q.Params {
		var wanted types.Type
		if i < len(prepared.Params()) {
			wanted = prepared.Params()[i]
		}
		if params.Cols[i] = parameterOf(value, wanted); params.Cols[i] == nil {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "a JSON array or object as parameter %d does not fit the statement", i+1).
				WithHint("cast the parameter to jsonb or to an array")
		}
	}
	return session.Execute(ctx, prepared, params)
}

// parameterOf returns nil for an array or an object where the statement wants neither. Those are
// passed as text, and so is a number that a double would round, where the statement is exact.
func parameterOf(value any, wanted types.Type) *vector.Vector {
	switch value := value.(type) {
	case nil:
		return vector.Null(types.Null)
	case bool:
		return vector.Of(types.Bool, value)
	case string:
		return vector.OfStrings(types.Text, value)
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return vector.Of(types.Int64, whole)
		}
		if float, err := value.Float64(); err == nil && wanted.Kind != types.KindDecimal {
			return vector.Of(types.Float64, float)
		}
		return vector.OfStrings(types.Text, value.String())
	case []any:
		if wanted.IsArray() {
			return arrayLiteralOf(value)
		}
	}
	if !wanted.IsJSON() {
		return nil
	}
	return vector.OfStrings(types.Text, spellJSON(value))
}

func arrayLiteralOf(elements []any) *vector.Vector {
	var packed []byte
	for _, element := range elements {
		switch element := element.(type) {
		case nil:
			packed = array.LayoutOf(types.Text).AppendNull(packed)
		case string:
			packed = array.AppendBytes(packed, element)
		default:
			packed = array.AppendBytes(packed, spellJSON(element))
		}
	}
	literal := convert.AppendText(nil, vector.OfStrings(types.ArrayOf(types.Text), string(packed)), 0, nil)
	return vector.OfStrings(types.Text, string(literal))
}

func spellJSON(value any) string {
	text, _ := json.Marshal(value) // It was read from JSON.
	return string(text)
}
