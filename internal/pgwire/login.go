package pgwire

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"freshet/internal/access"
)

const (
	// loginTime is how long a client has from connecting to being ready.
	loginTime = time.Minute
	// maxMessageBytes applies once a client has logged in.
	maxMessageBytes = 256 << 20

	mechanism      = "SCRAM-SHA-256"
	boundMechanism = mechanism + "-PLUS"
)

// open takes a connection from its first byte to its first ReadyForQuery. It leaves the session
// nil after a cancel request.
func (c *conn) open() error {
	late := time.AfterFunc(loginTime, func() { c.end(violation("the login took longer than %s", loginTime)) })
	defer late.Stop()
	startup, err := c.negotiate()
	if startup == nil {
		return err
	}
	if c.refusal != nil {
		return c.refusal
	}
	c.startReading()
	c.decoder.SetMaxBodyLen(maxStartupBytes)
	if err := c.logIn(startup.Parameters["user"]); err != nil {
		return err
	}
	c.decoder.SetMaxBodyLen(maxMessageBytes)
	c.settle = c.session.Settle
	c.send(&pgproto3.AuthenticationOk{})
	if err := c.configure(startup.Parameters); err != nil {
		return err
	}
	// Version 3.0 has room for four bytes alone.
	if c.cancelKey = make([]byte, 32); startup.ProtocolVersion == pgproto3.ProtocolVersion30 {
		c.cancelKey = c.cancelKey[:4]
	}
	rand.Read(c.cancelKey)
	c.send(&pgproto3.BackendKeyData{ProcessID: uint32(c.session.Number()), SecretKey: c.cancelKey})
	c.ready()
	return nil
}

func (c *conn) logIn(user string) (err error) {
	w, address := c.server.warehouse, c.RemoteAddr().String()
	if !w.HasUsers() {
		c.session, err = w.LogIn(c.life, access.Credentials{}, address)
		return err
	}
	offered, binding := []string{mechanism}, c.server.channelBinding()
	if binding.IsSupported() {
		offered = []string{boundMechanism, mechanism}
	}
	first, err := ask[*pgproto3.SASLInitialResponse](c, &pgproto3.AuthenticationSASL{AuthMechanisms: offered}, pgproto3.AuthTypeSASL)
	if err != nil {
		return err
	}
	if !slices.Contains(offered, first.AuthMechanism) {
		return violation("the client chose a way to log in that was not offered")
	}
	exchange, challenge, err := w.Challenge(user, string(first.Data), binding)
	if err != nil {
		return err
	}
	proof, err := ask[*pgproto3.SASLResponse](c, &pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, pgproto3.AuthTypeSASLContinue)
	if err != nil {
		return err
	}
	if c.session, err = w.LogIn(c.life, exchange.Credentials(string(proof.Data)), address); err == nil {
		c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(exchange.Signature())})
	}
	return err
}

// ask sends one step of a login, and returns the client's answer.
func ask[Answer pgproto3.FrontendMessage](c *conn, question pgproto3.BackendMessage, step uint32) (answer Answer, err error) {
	c.send(question)
	if err := c.decoder.SetAuthType(step); err != nil {
		return answer, err
	}
	message, err := c.receive()
	answer, ok := message.(Answer)
	if err == nil && !ok {
		err = violation("the client did not go on with its login")
	}
	return answer, err
}

// channelBinding ties a login to the server's certificate, so that it cannot be relayed. It is
// empty without TLS, and for a certificate whose signature names no hash.
func (s *Server) channelBinding() (binding scram.ChannelBinding) {
	if s.tls != nil {
		binding, _ = scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{s.tls.Certificates[0].Leaf}})
	}
	return binding
}
