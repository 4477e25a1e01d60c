package cli

import (
	"net/http"
	"net/url"

	"freshet/internal/access"
	"freshet/internal/connect/influx"
	"freshet/internal/console"
	"freshet/internal/httpjson"
	"freshet/internal/metrics"
	"freshet/warehouse"
)

// httpHandler is the HTTP port. A route that is added to guarded has a session in its context.
func httpHandler(w *warehouse.Warehouse) http.Handler {
	guarded := http.NewServeMux()
	guarded.Handle("/v1/", w.CatalogHandler())
	guarded.HandleFunc("GET /metrics", metrics.Serve)

	routes := http.NewServeMux()
	routes.Handle("GET "+healthPath, health(w))
	routes.Handle("POST /v1/oauth/tokens", tokenExchange(w))
	console.Route(routes, w)
	influx.Route(routes, w, version())
	routes.Handle("/", withLogin(w, guarded))
	return withoutWebPages(w, routes)
}

// withoutWebPages keeps out pages, which a browser lets reach any server, and lends its logins:
// directly, with their own Origin, or through their own host name pointed at the server. A browser
// holds no login for such a name, so the Host matters only while there are no users.
func withoutWebPages(w *warehouse.Warehouse, next http.Handler) http.Handler {
	return http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()) && !w.HasUsers():
			http.Error(answer, "the Host header must name localhost or a loopback address", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host:
			http.Error(answer, "requests from a foreign Origin are refused", http.StatusForbidden)
		default:
			next.ServeHTTP(answer, r)
		}
	})
}

func withLogin(w *warehouse.Warehouse, next http.Handler) http.Handler {
	return http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		session, err := w.LogIn(r.Context(), access.ParseAuthorization(r.Header.Get("Authorization")), r.RemoteAddr)
		if err != nil {
			answer.Header().Set("WWW-Authenticate", `Basic realm="Freshet", charset="UTF-8"`)
			// Iceberg's clients read this form.
			httpjson.Reply(answer, http.StatusUnauthorized, map[string]any{
				"error": map[string]any{"message": err.Error(), "type": "NotAuthorizedException", "code": http.StatusUnauthorized},
			})
			return
		}
		next.ServeHTTP(answer, r.WithContext(warehouse.WithSession(r.Context(), session)))
	})
}

const maxFormBytes = 16 << 10

// tokenExchange is OAuth's client credentials grant, by which Iceberg's clients trade a user and a
// password for a token.
func tokenExchange(w *warehouse.Warehouse) http.Handler {
	return http.MaxBytesHandler(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("grant_type") != "client_credentials" {
			httpjson.Reply(answer, http.StatusBadRequest, map[string]any{"error": "unsupported_grant_type", "error_description": "the one grant_type is client_credentials"})
			return
		}
		credentials := access.Credentials{User: r.PostFormValue("client_id"), Password: r.PostFormValue("client_secret")}
		if credentials.Password == "" {
			credentials = access.ParseAuthorization(r.Header.Get("Authorization"))
		}
		session, err := w.LogIn(r.Context(), credentials, r.RemoteAddr)
		if err != nil {
			httpjson.Reply(answer, http.StatusUnauthorized, map[string]any{"error": "invalid_client", "error_description": err.Error()})
			return
		}
		answer.Header().Set("Cache-Control", "no-store")
		httpjson.Reply(answer, http.StatusOK, map[string]any{
			"access_token": session.NewToken(), "token_type": "bearer", "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
		})
	}), maxFormBytes)
}
