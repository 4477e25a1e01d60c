package access

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"net"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"freshet/internal/sqlerr"
	"freshet/internal/wait"
)

// The pause after a wrong password doubles from firstPause to longestPause, and starts again once
// there has been none for forgetAfter.
const (
	firstPause   = 250 * time.Millisecond
	longestPause = 4 * time.Second
	forgetAfter  = time.Minute
	// longestQueue is how long an attempt waits behind others before it is turned away.
	longestQueue = 30 * time.Second
	maxGuessers  = 1 << 16
)

// Gate checks credentials, and slows those who guess.
//
// The attempts from one host on one user go one at a time, and none is looked at during a pause.
// So neither opening many connections nor hanging up early makes guessing faster, and a guesser
// holds up no other user, no other host and no token.
type Gate struct {
	// secret makes the salts of names that have no password.
	secret []byte

	mu       sync.Mutex
	guessers *lru.Cache[guesserKey, *guesser]
}

// guesserKey is a digest, since the client chooses the length of the name.
type guesserKey [sha256.Size]byte

type guesser struct {
	// turn is held by the attempt that may use the fields below.
	turn      chan struct{}
	pause     time.Duration
	notBefore time.Time
}

// NewGate returns a gate that has seen no failure. secret must be the same at every start, and
// unknown to those who cannot log in.
func NewGate(secret string) *Gate {
	guessers, _ := lru.New[guesserKey, *guesser](maxGuessers) // It fails only for a size below 1.
	return &Gate{secret: []byte(secret), guessers: guessers}
}

var (
	errWrongPassword = sqlerr.New(sqlerr.InvalidPassword, "the user or the password is wrong")
	errWrongToken    = sqlerr.New(sqlerr.InvalidLogin, "the token is wrong, or has ended")
	errCrowded       = sqlerr.New(sqlerr.InvalidLogin, "too many logins as this user have failed").WithHint("try again later, or use a token")
)

// LogIn checks what a client at an address offers. A server with no users takes anything.
func (g *Gate) LogIn(ctx context.Context, catalog Catalog, c Credentials, address string) (Login, error) {
	switch {
	case !HasUsers(catalog):
		return Login{anonymous: true}, nil
	case c == Credentials{}:
		return Login{}, errNoLogin
	case c.Token != "":
		if login, ok := loginByToken(catalog, c); ok && login.key != "" {
			return login, nil
		}
		slog.Warn("a token was refused", "from", address)
		// A token is too long to guess, so this pause need not grow.
		_ = wait.Sleep(ctx, firstPause) // The answer is the same if the client has gone.
		return Login{}, errWrongToken
	}
	login, user := loginOf(catalog, c.User, ""), User(catalog, c.User)
	err := g.guesser(address, c.User).attempt(ctx, func() bool { return c.proves(user.GetUser().GetVerifier()) && login.key != "" })
	if err != nil {
		// A name that is no user's may be a password typed in the wrong place.
		slog.Warn("a login failed", "from", address, "user", user.GetName())
		return Login{}, err
	}
	return login, nil
}

func (g *Gate) guesser(address, user string) *guesser {
	host, _, _ := net.SplitHostPort(address) // Addresses with no host count as one.
	key := sha256.Sum256([]byte(host + " " + user))
	g.mu.Lock()
	defer g.mu.Unlock()
	found, ok := g.guessers.Get(key)
	if !ok {
		found = &guesser{turn: make(chan struct{}, 1)}
		g.guessers.Add(key, found)
	}
	return found
}

func (g *guesser) attempt(ctx context.Context, succeeds func() bool) error {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-time.After(longestQueue):
		return errCrowded
	case <-ctx.Done():
		return ctx.Err()
	}
	if wait.Sleep(ctx, time.Until(g.notBefore)) != nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if succeeds() {
		return nil
	}
	if time.Since(g.notBefore) > forgetAfter {
		g.pause = 0
	}
	g.pause = min(max(2*g.pause, firstPause), longestPause)
	g.notBefore = time.Now().Add(g.pause)
	_ = wait.Sleep(ctx, g.pause) // A client that hangs up still meets notBefore.
	return errWrongPassword
}
