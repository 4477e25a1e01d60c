// Package datum respells the values of Avro and Kafka Connect as the JSON that every source reads.
//
// A value is what an Avro decoder or FromJSON gives. Its Shape says what a bare number or a run of
// bytes stands for.
package datum

import (
	"strconv"
	"strings"
)

// Meaning is what a value stands for, where its own type does not say.
type Meaning uint8

// The meanings.
const (
	Plain           Meaning = iota
	Bytes                   // in JSON, as base64
	Decimal                 // an integer's big-endian bytes, with Digits of them after the point
	VariableDecimal         // a record of such a "value" and its "scale"
	Date                    // days since 1970
	Clock                   // ticks since midnight
	Timestamp               // ticks since 1970, on a wall clock
	Duration                // ticks
	NeedlessZone            // ISO 8601 text that ends in Z, though it has no zone
)

// The fractional digits of a second that a tick may have.
const (
	Millis = 3
	Micros = 6
	Nanos  = 9
)

// Shape is what a schema says of a value. A nil Shape is Plain, as are all its parts.
type Shape struct {
	Meaning Meaning
	// Digits is a decimal's scale, or the size of a tick.
	Digits int
	// Members has a record's fields, and Element the items of an array or a map.
	Members map[string]*Shape
	Element *Shape
	// Aliases are the names that a field had before.
	Aliases []string
}

// Member returns the shape of a record's field, or of any item of an array or a map.
func (s *Shape) Member(name string) *Shape {
	switch {
	case s == nil:
		return nil
	case s.Element != nil:
		return s.Element
	}
	return s.Members[name]
}

func (s *Shape) meaning() Meaning {
	if s == nil {
		return Plain
	}
	return s.Meaning
}

var connectTypes = map[string]Shape{
	"org.apache.kafka.connect.data.Date":      {Meaning: Date},
	"org.apache.kafka.connect.data.Time":      {Meaning: Clock, Digits: Millis},
	"org.apache.kafka.connect.data.Timestamp": {Meaning: Timestamp, Digits: Millis},
	"io.debezium.data.VariableScaleDecimal":   {Meaning: VariableDecimal},
	"io.debezium.time.Date":                   {Meaning: Date},
	"io.debezium.time.Time":                   {Meaning: Clock, Digits: Millis},
	"io.debezium.time.MicroTime":              {Meaning: Clock, Digits: Micros},
	"io.debezium.time.NanoTime":               {Meaning: Clock, Digits: Nanos},
	"io.debezium.time.Timestamp":              {Meaning: Timestamp, Digits: Millis},
	"io.debezium.time.MicroTimestamp":         {Meaning: Timestamp, Digits: Micros},
	"io.debezium.time.NanoTimestamp":          {Meaning: Timestamp, Digits: Nanos},
	"io.debezium.time.MicroDuration":          {Meaning: Duration, Digits: Micros},
	"io.debezium.time.NanoDuration":           {Meaning: Duration, Digits: Nanos},
}

// OfConnectType returns the shape of one of Kafka Connect's named types, given its parameter "scale".
func OfConnectType(name, scale string) Shape {
	if strings.HasPrefix(name, "io.debezium.time.Iso") {
		return Shape{Meaning: NeedlessZone}
	}
	if digits, err := strconv.Atoi(scale); err == nil && name == "org.apache.kafka.connect.data.Decimal" {
		return Shape{Meaning: Decimal, Digits: digits}
	}
	return connectTypes[name]
}
