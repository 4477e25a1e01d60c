package kafka

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"freshet/internal/connect"
)

// position is a source's, or the parts of it that a commit changes. For the topic t it has:
//
//	t/id          the topic's id, which a topic made again does not share
//	t/partitions  how many it had when last seen; later ones must be read from offset 0
//	t/3           the next offset to read in partition 3
//	t/3/epoch     the leader epoch of the message before that, by which a rewritten log is noticed
//	t/unit/born   the unit that a column's Debezium timestamps were taken to have
type position struct {
	topic string
	parts map[string]string
}

// mark is a place in a partition.
type mark struct {
	offset int64
	epoch  int32
}

const noEpoch = -1

func newPosition(topic string) position { return position{topic, map[string]string{}} }

func (p position) idPart() string    { return p.topic + "/id" }
func (p position) countPart() string { return p.topic + "/partitions" }
func (p position) offsetPart(partition int32) string {
	return p.topic + "/" + strconv.Itoa(int(partition))
}

func (p position) mark(partition int32) (m mark, known bool) {
	offset, known := p.parts[p.offsetPart(partition)]
	m = mark{number[int64](offset), noEpoch}
	if epoch, ok := p.parts[p.offsetPart(partition)+"/epoch"]; ok {
		m.epoch = number[int32](epoch)
	}
	return m, known
}

func (p position) setMark(partition int32, m mark) {
	part, epoch := p.offsetPart(partition), ""
	if m.epoch != noEpoch {
		epoch = strconv.Itoa(int(m.epoch))
	}
	p.parts[part], p.parts[part+"/epoch"] = strconv.FormatInt(m.offset, 10), epoch
}

func (p position) unitPart(column string) string { return p.topic + "/unit/" + column }

func (p position) units() map[string]string {
	units := map[string]string{}
	for part, unit := range p.parts {
		if column, ok := strings.CutPrefix(part, p.unitPart("")); ok {
			units[column] = unit
		}
	}
	return units
}

// spellID is as Kafka's tools print an id, and empty where the brokers are too old to give one.
func spellID(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

func errMadeAgain(topic string) error {
	return connect.Fatal(fmt.Errorf("topic %s is not the one that was read: it was deleted and made again, or the brokers are another cluster's; "+
		"to read it from its start, drop the source and create it again", topic))
}

func errExpired(topic string, partition int32, next, earliest int64) error {
	return connect.Fatal(fmt.Errorf("the broker no longer has offset %d of %s/%d, which now starts at %d; to go on without those messages, set start_offsets = '%d:%d'",
		next, topic, partition, earliest, partition, earliest))
}

func errRewritten(topic string, partition int32, next, end int64) error {
	return connect.Fatal(fmt.Errorf("offset %d of %s/%d is to be read next, but the broker's log ends or differs from %d on; "+
		"to go on from there, create the source again with start_offsets for each partition", next, topic, partition, end))
}
