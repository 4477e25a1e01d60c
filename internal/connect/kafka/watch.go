package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"freshet/internal/connect"
	"freshet/internal/wait"
)

// watcher gives the client its partitions as they appear, and keeps the lag and the state true
// while no message comes.
type watcher struct {
	*reader
	saved position
}

// survey is the topic at one moment. A partition whose leader did not answer is missing from bounds.
type survey struct {
	id     string
	count  int32
	bounds map[int32]bounds
}

type bounds struct{ earliest, end int64 }

var errNotListed = errors.New("the broker does not list it yet")

// watch outlasts the cluster's troubles, since the client goes on with the partitions that it can reach.
func (r *reader) watch(ctx context.Context) error {
	w := watcher{r, newPosition(r.topic)}
	maps.Copy(w.saved.parts, r.source.Position())
	r.progress.isTopic(w.saved.parts[w.saved.idPart()])
	for {
		s, trouble := w.survey(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if s.count > 0 {
			if err := w.follow(ctx, s); err != nil {
				return err
			}
			r.progress.show(r.source.SetLag)
		}
		r.source.Report(trouble)
		if err := wait.Sleep(ctx, watchInterval); err != nil {
			return err
		}
	}
}

// survey returns what it could learn, and the first trouble.
func (w watcher) survey(ctx context.Context) (survey, error) {
	topic, err := w.describe(ctx, w.client, false)
	if err != nil {
		return survey{}, err
	}
	s := survey{id: spellID(topic.TopicID), count: int32(len(topic.Partitions)), bounds: map[int32]bounds{}}
	admin := kadm.NewClient(w.client)
	starts, startErr := admin.ListStartOffsets(ctx, w.topic)
	ends, endErr := admin.ListCommittedOffsets(ctx, w.topic)
	var trouble error
	for partition := range s.count {
		start, hasStart := starts.Lookup(w.topic, partition)
		end, hasEnd := ends.Lookup(w.topic, partition)
		switch {
		case !w.share.has(partition):
		case hasStart && hasEnd && start.Err == nil && end.Err == nil:
			s.bounds[partition] = bounds{start.Offset, end.Offset}
		case trouble == nil:
			trouble = fmt.Errorf("cannot reach %s/%d: %w", w.topic, partition, cmp.Or(start.Err, end.Err, startErr, endErr, errNotListed))
		}
	}
	if missing, ok := w.share.beyond(s.count); ok && trouble == nil {
		trouble = fmt.Errorf("partitions names %d, but topic %s has only %d, counted from 0", missing, w.topic, s.count)
	}
	return s, trouble
}

// follow starts to read the partitions that are new to this run. Their first offsets are stored
// ahead of any message, so that what expires unread from then on is missed aloud.
func (w watcher) follow(ctx context.Context, s survey) error {
	if !w.progress.isTopic(s.id) {
		return errMadeAgain(w.topic)
	}
	w.ordered.Store(s.count == 1)
	changed, added, complete := newPosition(w.topic), map[int32]kgo.Offset{}, true
	for partition := range s.count {
		b, listed := s.bounds[partition]
		if !listed {
			complete = complete && !w.share.has(partition)
			continue
		}
		if w.progress.update(partition, func(o *offsets) { o.end = max(o.end, b.end) }) {
			continue
		}
		m, err := w.firstMark(partition, b)
		if err != nil {
			return err
		}
		changed.setMark(partition, m)
		added[partition] = kgo.NewOffset().At(m.offset).WithEpoch(m.epoch)
		w.progress.add(partition, m.offset, b.end)
	}
	changed.parts[changed.idPart()] = cmp.Or(s.id, w.saved.parts[w.saved.idPart()])
	if complete {
		changed.parts[changed.countPart()] = strconv.Itoa(int(s.count))
	}
	if err := w.save(ctx, changed); err != nil {
		return err
	}
	w.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{w.topic: added})
	return nil
}

// firstMark checks the bounds itself, as the client would move an offset to the nearer of them.
func (w watcher) firstMark(partition int32, b bounds) (mark, error) {
	m, known := w.saved.mark(partition)
	count, counted := w.saved.parts[w.saved.countPart()]
	switch start, given := w.startOffsets[partition]; {
	case given && (!known || start > m.offset):
		if m = (mark{start, noEpoch}); start > b.end {
			return m, connect.Fatal(fmt.Errorf("start_offsets has %d for %s/%d, which ends at %d", start, w.topic, partition, b.end))
		}
	case !known && (!counted || partition < number[int32](count)):
		m.offset = b.earliest
	}
	switch {
	case m.offset < b.earliest:
		return m, errExpired(w.topic, partition, m.offset, b.earliest)
	case m.offset > b.end:
		return m, errRewritten(w.topic, partition, m.offset, b.end)
	}
	return m, nil
}

// save commits the parts that differ from those saved.
func (w watcher) save(ctx context.Context, p position) error {
	for part, value := range p.parts {
		if w.saved.parts[part] == value {
			delete(p.parts, part)
		} else {
			w.saved.parts[part] = value
		}
	}
	if len(p.parts) == 0 {
		return nil
	}
	return w.enqueue(ctx, &chunk{position: p, endsFetch: true})
}
