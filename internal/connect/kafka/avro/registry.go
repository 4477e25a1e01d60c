// Package avro reads and writes Avro messages whose schemas lie in a registry.
//
// A message is in Confluent's wire format:
//
//	byte 0       zero
//	bytes 1-4    the schema's id, big-endian
//	bytes 5-     the value, in Avro's binary encoding
package avro

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"freshet/internal/connect/kafka/datum"
)

// Registry remembers the schemas that it has fetched. It is safe for concurrent use.
type Registry struct {
	client    *sr.Client
	transport *http.Transport
	schemas   sync.Map // from an id to its *schema
}

// schema is a parsed one, or the reason why its messages cannot be read.
type schema struct {
	codec *avro.Schema
	shape *datum.Shape
	fault error
}

const requestTimeout = 10 * time.Second

var header sr.ConfluentHeader

// NewRegistry does not connect yet. The URL may hold a user and a password.
func NewRegistry(url string, secure *tls.Config) (*Registry, error) {
	transport := &http.Transport{TLSClientConfig: secure}
	client, err := sr.NewClient(sr.URLs(url), sr.UserAgent("freshet"), sr.HTTPClient(&http.Client{Transport: transport, Timeout: requestTimeout}))
	return &Registry{client: client, transport: transport}, err
}

// Close ends the registry's connections.
func (r *Registry) Close() { r.transport.CloseIdleConnections() }

// Decode returns a message's value, which shares its memory. An error that is no datum.Fault is the registry's.
func (r *Registry) Decode(ctx context.Context, message []byte) (value any, _ *datum.Shape, _ error) {
	id, body, err := header.DecodeID(message)
	// A registry's ids are 32 bits with a sign. It answers a larger one as a wrong URL, which would be asked again for ever.
	if err != nil || id > math.MaxInt32 {
		return nil, nil, datum.Fault("an Avro message must start with a zero byte and its schema's id")
	}
	s, err := r.schemaOf(ctx, id)
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("cannot get schema %d from the schema registry: %w", id, err)
	case s.fault != nil:
		return nil, nil, s.fault
	}
	rest, err := s.codec.Decode(body, &value, avro.AliasInput())
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes are left over", len(rest))
	}
	if err != nil {
		return nil, nil, datum.Fault("the message does not fit schema %d: %w", id, err)
	}
	return value, s.shape, nil
}

func (r *Registry) schemaOf(ctx context.Context, id int) (*schema, error) {
	if known, ok := r.schemas.Load(id); ok {
		return known.(*schema), nil
	}
	stored, err := r.client.SchemaByID(ctx, id)
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok && refusal.ErrorCode == sr.ErrSchemaNotFound.Code {
		return &schema{fault: datum.Fault("the schema registry has no schema %d", id)}, nil
	} else if err != nil {
		return nil, err
	}
	parts, err := r.withReferences(ctx, stored, map[sr.SchemaReference]bool{})
	if err != nil {
		return nil, err
	}
	s := parse(id, parts)
	r.schemas.Store(id, s)
	return s, nil
}

// withReferences lists a schema after those that define the names it uses.
func (r *Registry) withReferences(ctx context.Context, s sr.Schema, seen map[sr.SchemaReference]bool) (parts []sr.Schema, _ error) {
	for _, reference := range s.References {
		if seen[reference] {
			continue
		}
		seen[reference] = true
		used, err := r.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		if err != nil {
			return nil, err
		}
		earlier, err := r.withReferences(ctx, used.Schema, seen)
		if err != nil {
			return nil, err
		}
		parts = append(parts, earlier...)
	}
	return append(parts, s), nil
}

func parse(id int, parts []sr.Schema) *schema {
	var names avro.SchemaCache
	var codec *avro.Schema
	for _, part := range parts {
		if part.Type != sr.TypeAvro {
			return &schema{fault: datum.Fault("schema %d is %s, and only Avro is supported", id, part.Type)}
		}
		var err error
		if codec, err = names.Parse(part.Schema); err != nil {
			return &schema{fault: datum.Fault("schema %d is not valid: %w", id, err)}
		}
	}
	return &schema{codec: codec, shape: shapeOf(codec.Root().ExpandReferences())}
}
