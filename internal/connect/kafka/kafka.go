// Package kafka is the source and the sink for Apache Kafka.
//
// The source belongs to no consumer group. It is given its partitions, and their offsets commit
// with the rows. The sink writes each step in one transaction, together with its cursor.
package kafka

import (
	"context"
	"slices"

	"freshet/internal/connect"
	"freshet/internal/connect/kafka/debezium"
	"freshet/internal/message"
)

const (
	formatAvro     = "avro"
	formatDebezium = "debezium"
)

// Source reads a topic into a table.
var Source = connect.Connector{
	Name: "kafka",
	Options: slices.Concat(clusterOptions, connect.DecoderOptions, []connect.Option{
		{Name: "format", Default: message.JSON, Choices: []string{message.JSON, message.CSV, formatAvro, formatDebezium}},
		{Name: "partitions"},
		{Name: "start_offsets"},
		{Name: "encodings"},
		{Name: "unavailable_value", Default: debezium.DefaultPlaceholder},
	}),
	Check: func(_ context.Context, link connect.Link) error {
		_, err := parseSource(link)
		return err
	},
	Read: read,
}

// Sink writes a table's changes to a topic.
var Sink = connect.Connector{
	Name: "kafka",
	Options: slices.Concat(clusterOptions, []connect.Option{
		{Name: "format", Default: message.JSON, Choices: []string{message.JSON, message.CSV, formatAvro}},
		{Name: "transaction_timeout", Default: "5 minutes"},
		{Name: "max_message_bytes", Default: "1000000"},
	}),
	Check: func(_ context.Context, link connect.Link) error {
		_, err := parseSink(link)
		return err
	},
	Write: write,
}
