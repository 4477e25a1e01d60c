package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"freshet/internal/connect"
	"freshet/internal/connect/kafka/avro"
)

var clusterOptions = []connect.Option{
	{Name: "brokers", Required: true},
	{Name: "topic", Required: true, Fixed: true},
	{Name: "tls", Choices: []string{"true", "false"}},
	{Name: "tls_ca"},
	{Name: "tls_cert"},
	{Name: "tls_key"},
	{Name: "sasl", Choices: []string{"plain", "scram-sha-256", "scram-sha-512"}},
	{Name: "user"},
	{Name: "password", Secrecy: connect.Secret},
	{Name: "schema_registry", Secrecy: connect.Address},
	{Name: "schema_registry_ca"},
}

// cluster is how to reach a topic and read its messages, in either direction.
type cluster struct {
	topic, format string
	options       []kgo.Opt
	// registry is nil unless the messages are Avro.
	registry *avro.Registry
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func parseCluster(link connect.Link) (c cluster, err error) {
	c.topic, c.format = link.Options["topic"], link.Options["format"]
	if !topicName.MatchString(c.topic) {
		return c, connect.Invalid("topic must be one name, of up to 249 ASCII letters, digits, dots, dashes and underscores")
	}
	brokers := link.List("brokers")
	if len(brokers) == 0 || slices.ContainsFunc(brokers, func(b string) bool { return strings.ContainsAny(b, "/@ ") }) {
		return c, connect.Invalid("brokers must be a list of host:port, with commas between")
	}
	secure, err := brokerTLS(link)
	if err != nil {
		return c, err
	}
	login, err := brokerLogin(link.Options)
	if err != nil {
		return c, err
	}
	c.options = []kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.DialTLSConfig(secure), kgo.SASL(login...),
		kgo.ClientID("freshet"), kgo.DisableClientMetrics(),
		// A failure must come to light soon, and whoever gets it tries again.
		kgo.RetryTimeout(2 * time.Second), kgo.MetadataMinAge(500 * time.Millisecond),
	}
	if err := kgo.ValidateOpts(c.options...); err != nil {
		return c, connect.Invalid("brokers: %w", err)
	}
	c.registry, err = parseRegistry(link)
	return c, err
}

// brokerTLS returns nil for plain text. A login goes in plain text only if tls says so.
func brokerTLS(link connect.Link) (*tls.Config, error) {
	o := link.Options
	hasFiles := o["tls_ca"]+o["tls_cert"]+o["tls_key"] != ""
	switch {
	case o["tls"] == "false" && hasFiles:
		return nil, connect.Invalid("tls_ca, tls_cert and tls_key have no use with tls = 'false'")
	case o["tls"] == "false", o["tls"] == "" && !hasFiles && o["sasl"] == "":
		return nil, nil
	case (o["tls_cert"] == "") != (o["tls_key"] == ""):
		return nil, connect.Invalid("tls_cert and tls_key go together")
	}
	config, err := trusting(link, "tls_ca")
	if err != nil || o["tls_cert"] == "" {
		return config, err
	}
	certificate, certificateErr := link.ReadFile(o["tls_cert"])
	key, keyErr := link.ReadFile(o["tls_key"])
	if err := errors.Join(certificateErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, connect.Invalid("tls_cert and tls_key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// trusting trusts the authorities in the file that an option names, or else the system's.
func trusting(link connect.Link, option string) (*tls.Config, error) {
	if link.Options[option] == "" {
		return &tls.Config{}, nil
	}
	pem, err := link.ReadFile(link.Options[option])
	if err != nil {
		return nil, err
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(pem) {
		return nil, connect.Invalid("the file of %s holds no certificate in PEM", option)
	}
	return &tls.Config{RootCAs: authorities}, nil
}

func brokerLogin(options map[string]string) ([]sasl.Mechanism, error) {
	user, password := options["user"], options["password"]
	switch mechanism := options["sasl"]; {
	case mechanism+user+password == "":
		return nil, nil
	case mechanism == "" || user == "" || password == "":
		return nil, connect.Invalid("sasl, user and password go together")
	case mechanism == "plain":
		return []sasl.Mechanism{plain.Auth{User: user, Pass: password}.AsMechanism()}, nil
	case mechanism == "scram-sha-256":
		return []sasl.Mechanism{scram.Auth{User: user, Pass: password}.AsSha256Mechanism()}, nil
	}
	return []sasl.Mechanism{scram.Auth{User: user, Pass: password}.AsSha512Mechanism()}, nil
}

func parseRegistry(link connect.Link) (*avro.Registry, error) {
	address, format := link.Options["schema_registry"], link.Options["format"]
	parsed, err := url.Parse(address)
	switch {
	case address == "" && (format == formatAvro || link.Options["schema_registry_ca"] != ""):
		return nil, connect.Invalid("schema_registry is missing, which format = 'avro' and schema_registry_ca need")
	case address == "":
		return nil, nil
	case format != formatAvro && format != formatDebezium:
		return nil, connect.Invalid("schema_registry has no use with format = '%s'", format)
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "":
		return nil, connect.Invalid("schema_registry must be a URL that starts with http:// or https://")
	}
	secure, err := trusting(link, "schema_registry_ca")
	if err != nil {
		return nil, err
	}
	return avro.NewRegistry(strings.TrimRight(address, "/"), secure)
}

// dial returns a client, and what closes it.
func (c cluster) dial(more ...kgo.Opt) (*kgo.Client, func(), error) {
	client, err := kgo.NewClient(slices.Concat(c.options, more)...)
	return client, func() {
		client.Close()
		if c.registry != nil {
			c.registry.Close()
		}
	}, err
}

// describe returns the topic's id and partitions as they are now. If asked, and if the cluster
// allows it, a topic that is missing is created, and is there at a later call.
func (c cluster) describe(ctx context.Context, client *kgo.Client, create bool) (*kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &c.topic}}, create
	response, err := request.RequestWith(ctx, client)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot reach Kafka: %w", err)
	case len(response.Topics) != 1 || response.Topics[0].ErrorCode == kerr.UnknownTopicOrPartition.Code:
		return nil, fmt.Errorf("topic %s does not exist", c.topic)
	case response.Topics[0].ErrorCode != 0:
		return nil, fmt.Errorf("topic %s: %w", c.topic, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	}
	return &response.Topics[0], nil
}
