package database

import (
	"context"
	"errors"
	"fmt"

	"freshet/internal/connect"
	"freshet/internal/sqlerr"
)

// Upstream is a connection to a database, for one of its tables. Its methods return Unfit for what
// trying again cannot mend.
type Upstream interface {
	// Describe also checks that the database logs all that a copy needs. It changes nothing.
	Describe(context.Context) (*Table, error)
	// Snapshot gives the mirror's Insert every row as of one position in the log, which it returns.
	Snapshot(context.Context, *Table, *Mirror) (position string, err error)
	// Follow gives the mirror each transaction after its position, until it fails or ctx ends.
	Follow(context.Context, *Table, *Mirror) error
	// Release removes whatever the source keeps in the database. It may be called at any time.
	Release(context.Context) error
	Close()
}

// Source returns the connector that reads a product. id is the source's own, in hex digits.
func (p *Product) Source(dial func(ctx context.Context, place Place, id string) (Upstream, error)) connect.Connector {
	s := source{p, dial}
	return connect.Connector{Name: p.Schemes[0], Options: options, Replaces: true, Check: s.check, Describe: s.describe, Read: s.read, Drop: s.drop}
}

type source struct {
	product *Product
	dial    func(context.Context, Place, string) (Upstream, error)
}

// with runs some work on a connection of its own.
func (s source) with(ctx context.Context, link connect.Link, work func(Upstream) error) error {
	place, err := s.product.place(link)
	if err != nil {
		return err
	}
	upstream, err := s.dial(ctx, place, link.ID)
	if err != nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "%w", err)
	}
	defer upstream.Close()
	return work(upstream)
}

// check refuses what is known to be wrong. A database that cannot be asked is tried later.
func (s source) check(ctx context.Context, link connect.Link) error {
	if _, err := s.product.place(link); err != nil {
		return err
	}
	if len(link.Table.Key) == 0 {
		return sqlerr.New(sqlerr.InvalidDefinition, "%q needs a PRIMARY KEY, the same as the upstream table's", link.Table.Name)
	}
	err := s.with(ctx, link, func(upstream Upstream) error {
		table, err := upstream.Describe(ctx)
		if err == nil {
			_, err = table.match(link.Table)
		}
		return err
	})
	if _, unfit := errors.AsType[unfitError](err); unfit {
		return sqlerr.New(sqlerr.InvalidDefinition, "%w", err)
	}
	return nil
}

func (s source) describe(ctx context.Context, link connect.Link) (local connect.Table, err error) {
	err = s.with(ctx, link, func(upstream Upstream) error {
		table, err := upstream.Describe(ctx)
		if err == nil {
			local, err = table.local()
		}
		if err != nil {
			return sqlerr.New(sqlerr.InvalidDefinition, "%w", err)
		}
		return nil
	})
	return local, err
}

func (s source) drop(ctx context.Context, link connect.Link) error {
	return s.with(ctx, link, func(upstream Upstream) error { return upstream.Release(ctx) })
}

func (s source) read(ctx context.Context, into *connect.Source) error {
	return s.with(ctx, into.Link, func(upstream Upstream) error {
		m := newMirror(into)
		defer m.abort()
		err := m.copy(ctx, upstream)
		if _, unfit := errors.AsType[unfitError](err); !unfit {
			return err
		}
		// The log says nothing of what DDL did to the rows, nor of what it has lost. Only a new snapshot can.
		if failure := m.forgetPosition(ctx); failure != nil {
			return failure
		}
		return connect.Fatal(errors.Join(fmt.Errorf("%w; RESUME takes a new snapshot", err), upstream.Release(ctx)))
	})
}

func (m *Mirror) copy(ctx context.Context, upstream Upstream) error {
	table, err := upstream.Describe(ctx)
	if err != nil {
		return err
	}
	stored := m.source.Position()
	// A column that was added here has no values yet.
	current := stored[logPart] != "" && stored[localPart] == fingerprintOf(m.source.Table)
	if current && stored[upstreamPart] != table.fingerprint() {
		return table.Changed()
	}
	read, err := table.match(m.source.Table)
	if err != nil {
		return err
	}
	m.rows = newPendingRows(table, m.source.Table, read)
	if !current {
		if err := m.load(ctx, upstream, table); err != nil {
			return err
		}
	}
	return upstream.Follow(ctx, table, m)
}

// load replaces the table's rows and the position in one commit, so a snapshot that is cut short
// leaves no trace.
func (m *Mirror) load(ctx context.Context, upstream Upstream, table *Table) (err error) {
	// The snapshot gives up the old position's log.
	if err := m.forgetPosition(ctx); err != nil {
		return err
	}
	m.commit, m.loading = m.source.BeginLoad(), true
	m.commit.Truncate()
	if m.position, err = upstream.Snapshot(ctx, table, m); err != nil {
		return err
	}
	m.commit.Advance(upstreamPart, table.fingerprint())
	m.commit.Advance(localPart, fingerprintOf(m.source.Table))
	err = m.finish(ctx)
	m.loading = false
	return err
}
