package pgwire

import (
	"math"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

const (
	// allRows is the limit of a client that gives none.
	allRows = math.MaxInt64
	// maxPortals is lower than maxStatements, since each may keep a query and its snapshot.
	maxPortals = 1000
)

// portal is a statement with its parameters, and how far it has run. A cursor is one too.
type portal struct {
	statement *prepared
	params    *vector.Batch
	// fields is the rows as the client has had them described, and inBinary each column's format.
	fields   []types.Field
	inBinary []bool

	hasStarted bool
	affected   int64
	// rows is nil unless the statement has started and been asked for some of its rows.
	rows *pausedRows
	// fetched counts the rows that a FETCH has given.
	fetched int64

	// isCursor says that DECLARE made it, and isHeld that it outlasts its transaction.
	isCursor, isHeld bool
}

func (p *portal) close() {
	if p.rows != nil {
		p.rows.close()
	}
}

func (c *conn) keepPortal(name string, p *portal) error {
	switch {
	case name == "":
		c.closePortal(name)
	case c.portals[name] != nil:
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", name)
	case len(c.portals) >= maxPortals:
		return sqlerr.New(sqlerr.LimitExceeded, "a connection may keep %d cursors and portals", maxPortals).WithHint("close some")
	}
	c.portals[name] = p
	return nil
}

func (c *conn) findPortal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedCursor, "cursor %q does not exist", name)
}

func (c *conn) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		p.close()
		delete(c.portals, name)
	}
}

func (c *conn) closePortals(chosen func(*portal) bool) {
	for name, p := range c.portals {
		if chosen(p) {
			c.closePortal(name)
		}
	}
}

func (c *conn) closeAllPortals() { c.closePortals(func(*portal) bool { return true }) }

func (c *conn) endTransaction() { c.closePortals(func(p *portal) bool { return !p.isHeld }) }
