package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/proto/catalogpb"
)

// The exchange is the example of RFC 7677, section 3.
func TestAStoredVerifierAnswersSCRAM(t *testing.T) {
	decode := func(text string) []byte {
		bytes, err := base64.StdEncoding.DecodeString(text)
		require.NoError(t, err)
		return bytes
	}
	const salt, nonce = "W22ZaJ0SNY7soEsUEjb6gQ==", "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
	const messages = "n=user,r=rOprNGfwEbeRWgbNEkqO,r=" + nonce + ",s=" + salt + ",i=4096,c=biws,r=" + nonce
	derived, err := derive("pencil", decode(salt), 4096)
	require.NoError(t, err)
	stored, err := ParseVerifier(derived.String())
	require.NoError(t, err)

	clientKey := decode("dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=")
	subtle.XORBytes(clientKey, clientKey, sign(stored.StoredKey, messages))
	require.Equal(t, sha256.Sum256(clientKey), [sha256.Size]byte(stored.StoredKey))
	require.Equal(t, decode("6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="), sign(stored.ServerKey, messages))
}

// oneUser is a catalog in which alice has the password "right".
type oneUser struct{ alice *catalogpb.Object }

func newOneUser(t *testing.T) oneUser {
	user := &catalogpb.User{MayLogIn: true}
	require.NoError(t, SetPassword(user, "right"))
	return oneUser{&catalogpb.Object{Name: "alice", Definition: &catalogpb.Object_User{User: user}}}
}

func (oneUser) Tables() []*catalogpb.Table     { return nil }
func (c oneUser) Objects() []*catalogpb.Object { return []*catalogpb.Object{c.alice} }

func (c oneUser) Object(key string) *catalogpb.Object {
	if key == c.alice.Key() {
		return c.alice
	}
	return nil
}

func TestGateSlowsOnlyTheGuesser(t *testing.T) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	synctest.Test(t, func(t *testing.T) {
		gate, catalog := NewGate("secret"), newOneUser(t)
		try := func(ctx context.Context, password, address string) (time.Duration, error) {
			start := time.Now()
			_, err := gate.LogIn(ctx, catalog, Credentials{User: "alice", Password: password}, address)
			return time.Since(start), err
		}
		for _, want := range []time.Duration{250, 500, 1000, 2000, 4000, 4000} {
			took, err := try(t.Context(), "wrong", "127.0.0.1:1")
			require.ErrorIs(t, err, errWrongPassword)
			require.Equal(t, want*time.Millisecond, took)
		}

		// Hanging up at once spares a guesser nothing: even the right password waits out the pause.
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := try(impatient, "wrong", "127.0.0.1:2")
		require.Error(t, err)
		took, err := try(t.Context(), "right", "127.0.0.2:1")
		require.NoError(t, err)
		require.Zero(t, took)
		took, err = try(t.Context(), "right", "127.0.0.1:3")
		require.NoError(t, err)
		require.Equal(t, longestPause-time.Second, took)

		var crowd sync.WaitGroup
		outcomes := make([]error, 100)
		for i := range outcomes {
			crowd.Go(func() { _, outcomes[i] = try(t.Context(), "wrong", "127.0.0.1:4") })
		}
		crowd.Wait()
		counts := map[error]int{}
		for _, err := range outcomes {
			counts[err]++
		}
		require.Equal(t, map[error]int{errWrongPassword: 8, errCrowded: 92}, counts)

		time.Sleep(2 * forgetAfter)
		took, _ = try(t.Context(), "wrong", "127.0.0.1:5")
		require.Equal(t, firstPause, took)
	})
}
