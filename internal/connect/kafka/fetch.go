package kafka

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"freshet/internal/connect"
	"freshet/internal/vector"
)

// chunk is a step on the way from the client to a commit: messages, parts of the position, or the end.
type chunk struct {
	position position
	records  []*kgo.Record
	// decoded gives the decoder that holds the chunk's rows. It is nil if there are no messages.
	decoded chan *decoder
	// endsFetch is set if nothing is known to follow at once.
	endsFetch bool
	// stop ends the source, once all before it is committed.
	stop error
}

func (r *reader) fetch(ctx context.Context) error {
	for {
		fetches := r.client.PollFetches(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		r.unpacker.polled(r.client)
		records, stop := r.accept(fetches)
		r.account.Charge(footprint(records))
		for len(records) > 0 {
			n := min(len(records), vector.BatchRows)
			if err := r.decode(ctx, records[:n], n == len(records)); err != nil {
				return err
			}
			records = records[n:]
		}
		if stop != nil {
			return r.enqueue(ctx, &chunk{stop: stop})
		}
	}
}

func footprint(records []*kgo.Record) (bytes int64) {
	for _, record := range records {
		bytes += int64(unsafe.Sizeof(*record)) + int64(len(record.Key)+len(record.Value))
	}
	return bytes
}

// accept returns the records that follow on from the earlier ones, up to the first partition in trouble.
func (r *reader) accept(fetches kgo.Fetches) ([]*kgo.Record, error) {
	records := make([]*kgo.Record, 0, fetches.NumRecords())
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			if !r.progress.isTopic(spellID(topic.TopicID)) {
				return records, errMadeAgain(r.topic)
			}
			for _, p := range topic.Partitions {
				var err error
				r.progress.update(p.Partition, func(o *offsets) { err = r.pass(p, o) })
				if err != nil {
					return records, err
				}
				if records = append(records, p.Records...); p.Err != nil && !errors.Is(p.Err, errNoRoom) {
					return records, r.explain(p)
				}
			}
		}
	}
	return records, nil
}

// pass moves over a partition's records. A gap is compaction's or an aborted transaction's, unless
// the log now starts after it.
func (r *reader) pass(p kgo.FetchPartition, o *offsets) error {
	if len(p.Records) == 0 {
		return nil
	}
	switch first := p.Records[0].Offset; {
	case first < o.fetched:
		return errRewritten(r.topic, p.Partition, o.fetched, first)
	case first > o.fetched && p.LogStartOffset > o.fetched:
		return errExpired(r.topic, p.Partition, o.fetched, p.LogStartOffset)
	}
	o.fetched, o.end = p.Records[len(p.Records)-1].Offset+1, max(o.end, p.LastStableOffset)
	return nil
}

// explain leaves an offset out of range, and a topic that is gone, to the next run, which finds the
// bounds as it starts.
func (r *reader) explain(p kgo.FetchPartition) error {
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](p.Err); ok {
		return errRewritten(r.topic, p.Partition, loss.ConsumedTo, loss.ResetTo)
	}
	if large, ok := errors.AsType[*kgo.ErrDecompressTooLarge](p.Err); ok {
		return connect.Fatal(fmt.Errorf("the batch at offset %d of %s/%d unpacks to more than %d MiB; the limit is an eighth of --memory, up to %d MiB; "+
			"to go on without it, set start_offsets = '%d:%d'",
			large.Offset, r.topic, p.Partition, r.unpacker.batchLimit>>20, batchBytes>>20, p.Partition, large.NextOffset))
	}
	if errors.Is(p.Err, kerr.UnknownTopicID) {
		return fmt.Errorf("topic %s does not exist", r.topic)
	}
	return fmt.Errorf("cannot read %s/%d: %w", r.topic, p.Partition, p.Err)
}

// decode waits for a free decoder, which bounds the work ahead of the commits.
func (r *reader) decode(ctx context.Context, records []*kgo.Record, endsFetch bool) error {
	d, err := receive(ctx, r.idle)
	if err != nil {
		return err
	}
	c := &chunk{records: records, decoded: make(chan *decoder, 1), endsFetch: endsFetch}
	r.start(ctx, func(ctx context.Context) error {
		d.decode(ctx, records)
		c.decoded <- d
		return nil
	})
	return r.enqueue(ctx, c)
}
