package access

import (
	"encoding/base64"
	"slices"
	"strings"

	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
)

// Credentials is what a client offers: a token, a user and a password or the proof of one, or nothing.
type Credentials struct {
	User, Password, Token string
	exchange              *Exchange
}

// ParseAuthorization reads an Authorization header. One that it does not understand offers nothing.
func ParseAuthorization(header string) (c Credentials) {
	switch scheme, value, _ := strings.Cut(header, " "); strings.ToLower(scheme) {
	case "bearer":
		c.Token = strings.TrimSpace(value)
	case "basic":
		// Go's Flight client leaves out the padding.
		if pair, err := base64.RawStdEncoding.DecodeString(strings.Trim(value, "= ")); err == nil {
			c.User, c.Password, _ = strings.Cut(string(pair), ":")
		}
	}
	return c
}

// Login is who a client has proved to be, and by what. The zero value is the server itself.
type Login struct {
	// User is empty for the server, and for the client of one that has no users.
	User      string
	anonymous bool
	// token is the name of the token that was shown, or empty for a password. key is the session
	// key that either had then.
	token, key string
}

// loginOf gives no key unless the user may log in and the token, if one is named, is theirs.
func loginOf(catalog Catalog, user, token string) Login {
	login := Login{User: user, token: token}
	if record := User(catalog, user).GetUser(); record.GetMayLogIn() && token == "" {
		login.key = record.SessionKey
	} else if shown := Token(catalog, token).GetToken(); record.GetMayLogIn() && shown.GetUser() == user {
		login.key = shown.GetSessionKey()
	}
	return login
}

// HasUsers reports whether a login is needed.
func HasUsers(catalog Catalog) bool {
	return slices.ContainsFunc(catalog.Objects(), func(object *catalogpb.Object) bool { return object.GetUser() != nil })
}

var (
	errNoLogin    = sqlerr.New(sqlerr.InvalidLogin, "this server needs a login").WithHint("give a user and a password, or a token")
	errLoginEnded = sqlerr.New(sqlerr.InvalidLogin, "the login has ended, because its user, password or token was changed or dropped").WithHint("log in again")
)

// Verify fails if the login no longer stands.
func (l Login) Verify(catalog Catalog) error {
	switch {
	case l.anonymous && HasUsers(catalog):
		return errNoLogin
	case l.User != "" && (l.key == "" || l != loginOf(catalog, l.User, l.token)):
		return errLoginEnded
	}
	return nil
}

// After returns the login with which the session that has itself put a record in the catalog goes
// on, so that users who change their own password are not cut off.
func (l Login) After(put *catalogpb.Object) Login {
	if user := put.GetUser(); user != nil && put.Name == l.User && l.token == "" {
		l.key = user.SessionKey
	}
	return l
}

// Actor returns the login's user under a catalog.
func (l Login) Actor(catalog Catalog) *Actor { return NewActor(catalog, l.User) }
