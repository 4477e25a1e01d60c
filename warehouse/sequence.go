package warehouse

import (
	"strings"

	"freshet/internal/sqlerr"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// server is a session as function.Server.
type server struct {
	*Session
	// commits says that the statement will commit, which makes a sequence's move durable.
	commits bool
}

// drawn is the numbers that a session last had from sequences.
type drawn struct {
	byKey   map[string]int64
	lastKey string
}

// ForgetSequences makes currval and lastval as they are in a new session.
func (s *Session) ForgetSequences() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drawn = drawn{}
}

// namedSequence is what a name stood for under a version of the catalog and a search path.
type namedSequence struct {
	name, path string
	catalog    uint64
	object     *catalogpb.Object
	// key is the object's.
	key string
}

// sequence remembers the last name, which a writer of single rows asks for again and again.
func (s server) sequence(name string) (*namedSequence, error) {
	tables, current := s.w.store.Catalog(), s.current()
	if last := s.lastSequence.Load(); last != nil && last.name == name && last.path == current.PathText && last.catalog == tables.Version() {
		return last, nil
	}
	object, err := lookup.Resolver{Catalog: catalog{tables}, Path: current.Path}.Sequence(name, parse.NoLocation)
	if err != nil {
		return nil, err
	}
	named := &namedSequence{strings.Clone(name), current.PathText, tables.Version(), object, object.Key()}
	s.lastSequence.Store(named)
	return named, nil
}

func (s server) move(name string, move func(*catalogpb.Object, *tslsm.Counter) error) (key string, err error) {
	if !s.commits {
		return "", sqlerr.Unsupported("moving a sequence in a statement that only reads")
	}
	named, err := s.sequence(name)
	if err != nil {
		return "", err
	}
	return named.key, s.w.store.Count(named.key, func(c *tslsm.Counter) error { return move(named.object, c) })
}

func (s server) NextValues(name string, numbers []int64) error {
	key, err := s.move(name, func(object *catalogpb.Object, c *tslsm.Counter) error {
		rule := object.GetSequence()
		for i := range numbers {
			if !advance(rule, c) {
				return sqlerr.New(sqlerr.SequenceExhausted, "%s has no numbers left between %d and %d", object.Label(), rule.Min, rule.Max)
			}
			numbers[i] = c.Value
		}
		return nil
	})
	if err == nil {
		s.noteDrawn(key, numbers[len(numbers)-1], true)
	}
	return err
}

// advance moves a counter to the next number, if there is one.
func advance(rule *catalogpb.Sequence, c *tslsm.Counter) bool {
	next, overflows := c.Value, false
	if c.Used {
		next += rule.Increment
		overflows = next < c.Value != (rule.Increment < 0)
	}
	switch {
	case !overflows && next >= rule.Min && next <= rule.Max:
	case !rule.Cycle:
		return false
	case rule.Increment > 0:
		next = rule.Min
	default:
		next = rule.Max
	}
	*c = tslsm.Counter{Value: next, Used: true}
	return true
}

func (s server) SetValue(name string, value int64, used bool) error {
	key, err := s.move(name, func(object *catalogpb.Object, c *tslsm.Counter) error {
		if rule := object.GetSequence(); value < rule.Min || value > rule.Max {
			return sqlerr.New(sqlerr.OutOfRange, "%d is outside %s, which runs from %d to %d", value, object.Label(), rule.Min, rule.Max)
		}
		*c = tslsm.Counter{Value: value, Used: used}
		return nil
	})
	if err == nil && used {
		s.noteDrawn(key, value, false)
	}
	return err
}

func (s server) noteDrawn(key string, value int64, isLast bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn.byKey == nil {
		s.drawn.byKey = map[string]int64{}
	}
	if s.drawn.byKey[key] = value; isLast {
		s.drawn.lastKey = key
	}
}

func (s server) CurrentValue(name string) (int64, error) {
	named, err := s.sequence(name)
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.drawn.from(named.key, named.object.Label())
}

func (s server) LastValue() (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.drawn.from(s.drawn.lastKey, "any sequence")
}

func (d drawn) from(key, label string) (int64, error) {
	value, ok := d.byKey[key]
	if !ok {
		return 0, sqlerr.New(sqlerr.NotReady, "this session has not yet drawn a number from %s", label)
	}
	return value, nil
}
