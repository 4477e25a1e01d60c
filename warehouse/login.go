package warehouse

import (
	"context"
	"net/http"

	"github.com/xdg-go/scram"
	"google.golang.org/protobuf/proto"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/settings"
)

// AdminName is the user whom SetAdminPassword makes.
const AdminName = "admin"

// HasUsers reports whether clients must log in.
func (w *Warehouse) HasUsers() bool { return access.HasUsers(w.store.Catalog()) }

// LogIn is how every door opens a session, for a client at a network address.
func (w *Warehouse) LogIn(ctx context.Context, credentials access.Credentials, address string) (*Session, error) {
	tables := w.store.Catalog()
	login, err := w.logins.LogIn(ctx, tables, credentials, address)
	if err != nil {
		return nil, err
	}
	start := settings.Default
	for name, value := range access.User(tables, login.User).GetUser().GetSettings() {
		if err := start.Apply(&statement.Set{Name: name, Value: value}, settings.Default); err != nil {
			return nil, sqlerr.Within(err, "the settings of user %q", login.User)
		}
	}
	start.Login = login
	return w.newSession(start), nil
}

// Challenge starts a login by SCRAM, whose exchange then gives the credentials for LogIn.
func (w *Warehouse) Challenge(user, first string, binding scram.ChannelBinding) (*access.Exchange, string, error) {
	return w.logins.Challenge(w.store.Catalog(), user, first, binding)
}

// SetAdminPassword makes the user AdminName, or resets it if the password is not the one that was
// last given here. So a restart does not undo an ALTER USER, and a lost password can be replaced.
// It must come before any client.
func (w *Warehouse) SetAdminPassword(ctx context.Context, password string) error {
	admin := &catalogpb.Object{Name: AdminName, Definition: &catalogpb.Object_User{User: new(catalogpb.User)}}
	if old := access.User(w.store.Catalog(), AdminName); old != nil {
		if last := old.GetUser().StartVerifier; last == password || access.Matches(last, password) {
			return nil
		}
		admin = proto.CloneOf(old)
	}
	user := admin.GetUser()
	if err := access.SetPassword(user, password); err != nil {
		return err
	}
	user.Admin, user.MayLogIn, user.StartVerifier = true, true, user.Verifier
	tx := w.store.Begin()
	defer tx.Abort()
	tx.Put(admin)
	return commitAndWait(ctx, tx)
}

// User is the session's user, and empty on a server that has none.
func (s *Session) User() string { return s.current().Login.User }

// NewToken returns a bearer token that stands for the session's login, across restarts too.
func (s *Session) NewToken() string { return s.current().Login.SessionToken() }

// Verify fails once the session's login has ended.
func (s *Session) Verify() error { return s.verify(s.w.store.Catalog()) }

func (s *Session) verify(tables *tslsm.Catalog) error {
	return s.verified.check(tables, func() error { return s.current().Login.Verify(tables) })
}

// actor is the session's user, under the newest catalog.
func (s *Session) actor() (*access.Actor, catalog, error) {
	tables := s.w.store.Catalog()
	return s.current().Login.Actor(tables), catalog{tables}, s.verify(tables)
}

// keepLogin lets the session that has changed its own password go on.
func (s *Session) keepLogin(committed *statement.Define) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, object := range committed.PutObjects {
		s.settings.Login = s.settings.Login.After(object)
	}
}

// IsAdmin reports whether the session may do anything, as all may while there are no users.
func (s *Session) IsAdmin() bool {
	actor, _, err := s.actor()
	return err == nil && actor.IsAdmin()
}

type sessionKey struct{}

// WithSession attaches to an HTTP request's context the session that its credentials opened.
func WithSession(ctx context.Context, s *Session) context.Context {
	return context.WithValue(ctx, sessionKey{}, s)
}

// SessionOf returns what WithSession attached, or nil.
func SessionOf(ctx context.Context) *Session {
	s, _ := ctx.Value(sessionKey{}).(*Session)
	return s
}

// mayRead is the REST catalog's check. A request with no session is like any that offers no login.
func (w *Warehouse) mayRead(r *http.Request, table uint64) bool {
	if s := SessionOf(r.Context()); s != nil {
		return s.mayRead(table)
	}
	return !w.HasUsers()
}
