package kafka

import "sync"

// progress is how far each partition that is being read has come. It is safe for concurrent use.
type progress struct {
	mu         sync.Mutex
	topicID    string
	partitions map[int32]*offsets
}

// offsets are each the next one: to come from the client, to be stored, and to be committed upstream.
type offsets struct{ fetched, stored, end int64 }

// isTopic reports whether an id is the topic's. The first that is not empty decides.
func (p *progress) isTopic(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.topicID == "" {
		p.topicID = id
	}
	return id == "" || id == p.topicID
}

func (p *progress) add(partition int32, next, end int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.partitions == nil {
		p.partitions = map[int32]*offsets{}
	}
	p.partitions[partition] = &offsets{fetched: next, stored: next, end: end}
}

// update reports whether the partition is being read.
func (p *progress) update(partition int32, change func(*offsets)) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	o, known := p.partitions[partition]
	if known {
		change(o)
	}
	return known
}

// show passes on the lag under the lock, so that no older figure overtakes it.
func (p *progress) show(setLag func(n int64, unit string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var lag int64
	for _, o := range p.partitions {
		lag += max(o.end-o.stored, 0)
	}
	setLag(lag, "messages")
}
