package access

import (
	"crypto/sha256"

	"github.com/xdg-go/scram"

	"freshet/internal/sqlerr"
)

// Exchange is a login by SCRAM-SHA-256, in which a client proves that it knows a password without
// sending it. It belongs to one goroutine.
type Exchange struct {
	conversation *scram.ServerConversation
	// verifier is the user's as it stood at the challenge.
	user, verifier   string
	proof, signature string
}

// Challenge answers a client's first message. binding is empty unless the door has offered one.
//
// A name that has no password gets a salt all the same, and always the same one, so that nothing
// before the refusal tells it from a user's.
func (g *Gate) Challenge(catalog Catalog, user, first string, binding scram.ChannelBinding) (*Exchange, string, error) {
	e := &Exchange{user: user, verifier: User(catalog, user).GetUser().GetVerifier()}
	noKey := make([]byte, sha256.Size)
	shown := Verifier{iterations, sign(g.secret, user)[:saltBytes], noKey, noKey}.String()
	if e.verifier != "" {
		shown = e.verifier
	}
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) {
		v, err := ParseVerifier(shown)
		return scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(v.Salt), Iters: v.Iterations}, StoredKey: v.StoredKey, ServerKey: v.ServerKey}, err
	})
	if err != nil {
		return nil, "", err
	}
	e.conversation = server.NewConversationWithChannelBinding(binding)
	challenge, err := e.conversation.Step(first)
	if err != nil {
		return nil, "", sqlerr.New(sqlerr.ProtocolViolation, "the first message of SCRAM is refused: %.200v", err)
	}
	return e, challenge, nil
}

// Credentials returns the client's last message as something to log in with, once.
func (e *Exchange) Credentials(proof string) Credentials {
	e.proof = proof
	return Credentials{User: e.user, exchange: e}
}

// Signature is the server's last message, once the login has succeeded.
func (e *Exchange) Signature() string { return e.signature }

// proves reports whether the credentials show the password of a stored verifier.
func (c Credentials) proves(verifier string) bool {
	e := c.exchange
	if e == nil {
		return Matches(verifier, c.Password)
	}
	var err error
	e.signature, err = e.conversation.Step(e.proof)
	return err == nil && e.conversation.Valid() && verifier != "" && verifier == e.verifier
}
