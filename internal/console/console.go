// Package console is the door for people: a web page, and the one call by which it runs SQL.
//
// The page's panels are all queries on system tables, so they show a user just what any other door
// would. The door keeps no state and sets no cookie: each call logs in by its Authorization header,
// which a browser never adds to another site's request in this form.
package console

import (
	"embed"
	"io/fs"
	"mime"
	"net/http"

	"freshet/internal/access"
	"freshet/internal/httpjson"
	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

// Path is where the page is served.
const Path = "/console/"

//go:embed static
var embedded embed.FS

// policy lets the page load only its own files, and make markup only from its fixed templates.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types lit-html"

// Route adds the console to an HTTP port, whose owner checks Host and Origin.
func Route(routes *http.ServeMux, w *warehouse.Warehouse) {
	files, _ := fs.Sub(embedded, "static") // Only a malformed name fails.
	routes.Handle("GET /{$}", http.RedirectHandler(Path, http.StatusFound))
	routes.Handle("GET "+Path, withPolicy(http.StripPrefix(Path, http.FileServerFS(files))))
	routes.Handle("POST "+Path+"login", withPolicy(withSession(w, logIn)))
	routes.Handle("POST "+Path+"sql", withPolicy(withSession(w, runSQL)))
}

func withPolicy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		header := answer.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(answer, r)
	})
}

// withSession admits only JSON, which another site cannot send without a consent that is never
// given. A refusal names no scheme of login, or the browser would ask for a password by itself.
func withSession(w *warehouse.Warehouse, serve func(http.ResponseWriter, *http.Request, *warehouse.Session)) http.Handler {
	return http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
			refuse(answer, http.StatusUnsupportedMediaType, sqlerr.New(sqlerr.InvalidParameterValue, "the Content-Type must be application/json"))
			return
		}
		session, err := w.LogIn(r.Context(), access.ParseAuthorization(r.Header.Get("Authorization")), r.RemoteAddr)
		if err != nil {
			refuse(answer, http.StatusUnauthorized, err)
			return
		}
		serve(answer, r, session)
	})
}

// logIn trades a password for a token, so that the page need not keep the password.
func logIn(answer http.ResponseWriter, _ *http.Request, session *warehouse.Session) {
	httpjson.Reply(answer, http.StatusOK, map[string]string{"user": session.User(), "token": session.NewToken()})
}

func refuse(answer http.ResponseWriter, status int, err error) {
	httpjson.Reply(answer, status, event{Error: failureOf(err)})
}
