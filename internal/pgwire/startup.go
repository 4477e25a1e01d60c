package pgwire

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"freshet/internal/sqlerr"
)

// A startup packet is its length, a code, and what the code calls for. Any other code is a version.
const (
	cancelCode = 80877102
	tlsCode    = 80877103
	gssCode    = 80877104

	maxStartupBytes = 10_000
	// tlsRecord begins a TLS handshake, and no length of a packet.
	tlsRecord = 0x16
)

// negotiate settles encryption and the protocol's version. It returns nil after a cancel request.
func (c *conn) negotiate() (*pgproto3.StartupMessage, error) {
	for asked := map[uint32]bool{}; ; {
		packet, err := c.readPacket()
		if err != nil {
			return nil, err
		}
		switch code := binary.BigEndian.Uint32(packet); {
		case code == cancelCode:
			var request pgproto3.CancelRequest
			if request.Decode(packet) == nil {
				c.server.cancel(&request)
			}
			return nil, nil
		case code != tlsCode && code != gssCode:
			return c.agreeOnVersion(packet)
		case asked[code] || c.isEncrypted():
			return nil, violation("encryption was asked for twice")
		case code == tlsCode && c.server.tls != nil:
			if c.out = append(c.out, 'S'); c.flush() == nil {
				c.Conn = tls.Server(c.Conn, c.server.tls)
			}
		default:
			c.out, asked[code] = append(c.out, 'N'), true
		}
	}
}

func (c *conn) isEncrypted() bool {
	_, encrypted := c.Conn.(*tls.Conn)
	return encrypted
}

// readPacket returns a startup packet from its code on.
func (c *conn) readPacket() ([]byte, error) {
	head := make([]byte, 4)
	if err := c.readFully(head); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(head)
	switch {
	case head[0] == tlsRecord && c.server.tls != nil && !c.isEncrypted():
		c.Conn = tls.Server(replayed{c.Conn, io.MultiReader(bytes.NewReader(head), c.Conn)}, c.server.tls)
		return c.readPacket()
	case length < 8 || length > maxStartupBytes:
		return nil, violation("this port speaks PostgreSQL's protocol, and that is not its first message")
	}
	packet := make([]byte, length-4)
	return packet, c.readFully(packet)
}

func (c *conn) readFully(p []byte) error {
	if err := c.flush(); err != nil {
		return err
	}
	if _, err := io.ReadFull(c.Conn, p); err != nil {
		return errGone
	}
	return nil
}

// replayed is a connection that is read from its start again.
type replayed struct {
	net.Conn
	from io.Reader
}

func (r replayed) Read(p []byte) (int, error) { return r.from.Read(p) }

func (c *conn) agreeOnVersion(packet []byte) (*pgproto3.StartupMessage, error) {
	asked, agreed := binary.BigEndian.Uint32(packet), uint32(pgproto3.ProtocolVersion30)
	switch {
	case asked>>16 != 3:
		return nil, sqlerr.Unsupported("version %d.%d of the protocol", asked>>16, uint16(asked))
	case c.server.tls != nil && !c.isEncrypted():
		return nil, sqlerr.New(sqlerr.InvalidLogin, "this server takes only connections with TLS").WithHint("connect with sslmode=verify-full")
	case asked >= pgproto3.ProtocolVersion32:
		agreed = pgproto3.ProtocolVersion32
	}
	binary.BigEndian.PutUint32(packet, agreed)
	startup := new(pgproto3.StartupMessage)
	if err := startup.Decode(packet); err != nil {
		return nil, violation("the startup message is malformed")
	}
	var extensions []string
	for name := range startup.Parameters {
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
			delete(startup.Parameters, name)
		}
	}
	if agreed != asked || extensions != nil {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: agreed, UnrecognizedOptions: extensions})
	}
	return startup, nil
}

// configure applies a startup message's settings. There is one database, whatever the client calls it.
func (c *conn) configure(parameters map[string]string) error {
	if err := c.applyOptions(parameters["options"]); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		switch value := parameters[name]; name {
		case "user", "database", "options":
		case "replication":
			if !slices.Contains([]string{"false", "off", "no", "0"}, value) {
				return sqlerr.Unsupported("replication").WithHint("EMIT CHANGES follows a table")
			}
		default:
			if err := c.session.Configure(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	// option is -c name=value or --name=value, in which a backslash keeps a space.
	option    = regexp.MustCompile(`^\s*(?:-c\s*|--)([^=\s]+)=((?:\\.|[^\s\\])*)`)
	backslash = regexp.MustCompile(`\\(.)`)
)

func (c *conn) applyOptions(options string) error {
	for strings.TrimSpace(options) != "" {
		parts := option.FindStringSubmatch(options)
		if parts == nil {
			return sqlerr.New(sqlerr.Syntax, "the connection's options must each be -c name=value")
		}
		if err := c.session.Configure(strings.ReplaceAll(parts[1], "-", "_"), backslash.ReplaceAllString(parts[2], "$1")); err != nil {
			return err
		}
		options = options[len(parts[0]):]
	}
	return nil
}
