package influx

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"freshet/internal/httpjson"
	"freshet/internal/sqlerr"
)

// api is what differs between InfluxDB's two HTTP APIs.
type api struct {
	// database is the parameter that says where to write.
	database string
	// wholeSyntax says that one line that does not parse refuses the whole request.
	wholeSyntax bool
	// unfitStatus answers lines that parse, but do not fit their table.
	unfitStatus int
	errorBody   func(status int, message string) any
}

var (
	firstAPI = &api{database: "db", unfitStatus: http.StatusBadRequest, errorBody: func(_ int, message string) any {
		return map[string]string{"error": message}
	}}
	secondAPI = &api{database: "bucket", wholeSyntax: true, unfitStatus: http.StatusUnprocessableEntity, errorBody: func(status int, message string) any {
		return map[string]string{"code": errorCodes[status], "message": message}
	}}
)

var errorCodes = map[int]string{
	http.StatusBadRequest:            "invalid",
	http.StatusUnauthorized:          "unauthorized",
	http.StatusForbidden:             "forbidden",
	http.StatusRequestEntityTooLarge: "request too large",
	http.StatusUnsupportedMediaType:  "unsupported media type",
	http.StatusUnprocessableEntity:   "unprocessable entity",
	http.StatusInternalServerError:   "internal error",
	http.StatusServiceUnavailable:    "unavailable",
}

// status tells a client what to do with its lines: it drops them after most 4xx, halves them after
// 413, and sends them again after 401, 403 and 5xx. So only a 400 or a 422 may follow a commit.
func (a *api) status(err error) int {
	code := sqlerr.CodeOf(err)
	_, partial := errors.AsType[*refusals](err)
	switch {
	case partial, code.Class() == "23":
		return a.unfitStatus
	case errors.Is(err, errEncoding):
		return http.StatusUnsupportedMediaType
	case code == sqlerr.PermissionDenied:
		return http.StatusForbidden
	case code == sqlerr.LimitExceeded:
		return http.StatusRequestEntityTooLarge
	}
	switch code.Class() {
	case "28":
		return http.StatusUnauthorized
	case "08", "40", "53", "55", "57":
		return http.StatusServiceUnavailable
	case "58", "XX":
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}

func (a *api) fail(answer http.ResponseWriter, err error) {
	status := a.status(err)
	switch status {
	case http.StatusUnauthorized:
		answer.Header().Set("WWW-Authenticate", `Basic realm="Freshet", charset="UTF-8"`)
	case http.StatusServiceUnavailable:
		answer.Header().Set("Retry-After", "1")
	}
	httpjson.Reply(answer, status, a.errorBody(status, err.Error()))
}

// refusals is the lines of a request that were left out, when the others are stored.
type refusals struct {
	count int
	first [maxReasons]string
}

const maxReasons = 10

func (r *refusals) add(line int, reason error) {
	if r.count++; r.count <= maxReasons {
		r.first[r.count-1] = fmt.Sprintf("line %d: %s", line, reason)
	}
}

// Error has the words by which Telegraf knows not to send the lines again.
func (r *refusals) Error() string {
	return fmt.Sprintf("partial write: %s dropped=%d", strings.Join(r.first[:min(r.count, maxReasons)], "\n"), r.count)
}
