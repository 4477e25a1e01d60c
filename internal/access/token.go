package access

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"time"

	"freshet/proto/catalogpb"
)

// There are two kinds of bearer token. CREATE TOKEN makes a random one, which the catalog knows by
// its digest. A login is answered with a session token, which is signed and so needs no record:
//
//	session.USER.TOKEN.NONCE.MAC
//
// USER and TOKEN are names in base64, the second empty after a password. NONCE tells sessions
// apart. MAC covers all before it, under the session key of the token or else of the user.
const (
	tokenPrefix   = "freshet_"
	sessionPrefix = "session."
)

var urlBase64 = base64.RawURLEncoding

// NewToken returns a token for a user, and the record by which it will be known.
func NewToken(user string, now time.Time) (string, *catalogpb.Token) {
	text := tokenPrefix + rand.Text()
	digest := sha256.Sum256([]byte(text))
	return text, &catalogpb.Token{User: user, Digest: digest[:], SessionKey: rand.Text(), CreatedMicros: now.UnixMicro()}
}

// SessionToken returns a new token that stands for the login, and ends when that does.
func (l Login) SessionToken() string {
	return l.signed(sessionPrefix + urlBase64.EncodeToString([]byte(l.User)) + "." + urlBase64.EncodeToString([]byte(l.token)) + "." + rand.Text())
}

func (l Login) signed(claims string) string {
	return claims + "." + urlBase64.EncodeToString(sign([]byte(l.key), claims))
}

// NamesSession reports whether the credentials are a token that was given to one client alone.
func (c Credentials) NamesSession() bool { return strings.HasPrefix(c.Token, sessionPrefix) }

func loginByToken(catalog Catalog, c Credentials) (Login, bool) {
	if parts := strings.Split(c.Token, "."); c.NamesSession() && len(parts) == 5 {
		// A name that does not decode is not one that was signed.
		user, _ := urlBase64.DecodeString(parts[1])
		token, _ := urlBase64.DecodeString(parts[2])
		login := loginOf(catalog, string(user), string(token))
		return login, login.key != "" && hmac.Equal([]byte(c.Token), []byte(login.signed(strings.Join(parts[:4], "."))))
	}
	digest := sha256.Sum256([]byte(c.Token))
	for _, object := range catalog.Objects() {
		if token := object.GetToken(); hmac.Equal(token.GetDigest(), digest[:]) {
			return loginOf(catalog, token.User, object.Name), true
		}
	}
	return Login{}, false
}
