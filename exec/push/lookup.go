package push

import (
	"slices"

	"freshet/exec/join"
	"freshet/exec/op"
	"freshet/proto/planpb"
)

// LookUp records that the tables which are read from now on, until done is called, are looked up.
func (f *Flow) LookUp() (done func()) {
	first := len(f.tables)
	return func() {
		for _, t := range f.tables[first:] {
			if t.lookedUp = true; !slices.Contains(f.lookups, t.def.Id) {
				f.lookups = append(f.lookups, t.def.Id)
			}
		}
	}
}

// LookupMisses counts the events that found no row in a lookup by key.
func (f *Flow) LookupMisses() int64 { return f.misses }

// lookup joins each event with a table as that was when the event arrived, however much later the
// event is read again: to be deleted, ranked, or counted in a group that is rebuilt. So changes to
// the table revise nothing.
type lookup struct {
	flow          *Flow
	events, table op.Operator
	// arrivals are the columns of the events that have their _seq in each of the history's inputs.
	arrivals []int
	pairing
	// current gives the changes where no event is older than a change to the table, as is usual.
	current node
	history *history
	// prompt says that each event is added in the step that it arrives in.
	prompt bool
}

func (f *Flow) newLookup(events, table op.Operator, spec *planpb.Lookup, how pairing, current node) op.Operator {
	l := &lookup{flow: f, events: events, table: table, pairing: how, current: current, prompt: f.Stateless()}
	var inputs []uint64
	for _, arrival := range spec.Arrivals {
		l.arrivals, inputs = append(l.arrivals, int(arrival.Column)), append(inputs, arrival.TableId)
	}
	l.history = f.newHistory(table, inputs)
	return f.newLeaf(how.meet(events, table, false).Types(), l)
}

func (l *lookup) advance(ctx *op.Context) (gone, fresh rows, err error) {
	if err := l.history.begin(ctx); err != nil {
		return gone, fresh, err
	}
	if gone, fresh, err = l.current.advance(ctx); err != nil || l.history.newest == 0 {
		return gone, fresh, err
	}
	changed := uncounted(inView(l.events, removed))
	if !l.prompt {
		changed = changed.plus(uncounted(inView(l.events, added)))
	}
	if oldest, err := l.oldest(ctx, changed); err != nil || oldest > l.history.newest {
		return gone, fresh, err
	}
	if gone, err = l.asMet(ctx, inView(l.events, removed)); err == nil {
		fresh, err = l.asMet(ctx, inView(l.events, added))
	}
	return gone, fresh, err
}

// oldest returns the earliest arrival among some events, going by the highest _seq of each.
func (l *lookup) oldest(ctx *op.Context, events rows) (int64, error) {
	oldest, _, err := extremes(ctx, uncounted(withComputed(events.Operator, slices.Max, l.arrivals...)), len(events.Types()))
	return oldest, err
}

func (l *lookup) present(ctx *op.Context, wanted []op.Wanted) (op.Operator, error) {
	return l.shown(ctx, present, wanted)
}

func (l *lookup) kept(ctx *op.Context, wanted []op.Wanted, _ rows) (op.Operator, error) {
	return l.shown(ctx, kept, wanted)
}

func (l *lookup) shown(ctx *op.Context, v view, wanted []op.Wanted) (op.Operator, error) {
	events := inView(l.events, v)
	for _, w := range wanted {
		if w.Column < len(events.Types()) {
			events = op.Narrow(events, w)
		}
	}
	if l.history.newest == 0 {
		return narrowed(l.meet(events, Present(l.table), false), wanted), nil
	}
	met, err := l.asMet(ctx, events)
	return met.or(l.meet(events, l.table, false).Types()), err
}

// asMet joins some events with what each met.
func (l *lookup) asMet(ctx *op.Context, some op.Operator) (rows, error) {
	events, err := l.flow.gather(ctx, uncounted(some))
	if err != nil || events.none() {
		return rows{}, err
	}
	oldest, err := l.oldest(ctx, events)
	if err != nil {
		return rows{}, err
	}
	changes, err := l.history.since(ctx, oldest)
	if err != nil || changes.none() {
		return rows{l.meet(events.Operator, Present(l.table), false), events.count}, err
	}
	concerning := func(table op.Operator) op.Operator {
		return join.NewHash(table, events.Operator, byKeys(l, join.Semi, func(_ int, key join.Key) int { return key.Left }))
	}
	if changes, err = l.flow.gather(ctx, uncounted(concerning(changes.Operator))); err != nil {
		return rows{}, err
	}
	versioned, err := l.flow.gather(ctx, uncounted(l.withVersions(events.Operator, changes.or(l.history.types))))
	if err != nil {
		return rows{}, err
	}
	offered, err := l.offer(ctx, l.flow, versioned.Operator, l.history.lifetimesOf(concerning(Present(l.table)), changes.or(l.history.types)))
	if err != nil {
		return rows{}, err
	}
	versions, err := l.flow.gather(ctx, uncounted(offered))
	return rows{l.meet(versioned.Operator, versions.or(offered.Types()), true), events.count}, err
}

// withVersions follows each event with the version of the first change to its key after it, so
// that the events which met the same rows share them. A change is after an event if it is so in
// every input that the event comes from.
func (l *lookup) withVersions(events, changes op.Operator) op.Operator {
	width, h, joined := len(events.Types()), l.history, events
	for input, arrival := range l.arrivals {
		next := &planpb.AsofJoin{
			LeftTime: uint32(arrival), RightTime: uint32(h.seen[input]), RightSeq: new(uint32(h.version)),
			Comparison: planpb.AsofJoin_LESS_EQUAL, KeepUnmatched: true,
		}
		for _, key := range l.keys() {
			// An ASOF join matches no NULLs. Without such a key, fewer events share a version.
			if !key.NullsMatch {
				next.LeftKeys, next.RightKeys = append(next.LeftKeys, uint32(key.Left)), append(next.RightKeys, uint32(key.Right))
			}
		}
		joined = pick(join.NewAsof(joined, changes, next), append(span(0, width+input), width+input+h.version))
	}
	inputs, unchanged := len(l.arrivals), h.unchanged()
	filled := withComputed(joined, func(values []int64) (version int64) {
		for input, found := range values[inputs:] {
			if found == dawn && values[input] != dawn {
				return unchanged
			}
			version = max(version, found)
		}
		return version
	}, slices.Concat(l.arrivals, span(width, width+inputs))...)
	return pick(filled, append(span(0, width), width+inputs))
}

func (l *lookup) release() {
	l.current.release()
	l.history.release()
}
