package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"freshet/internal/connect"
	"freshet/internal/connect/kafka/avro"
	"freshet/internal/vector"
)

const (
	// bufferedBytes is how much a sink holds that the brokers have not yet taken.
	bufferedBytes = 64 << 20
	// abortTimeout is how long a sink that stops tries to release the consumers that its open transaction holds up.
	abortTimeout = 2 * time.Second
	// renewAfter is the age past which Kafka's cursor is renewed before a step. So a step that fails
	// leaves a cursor there, and none at all means that its retention has passed since.
	renewAfter = time.Minute
)

type sinkSettings struct {
	cluster
	timeout      time.Duration
	messageBytes int32
}

func parseSink(link connect.Link) (s sinkSettings, err error) {
	if s.cluster, err = parseCluster(link); err != nil {
		return s, err
	}
	size, err := strconv.Atoi(link.Options["max_message_bytes"])
	if err != nil || size < 1<<10 || size > bufferedBytes {
		return s, connect.Invalid("max_message_bytes must be a number from %d to %d", 1<<10, bufferedBytes)
	}
	s.messageBytes = int32(size)
	if s.timeout, err = link.Duration("transaction_timeout"); err != nil || s.timeout < time.Second || s.timeout > 24*time.Hour {
		return s, connect.Invalid("transaction_timeout must be an interval from a second to a day")
	}
	if s.format == formatAvro {
		_, err = avro.SchemaOf("Value", link.Table.Fields)
	}
	return s, err
}

// writer is a running sink. A step is one transaction, begun by its first rows.
type writer struct {
	sinkSettings
	sink    *connect.Sink
	client  *kgo.Client
	ledger  ledger
	encoder *encoder
	// open is nil between steps.
	open *transaction
	// busy is how long the open step has taken, less any outage. lastSend is when that was last brought up to date.
	busy     time.Duration
	lastSend time.Time
	// committed is when this run last gave Kafka a cursor.
	committed time.Time
	// failure is the first message that the brokers did not take. The client would commit without it.
	failure atomic.Pointer[error]
}

func write(ctx context.Context, sink *connect.Sink) error {
	settings, err := parseSink(sink.Link)
	if err != nil {
		return err
	}
	w := &writer{sinkSettings: settings, sink: sink}
	id := "freshet-" + sink.ID
	client, disconnect, err := settings.dial(
		kgo.TransactionalID(id), kgo.TransactionTimeout(w.timeout), kgo.DefaultProduceTopic(w.topic),
		kgo.ProducerBatchMaxBytes(w.messageBytes), kgo.MaxBufferedBytes(bufferedBytes), kgo.WithHooks(w),
	)
	if err != nil {
		return err
	}
	defer disconnect()
	topic, err := w.describe(ctx, client, true)
	if err != nil {
		return err
	}
	w.client, w.ledger = client, ledger{client: client, id: id, topic: w.topic, topicID: topic.TopicID}
	cursor, err := w.resume(ctx)
	if err != nil {
		return err
	}
	if w.encoder, err = newEncoder(ctx, w.cluster, sink); err != nil {
		return err
	}
	sink.Report(nil)
	defer w.abort(ctx)
	return sink.Follow(ctx, cursor, w)
}

// OnBrokerConnect shows why a step is held up, while the client tries again by itself.
func (w *writer) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		w.sink.Report(fmt.Errorf("cannot reach Kafka: %w", err))
	}
}

func (w *writer) begin(ctx context.Context) (err error) {
	if time.Since(w.committed) > renewAfter {
		if err := w.ledger.renew(ctx, w.sink.Cursor()); err != nil {
			return fmt.Errorf("cannot renew the cursor in group %s: %w", w.ledger.id, err)
		}
	}
	if w.open, err = w.ledger.begin(ctx); err != nil {
		return fmt.Errorf("cannot begin a transaction: %w", err)
	}
	w.busy, w.lastSend = 0, time.Now()
	return nil
}

// checkTime pauses a step that is too large for a transaction, as each new attempt would fill the
// topic and hold up its consumers. One long wait is an outage, and does not count.
func (w *writer) checkTime() error {
	if took := time.Since(w.lastSend); took < w.timeout/2 {
		w.busy += took
	}
	if w.lastSend = time.Now(); w.busy > w.timeout {
		return connect.Fatal(fmt.Errorf("a step takes longer than the transaction_timeout of %s; raise that, and if need be the brokers' "+
			"transaction.max.timeout.ms, or create the sink with start = 'now'", w.timeout))
	}
	return nil
}

func (w *writer) Send(ctx context.Context, rows *vector.Batch) error {
	if w.open == nil {
		if err := w.begin(ctx); err != nil {
			return err
		}
	}
	records, err := w.encoder.encode(rows)
	if err != nil {
		return connect.Fatal(err)
	}
	done := w.noteFailure
	for i := range records {
		w.client.Produce(ctx, &records[i], done)
	}
	return cmp.Or(w.checkTime(), w.failed())
}

func (w *writer) noteFailure(record *kgo.Record, err error) {
	if err == nil {
		return
	}
	failure := fmt.Errorf("cannot write to topic %s: %w", w.topic, err)
	if errors.Is(err, kerr.MessageTooLarge) {
		failure = connect.Fatal(fmt.Errorf("topic %s cannot take a message of %d bytes, or its batch; make max_message_bytes and the topic's max.message.bytes fit it: %w",
			w.topic, len(record.Key)+len(record.Value), err))
	}
	w.failure.CompareAndSwap(nil, &failure)
}

func (w *writer) failed() error {
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Commit may fail and yet have committed. The next run then finds its cursor.
func (w *writer) Commit(ctx context.Context, cursor int64) error {
	if w.open == nil {
		return nil
	}
	if err := w.sink.Announce(ctx, cursor); err != nil {
		return err
	}
	if err := cmp.Or(w.client.Flush(ctx), w.failed()); err != nil {
		return err
	}
	if err := w.ledger.record(ctx, w.open, cursor); err != nil {
		return fmt.Errorf("cannot add the cursor to the transaction: %w", err)
	}
	if err := w.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("cannot commit the transaction: %w", err)
	}
	w.open, w.committed = nil, time.Now()
	w.sink.Report(nil)
	return nil
}

// abort may fail: the next run, or the timeout, then ends the transaction.
func (w *writer) abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	if w.open != nil && w.client.AbortBufferedRecords(ctx) == nil {
		_ = w.client.EndTransaction(ctx, kgo.TryAbort)
	}
}
