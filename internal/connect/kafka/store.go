package kafka

import (
	"context"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"

	"freshet/internal/connect"
)

// store commits a fetch at a time, so commits grow as the source falls behind.
func (r *reader) store(ctx context.Context) error {
	for {
		first, err := receive(ctx, r.chunks)
		if err == nil {
			err = r.commitFrom(ctx, first)
		}
		if err != nil {
			return err
		}
	}
}

func (r *reader) commitFrom(ctx context.Context, c *chunk) (err error) {
	commit := r.source.Begin()
	defer commit.Abort()
	changed, reached := newPosition(r.topic), map[int32]mark{}
	// A reject may need its record's bytes until Finish.
	var held [][]*kgo.Record
	for {
		held = append(held, c.records)
		maps.Copy(changed.parts, c.position.parts)
		if c.decoded != nil {
			d, err := receive(ctx, c.decoded)
			if err != nil {
				return err
			}
			if err := r.write(ctx, commit, &d.outcome); err != nil {
				return err
			}
			maps.Copy(reached, d.reached)
			c.stop = d.stop
			r.idle <- d
		}
		if c.endsFetch || c.stop != nil || commit.Full() {
			break
		}
		if c, err = receive(ctx, r.chunks); err != nil {
			return err
		}
	}
	for partition, m := range reached {
		changed.setMark(partition, m)
	}
	if len(changed.parts) == 0 {
		return c.stop
	}
	for column, unit := range r.events.Encodings.Guessed.Range {
		changed.parts[changed.unitPart(column.(string))] = unit.(string)
	}
	for part, value := range changed.parts {
		commit.Advance(part, value)
	}
	if _, err := commit.Finish(ctx); err != nil {
		return err
	}
	for partition, m := range reached {
		r.progress.update(partition, func(o *offsets) { o.stored = m.offset })
	}
	r.progress.show(r.source.SetLag)
	for _, records := range held {
		r.account.Charge(-footprint(records))
		for _, record := range records {
			record.Recycle()
		}
	}
	return c.stop
}

func (r *reader) write(ctx context.Context, commit *connect.Commit, o *outcome) error {
	for _, rejected := range o.rejects {
		place, bytes := origin(rejected.record)
		commit.Reject(place, bytes, rejected.reason)
	}
	if o.truncates {
		commit.Truncate()
	}
	if len(o.from) == 0 {
		return nil
	}
	from := o.from
	return commit.Write(ctx, o.rows, func(row int) (string, []byte) { return origin(from[row]) })
}

// origin gives a tombstone's key, which is all that it has.
func origin(record *kgo.Record) (place string, bytes []byte) {
	if bytes = record.Value; bytes == nil {
		bytes = record.Key
	}
	return fmt.Sprintf("%s/%d at offset %d", record.Topic, record.Partition, record.Offset), bytes
}
