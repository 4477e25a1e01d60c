// Package webhook is the http sink. It posts each change as JSON, in order and at least once.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"freshet/internal/connect"
	"freshet/internal/message"
	"freshet/internal/vector"
)

// Sink is the connector.
var Sink = connect.Connector{
	Name: "http",
	Options: []connect.Option{
		{Name: "url", Required: true, Secrecy: connect.Address},
		{Name: "authorization", Secrecy: connect.Secret},
		{Name: "format", Choices: []string{message.JSON}},
		{Name: "batch"},
		{Name: "timeout", Default: "30 seconds"},
	},
	Check: func(_ context.Context, link connect.Link) error {
		_, err := endpointOf(link)
		return err
	},
	Write:       write,
	AtLeastOnce: true,
}

const (
	mostBatch = 100_000
	// bodyBytes ends a batch early.
	bodyBytes = 1 << 20
	// A request is repeated for insistFor. Then the step starts over, since it pins a snapshot.
	insistFor       = 2 * time.Minute
	longestDeferral = 5 * time.Minute
	// answerBytes is as much as is read of an answer to keep its connection.
	answerBytes = 64 << 10
)

type endpoint struct {
	url, host, authorization string
	// batch is the most rows in the array that a request holds, or 0 for one bare object.
	batch   int
	timeout time.Duration
}

func endpointOf(link connect.Link) (e endpoint, err error) {
	e.url, e.authorization = link.Options["url"], link.Options["authorization"]
	address, err := url.Parse(e.url)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return e, connect.Invalid("the option url must be a URL that starts with http:// or https://")
	}
	if e.host = address.Host; strings.ContainsFunc(e.authorization, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return e, connect.Invalid("the option authorization has a control character")
	}
	if text, given := link.Options["batch"]; given {
		if e.batch, err = strconv.Atoi(text); err != nil || e.batch < 1 || e.batch > mostBatch {
			return e, connect.Invalid("the option batch must be a number from 1 to %d", mostBatch)
		}
	}
	if e.timeout, err = link.Duration("timeout"); err == nil && e.timeout == 0 {
		err = connect.Invalid("the option timeout must be above 0")
	}
	return e, err
}

// poster is the receiver of one run.
type poster struct {
	endpoint
	sink    *connect.Sink
	client  *http.Client
	encoder *message.Encoder
	// body has the rows that are not yet posted.
	body []byte
	rows int
}

func write(ctx context.Context, sink *connect.Sink) (err error) {
	p := &poster{sink: sink}
	if p.endpoint, err = endpointOf(sink.Link); err != nil {
		return connect.Fatal(err)
	}
	if p.encoder, err = message.NewEncoder(message.JSON, sink.Fields()); err != nil {
		return err
	}
	p.client = &http.Client{
		Transport: http.DefaultTransport.(*http.Transport).Clone(), Timeout: p.timeout,
		// Following a redirect would turn the POST into a GET, or take the rows to a host that nobody named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	defer p.client.CloseIdleConnections()
	return sink.Follow(ctx, sink.Cursor(), p)
}

func (p *poster) Send(ctx context.Context, rows *vector.Batch) error {
	for row := range rows.Len {
		if p.rows > 0 {
			p.body = append(p.body, ',')
		} else if p.batch > 0 {
			p.body = append(p.body, '[')
		}
		p.body, p.rows = p.encoder.Append(p.body, rows.Cols, row), p.rows+1
		if p.rows >= p.batch || len(p.body) >= bodyBytes {
			if err := p.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *poster) Commit(ctx context.Context, _ int64) error { return p.flush(ctx) }

func (p *poster) flush(ctx context.Context) error {
	if p.rows == 0 {
		return nil
	}
	body := p.body
	if p.batch > 0 {
		body = append(body, ']')
	}
	// The transport may still be reading a body after an early answer, so none is used again.
	p.body, p.rows = make([]byte, 0, len(body)), 0
	var backoff connect.Backoff
	for started := time.Now(); ; {
		deferral, err := p.post(ctx, body)
		if ctx.Err() != nil && err != nil {
			return context.Cause(ctx)
		}
		if p.sink.Report(err); err == nil {
			return nil
		}
		if backoff.Wait(ctx, deferral) != nil || time.Since(started) > insistFor {
			return err
		}
	}
}

// post returns how long the other side has asked to be left alone. Its errors name only the host,
// since a path may be a key.
func (p *poster) post(ctx context.Context, body []byte) (deferral time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	if request.Header.Set("Content-Type", "application/json"); p.authorization != "" {
		request.Header.Set("Authorization", p.authorization)
	}
	answer, err := p.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return 0, fmt.Errorf("cannot post to %s: %w", p.host, failure.Err)
	} else if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	_, _ = io.CopyN(io.Discard, answer.Body, answerBytes) // The status has said all that matters.
	if answer.StatusCode/100 == 2 {
		return 0, nil
	}
	seconds, _ := strconv.ParseInt(answer.Header.Get("Retry-After"), 10, 32)
	return min(time.Duration(seconds)*time.Second, longestDeferral), fmt.Errorf("%s answered %d %s", p.host, answer.StatusCode, http.StatusText(answer.StatusCode))
}
