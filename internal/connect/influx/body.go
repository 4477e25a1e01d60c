package influx

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"freshet/internal/memory"
	"freshet/internal/sqlerr"
)

const (
	// maxBodyBytes bounds a request's lines, once unpacked. So does a quarter of the memory budget.
	maxBodyBytes = 64 << 20
	// longestUpload frees the memory of a client that has stalled.
	longestUpload = 5 * time.Minute
	// chargeStep is how far the memory that is charged runs ahead of the bytes that have come.
	chargeStep = 256 << 10
)

var errEncoding = sqlerr.Unsupported("a Content-Encoding other than gzip")

// body is a request's lines. They are held whole, since they are read again if a table has to grow.
type body struct {
	bytes   []byte
	account *memory.Account
}

var bodies = sync.Pool{New: func() any { return new(body) }}

func readBody(answer http.ResponseWriter, r *http.Request, budget *memory.Budget) (_ *body, err error) {
	limit := min(maxBodyBytes, budget.Limit()/4)
	if r.ContentLength > limit {
		return nil, errTooLarge(limit)
	}
	control := http.NewResponseController(answer)
	if err := control.SetReadDeadline(time.Now().Add(longestUpload)); err != nil {
		return nil, err
	}
	var lines io.Reader = r.Body
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
	case "gzip":
		if lines, err = gzip.NewReader(r.Body); err != nil {
			return nil, errUnread(err)
		}
	default:
		return nil, errEncoding
	}
	b := bodies.Get().(*body)
	b.account = budget.NewPriorityAccount()
	if err = b.fill(lines, limit); err == nil {
		err = control.SetReadDeadline(time.Time{})
	}
	if err != nil {
		b.release()
		return nil, err
	}
	return b, nil
}

func (b *body) fill(lines io.Reader, limit int64) error {
	for {
		if held := int(b.account.Held()); len(b.bytes) == held {
			if b.account.Grow(chargeStep) != nil {
				return sqlerr.New(sqlerr.OutOfMemory, "the memory budget has no room for the request now").WithHint("send it again, or raise --memory")
			}
			if held+chargeStep > cap(b.bytes) {
				b.bytes = append(make([]byte, 0, max(2*held, held+chargeStep)), b.bytes...)
			}
		}
		n, err := lines.Read(b.bytes[len(b.bytes):b.account.Held()])
		switch b.bytes = b.bytes[:len(b.bytes)+n]; {
		case int64(len(b.bytes)) > limit:
			return errTooLarge(limit)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return errUnread(err)
		}
	}
}

func (b *body) release() {
	b.account.Close()
	b.bytes = b.bytes[:0]
	bodies.Put(b)
}

func errTooLarge(limit int64) error {
	return sqlerr.New(sqlerr.LimitExceeded, "a request may hold at most %s of lines", humanize.IBytes(uint64(limit))).WithHint("send them in smaller batches")
}

func errUnread(cause error) error {
	return sqlerr.New(sqlerr.BadFileFormat, "the request's body could not be read to its end, and nothing was stored: %v", cause)
}
