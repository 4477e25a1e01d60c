package access

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/xdg-go/stringprep"

	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
)

const (
	// iterations is PostgreSQL's default. A SCRAM client repeats them at each connection.
	iterations = 4096
	// maxIterations bounds what a verifier that a user supplies makes each login cost.
	maxIterations    = 1 << 20
	saltBytes        = 16
	maxPasswordBytes = 1024
	verifierPrefix   = "SCRAM-SHA-256$"
)

// Verifier is what RFC 5802 has a server keep of a password. It checks one that is sent as it is,
// and is also all that a SCRAM-SHA-256 exchange needs.
type Verifier struct {
	Iterations                 int
	Salt, StoredKey, ServerKey []byte
}

func derive(password string, salt []byte, iterations int) (Verifier, error) {
	// As in PostgreSQL and its clients, a password that SASLprep refuses counts as it is.
	if prepared, err := stringprep.SASLprep.Prepare(password); err == nil && prepared != "" {
		password = prepared
	}
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	storedKey := sha256.Sum256(sign(salted, "Client Key"))
	return Verifier{iterations, salt, storedKey[:], sign(salted, "Server Key")}, err
}

func sign(key []byte, message string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(message))
	return mac.Sum(nil)
}

// String spells the verifier as PostgreSQL does.
func (v Verifier) String() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("%s%d:%s$%s:%s", verifierPrefix, v.Iterations, encode(v.Salt), encode(v.StoredKey), encode(v.ServerKey))
}

var (
	verifierForm = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([^$]+)\$([^:]+):(.+)$`)
	md5Form      = regexp.MustCompile(`^md5[0-9a-f]{32}$`)

	errNoVerifier = sqlerr.New(sqlerr.InvalidParameterValue, "the password starts as a SCRAM-SHA-256 verifier does, but is not one of 1 to %d iterations", maxIterations)
)

// ParseVerifier reads what String writes.
func ParseVerifier(text string) (v Verifier, err error) {
	parts := verifierForm.FindStringSubmatch(text)
	if parts == nil {
		return v, errNoVerifier
	}
	v.Iterations, err = strconv.Atoi(parts[1])
	for i, field := range []*[]byte{&v.Salt, &v.StoredKey, &v.ServerKey} {
		var failure error
		*field, failure = base64.StdEncoding.DecodeString(parts[2+i])
		err = errors.Join(err, failure)
	}
	if err != nil || v.Iterations < 1 || v.Iterations > maxIterations || len(v.StoredKey) != sha256.Size || len(v.ServerKey) != sha256.Size {
		return Verifier{}, errNoVerifier
	}
	return v, nil
}

// Matches reports whether a password is the one of a stored verifier. With none it takes as long
// as with one, so that the time does not tell which users exist.
func Matches(verifier, password string) bool {
	stored, err := ParseVerifier(verifier)
	if err != nil {
		stored = Verifier{Iterations: iterations, Salt: make([]byte, saltBytes)}
	}
	if len(password) > maxPasswordBytes {
		return false
	}
	given, err := derive(password, stored.Salt, stored.Iterations)
	return err == nil && hmac.Equal(given.StoredKey, stored.StoredKey)
}

// SetPassword changes a record that is not yet in the catalog, and so ends the sessions of the old
// password. It takes a password, or a verifier that a client has made.
func SetPassword(user *catalogpb.User, password string) (err error) {
	var verifier Verifier
	switch {
	case password == "" || len(password) > maxPasswordBytes:
		err = sqlerr.New(sqlerr.InvalidParameterValue, "a password has 1 to %d bytes", maxPasswordBytes)
	case md5Form.MatchString(password):
		err = sqlerr.Unsupported("a password hashed with MD5")
	case strings.HasPrefix(password, verifierPrefix):
		verifier, err = ParseVerifier(password)
	default:
		salt := make([]byte, saltBytes)
		rand.Read(salt)
		verifier, err = derive(password, salt, iterations)
	}
	if err == nil {
		user.Verifier = verifier.String()
		EndSessions(user)
	}
	return err
}

// EndSessions gives a record that is not yet in the catalog a new key to sign its sessions.
func EndSessions(user *catalogpb.User) { user.SessionKey = rand.Text() }
