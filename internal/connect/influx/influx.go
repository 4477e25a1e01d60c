// Package influx is the door for InfluxDB's line protocol: the write endpoints of its first and
// second HTTP APIs, and what their clients call before they write.
//
// A request's lines are scanned (scan.go), gathered by measurement into columns (chunk.go,
// column.go) and stored by one commit (write.go). Nothing in a line ever becomes SQL. Handlers are
// safe for concurrent use, and all else belongs to one request.
package influx

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"freshet/internal/access"
	"freshet/internal/httpjson"
	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

type door struct {
	warehouse *warehouse.Warehouse
	version   string
	resends   *resends
}

// endpoint answers a client that has logged in. It leaves the answer to a failure to its caller.
type endpoint func(context.Context, *api, *warehouse.Session, http.ResponseWriter, *http.Request) error

// Route adds the endpoints to a mux. Each checks the client's login itself.
func Route(mux *http.ServeMux, w *warehouse.Warehouse, version string) {
	d := door{w, version, &resends{latest: map[opening]*attempt{}}}
	mux.Handle("POST /write", d.handler(firstAPI, d.write))
	mux.Handle("POST /api/v2/write", d.handler(secondAPI, d.write))
	mux.Handle("GET /ping", d.handler(firstAPI, ping))
	mux.Handle("GET /health", d.handler(secondAPI, d.health))
	mux.Handle("/query", d.handler(firstAPI, query))
}

// hangUpGrace is how long a request goes on whether or not its client is there. Small devices send
// their lines and hang up.
const hangUpGrace = 3 * time.Second

func (d door) handler(a *api, serve endpoint) http.Handler {
	return http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		answer.Header().Set("X-Influxdb-Build", "Freshet")
		answer.Header().Set("X-Influxdb-Version", d.version)
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		defer time.AfterFunc(hangUpGrace, func() { context.AfterFunc(r.Context(), cancel) }).Stop()
		session, err := d.warehouse.LogIn(ctx, credentials(r), r.RemoteAddr)
		if err == nil {
			err = serve(ctx, a, session, answer, r)
		}
		if err != nil {
			a.fail(answer, err)
		}
	})
}

// credentials adds InfluxDB's ways to log in to those of the other doors.
func credentials(r *http.Request) access.Credentials {
	header, params := r.Header.Get("Authorization"), r.URL.Query()
	if params.Get("u") != "" && params.Get("p") != "" {
		return access.Credentials{User: params.Get("u"), Password: params.Get("p")}
	}
	scheme, value, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Token") {
		return access.ParseAuthorization(header)
	}
	// No token holds a colon.
	if user, password, isPair := strings.Cut(value, ":"); isPair {
		return access.Credentials{User: user, Password: password}
	}
	return access.Credentials{Token: strings.TrimSpace(value)}
}

var precisions = map[string]time.Duration{
	"n": time.Nanosecond, "ns": time.Nanosecond, "u": time.Microsecond, "us": time.Microsecond, "µ": time.Microsecond,
	"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour,
}

func (d door) write(ctx context.Context, a *api, session *warehouse.Session, answer http.ResponseWriter, r *http.Request) error {
	params := r.URL.Query()
	unit, known := precisions[cmp.Or(params.Get("precision"), "ns")]
	if !known {
		return sqlerr.New(sqlerr.InvalidParameterValue, "there is no precision %.20q", params.Get("precision")).WithHint("use ns, us, ms, s, m or h")
	}
	body, err := readBody(answer, r, d.warehouse.Budget())
	if err != nil {
		return err
	}
	defer body.release()
	// A line without a time gets one that a column of microseconds can hold too.
	now := time.Now().Truncate(max(unit, time.Microsecond)).UnixNano()
	request := request{session: session, body: body.bytes, unit: unit, now: now, wholeSyntax: a.wholeSyntax}
	if name := params.Get(a.database); !warehouse.IsSystemSchema(name) && slices.Contains(session.Schemas(), name) {
		request.schema = name
	}
	if err := d.resends.storeOnce(ctx, r.Context().Done(), &request); err != nil {
		return err
	}
	answer.WriteHeader(http.StatusNoContent)
	return nil
}

func ping(_ context.Context, _ *api, _ *warehouse.Session, answer http.ResponseWriter, _ *http.Request) error {
	answer.WriteHeader(http.StatusNoContent)
	return nil
}

func (d door) health(_ context.Context, _ *api, _ *warehouse.Session, answer http.ResponseWriter, _ *http.Request) error {
	httpjson.Reply(answer, http.StatusOK, map[string]any{"name": "freshet", "status": "pass", "message": "ready for writes", "version": d.version, "checks": []any{}})
	return nil
}

const maxQueryBytes = 16 << 10

var createDatabase = regexp.MustCompile(`(?i)^\s*CREATE\s+DATABASE\s+(\w+|"(\\.|[^"\\])+")\s*;?\s*$`)

// query takes the one statement that Telegraf sends before it writes. Any database can be written
// to, so there is nothing to do for it.
func query(_ context.Context, _ *api, _ *warehouse.Session, answer http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(answer, r.Body, maxQueryBytes)
	if !createDatabase.MatchString(r.FormValue("q")) {
		return sqlerr.Unsupported("InfluxQL, other than a plain CREATE DATABASE,").WithHint("query with SQL")
	}
	httpjson.Reply(answer, http.StatusOK, map[string]any{"results": []any{map[string]int{"statement_id": 0}}})
	return nil
}
