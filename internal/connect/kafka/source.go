package kafka

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"freshet/internal/connect"
	"freshet/internal/connect/kafka/debezium"
	"freshet/internal/memory"
	"freshet/internal/message"
	"freshet/internal/sqlerr"
)

// maxDecoders is about as many as one committing goroutine keeps up with.
const maxDecoders = 8

type sourceSettings struct {
	cluster
	share        share
	startOffsets map[int32]int64
	events       debezium.Settings
}

func parseSource(link connect.Link) (s sourceSettings, err error) {
	if s.cluster, err = parseCluster(link); err != nil {
		return s, err
	}
	if s.share, err = parseShare(link); err != nil {
		return s, err
	}
	if s.startOffsets, err = parseOffsets(link, s.share); err != nil {
		return s, err
	}
	if err := link.CheckDecoder(s.flatFormat()); err != nil {
		return s, err
	}
	s.events = debezium.Settings{Registry: s.registry, Placeholder: link.Options["unavailable_value"]}
	switch {
	case s.format != formatDebezium && (link.Options["encodings"] != "" || s.events.Placeholder != debezium.DefaultPlaceholder):
		return s, connect.Invalid("encodings and unavailable_value are for format = 'debezium'")
	case s.events.Placeholder == "":
		return s, connect.Invalid("unavailable_value cannot be empty")
	}
	s.events.Encodings, err = debezium.ParseEncodings(link.Options["encodings"], link.Table.Fields)
	s.events.Encodings.HasEpoch = link.Options["epoch"] != ""
	return s, err
}

// flatFormat is that of the messages, or the one that they are respelt in.
func (s sourceSettings) flatFormat() string {
	if s.format == message.CSV {
		return message.CSV
	}
	return message.JSON
}

// reader is a running source. One goroutine watches the topic, one cuts fetches into chunks, which
// are decoded side by side, and one stores the chunks in their order.
type reader struct {
	sourceSettings
	source   *connect.Source
	client   *kgo.Client
	unpacker *unpacker
	// account holds the records from their poll to their commit.
	account  *memory.Account
	progress progress
	// ordered is set while the topic has one partition.
	ordered atomic.Bool
	chunks  chan *chunk
	idle    chan *decoder
	group   *errgroup.Group
}

func read(ctx context.Context, source *connect.Source) error {
	settings, err := parseSource(source.Link)
	if err != nil {
		return err
	}
	unpacker, err := newUnpacker(settings.cluster, source.Budget().Limit())
	if err != nil {
		return err
	}
	client, disconnect, err := settings.dial(
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		// The position passes a transaction's marker too, or its expiry would look like a loss.
		kgo.KeepControlRecords(),
		kgo.FetchMaxWait(watchInterval), kgo.FetchMaxBytes(mostFetchBytes), kgo.FetchMaxPartitionBytes(mostFetchBytes/fetchParts),
		kgo.WithDecompressor(unpacker), kgo.WithPools(new(recordPool)),
	)
	if err != nil {
		return err
	}
	defer disconnect()
	decoders := min(runtime.GOMAXPROCS(0), maxDecoders) + 1
	r := &reader{
		sourceSettings: settings, source: source, client: client, unpacker: unpacker, account: source.Budget().NewAccount(),
		chunks: make(chan *chunk, decoders), idle: make(chan *decoder, decoders),
	}
	defer r.account.Close()
	for column, unit := range (position{r.topic, source.Position()}).units() {
		r.events.Encodings.Guessed.Store(column, unit)
	}
	for range decoders {
		d, err := newDecoder(r)
		if err != nil {
			return err
		}
		r.idle <- d
	}
	r.group, ctx = errgroup.WithContext(ctx)
	r.start(ctx, r.watch)
	r.start(ctx, r.fetch)
	r.start(ctx, r.store)
	return r.group.Wait()
}

func (r *reader) start(ctx context.Context, work func(context.Context) error) {
	r.group.Go(func() (err error) {
		defer sqlerr.Recover(&err)
		return work(ctx)
	})
}

func (r *reader) enqueue(ctx context.Context, c *chunk) error {
	select {
	case r.chunks <- c:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func receive[T any](ctx context.Context, from <-chan T) (value T, _ error) {
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// watchInterval is how often the topic is asked for new partitions and its ends.
const watchInterval = time.Second
