package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"freshet/internal/quota"
	"freshet/warehouse"
)

const (
	healthPath     = "/healthz"
	maxHeaderBytes = 64 << 10
	headerTime     = 10 * time.Second
	// idleTime gives back the places of connections that their clients have forgotten.
	idleTime = 5 * time.Minute
)

type refusalKey struct{}

// newHTTPServer keeps a handler within a quota of connections. One past it gets a single answer,
// which is the refusal unless it asks for the server's health.
func newHTTPServer(handler http.Handler, places *quota.Quota) *http.Server {
	var placed sync.Map
	return &http.Server{
		ReadHeaderTimeout: headerTime, IdleTimeout: idleTime, MaxHeaderBytes: maxHeaderBytes,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if refusal := places.Take(); refusal != nil {
				time.AfterFunc(quota.Grace, func() { conn.Close() })
				return context.WithValue(ctx, refusalKey{}, refusal)
			}
			placed.Store(conn, nil)
			return ctx
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state != http.StateClosed && state != http.StateHijacked {
				return
			}
			if _, wasPlaced := placed.LoadAndDelete(conn); wasPlaced {
				places.Release()
			}
		},
		Handler: http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
			if refusal, refused := r.Context().Value(refusalKey{}).(error); refused {
				if answer.Header().Set("Connection", "close"); r.URL.Path != healthPath {
					http.Error(answer, refusal.Error(), http.StatusServiceUnavailable)
					return
				}
			}
			handler.ServeHTTP(answer, r)
		}),
	}
}

// health needs no login, so it keeps the cause to itself: that may name files.
func health(w *warehouse.Warehouse) http.HandlerFunc {
	return func(answer http.ResponseWriter, _ *http.Request) {
		if w.WritesStopped() != nil {
			http.Error(answer, "writes have stopped; writes_stopped in system.server says why", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(answer, "ok")
	}
}
