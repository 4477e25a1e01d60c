package influx

import (
	"bytes"
	"context"
	"errors"
	"time"

	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

// maxMeasurements bounds the streams that one request can make.
const maxMeasurements = 1000

// request is one write. All its rows are one commit, so a client that sends it again after a
// failure doubles none.
type request struct {
	session *warehouse.Session
	// schema is empty for those of the session.
	schema      string
	body        []byte
	unit        time.Duration
	now         int64
	wholeSyntax bool
	// before is the start of the body that an earlier request has stored.
	before stored
}

// store returns once the rows are durable, with the pass that committed them.
//
// Rows are only ever stored against definitions that have all their columns. A pass that finds one
// lacking makes it and starts again, and so does one that loses a race with another writer's DDL.
func (r *request) store(ctx context.Context) (p *pass, err error) {
	err = warehouse.RetryOnNewCatalog(ctx, func() error {
		p = &pass{request: r, tables: map[string]*table{}, bundle: r.session.BeginBundle(), refused: r.before.refused}
		p.chunk = chunk{find: p.find, series: map[string]seriesPlace{}}
		defer p.bundle.Abort()
		defer p.chunk.reset()
		return p.run(ctx)
	})
	return p, err
}

// pass is one reading of a request.
type pass struct {
	*request
	tables  map[string]*table
	lacking []*table
	chunk   chunk
	bundle  *warehouse.Bundle
	refused refusals
	// usedNow says that some line has had no time.
	usedNow bool
}

var errGrown = sqlerr.New(sqlerr.ConcurrentChange, "the tables have grown to take the lines")

func (p *pass) run(ctx context.Context) error {
	s := newScanner(p.body[p.before.length:], p.unit, p.now)
	for s.lastLine = bytes.Count(p.body[:p.before.length], []byte{'\n'}); s.next(); {
		if err := p.take(ctx, s); err != nil {
			return err
		}
	}
	p.usedNow = s.usedNow
	if err := p.flush(ctx); err != nil {
		return err
	}
	if len(p.lacking) > 0 {
		p.bundle.Abort()
		for _, t := range p.lacking {
			if err := t.Grow(ctx, t.wanted); err != nil {
				return err
			}
		}
		return errGrown
	}
	return p.bundle.Commit(ctx)
}

// take adds a line to the chunk or refuses it. It fails only for what stops the whole request.
func (p *pass) take(ctx context.Context, s *scanner) error {
	err := s.scan()
	if err != nil {
		err = s.malformed(err)
	} else if err = p.chunk.add(s); errors.Is(err, errChunkFull) {
		if err := p.flush(ctx); err != nil {
			return err
		}
		// Matching has changed the fields' kinds to suit their columns, which keep their types.
		err = p.chunk.add(s)
	}
	if err == nil {
		return nil
	}
	if _, malformed := errors.AsType[syntaxError](err); malformed && p.wholeSyntax {
		return sqlerr.New(sqlerr.Syntax, "line %d: %v; nothing was stored", s.line, err)
	}
	// These may pass, so the client keeps its lines, and sends them all again.
	if code := sqlerr.CodeOf(err); code == sqlerr.PermissionDenied || code == sqlerr.LimitExceeded || code.Class() == "28" {
		return err
	}
	p.refused.add(s.line, err)
	return ctx.Err()
}

func (p *pass) find(name []byte) (*table, error) {
	if t := p.tables[string(name)]; t != nil {
		return t, nil
	}
	if len(p.tables) == maxMeasurements {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a request may hold at most %d measurements", maxMeasurements)
	}
	destination, err := p.session.FindDestination(p.schema, string(name), timeField)
	if err != nil {
		return nil, err
	}
	t := newTable(destination)
	p.tables[string(name)] = t
	return t, nil
}

// flush empties the chunk: into the bundle, unless some table is lacking.
func (p *pass) flush(ctx context.Context) error {
	defer p.chunk.reset()
	for _, g := range p.chunk.groups {
		if t, lacked := g.table, g.table.lacking; len(g.times) > 0 {
			if t.noteWants(g); t.lacking && !lacked {
				p.lacking = append(p.lacking, t)
			}
		}
	}
	for _, g := range p.chunk.groups {
		if len(g.times) == 0 || len(p.lacking) > 0 {
			continue
		}
		faults, err := p.bundle.Append(ctx, g.table.Destination, g.batch())
		if err != nil {
			return err
		}
		for _, fault := range faults {
			p.refused.add(g.lines[fault.Row], fault.Err)
		}
	}
	return ctx.Err()
}
