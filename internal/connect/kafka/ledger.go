package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"freshet/internal/wait"
)

// ledger keeps a sink's cursor in Kafka, as the offset that a consumer group with no members has
// for the topic's partition 0. That is the one value that a transaction can commit beside its
// messages. The group is named as the transactions are.
type ledger struct {
	client  *kgo.Client
	id      string
	topic   string
	topicID [16]byte
}

// takeOver fences any earlier producer and has its transaction settled. It returns the cursor that
// is then the last committed, if Kafka has one.
func (l ledger) takeOver(ctx context.Context) (cursor int64, found bool, _ error) {
	if _, _, err := l.client.ProducerID(ctx); err != nil {
		return 0, false, fmt.Errorf("cannot take over the transactions of %s: %w", l.id, err)
	}
	var stored kadm.OffsetResponses
	err := patiently(ctx, func() (err error) {
		if stored, err = kadm.NewClient(l.client).FetchOffsets(kadm.RequireStable(ctx), l.id); err != nil {
			return err
		}
		return stored.Error()
	})
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return 0, false, fmt.Errorf("cannot read the cursor in group %s: %w", l.id, err)
	}
	offset, found := stored.Lookup(l.topic, 0)
	return max(offset.At, 0), found && offset.At >= 0, nil
}

// renew commits the last cursor again, outside any transaction, so that its retention starts over.
func (l ledger) renew(ctx context.Context, cursor int64) error {
	var offsets kadm.Offsets
	offsets.AddOffset(l.topic, 0, cursor, noEpoch)
	return kadm.NewClient(l.client).CommitAllOffsets(ctx, l.id, offsets)
}

// transaction is the producer that began one. Should it be aborted on the way, the epoch moves on,
// and the brokers refuse a cursor under this one.
type transaction struct {
	producer int64
	epoch    int16
}

func (l ledger) begin(ctx context.Context) (*transaction, error) {
	if err := l.client.BeginTransaction(); err != nil {
		return nil, err
	}
	producer, epoch, err := l.client.ProducerID(ctx)
	return &transaction{producer, epoch}, err
}

// record adds a cursor to the open transaction. The client does that only for a group's members.
func (l ledger) record(ctx context.Context, t *transaction, cursor int64) error {
	join := kmsg.NewPtrAddOffsetsToTxnRequest()
	join.TransactionalID, join.Group, join.ProducerID, join.ProducerEpoch = l.id, l.id, t.producer, t.epoch
	if err := patiently(ctx, func() error {
		response, err := join.RequestWith(ctx, l.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	}); err != nil {
		return err
	}
	offset := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	offset.Offset = cursor
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch = l.id, l.id, t.producer, t.epoch
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: l.topic, TopicID: l.topicID, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{offset}}}
	return patiently(ctx, func() error {
		response, err := commit.RequestWith(ctx, l.client)
		switch {
		case err != nil:
			return err
		case len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1:
			return errors.New("the broker did not answer for the cursor")
		}
		return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	})
}

// patiently repeats a request while the brokers are still finishing the transaction before.
func patiently(ctx context.Context, request func() error) error {
	for {
		err := request()
		if !errors.Is(err, kerr.ConcurrentTransactions) && !errors.Is(err, kerr.UnstableOffsetCommit) {
			return err
		}
		if err := wait.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}
