package pgwire

import (
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"freshet/internal/pgtypes"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/warehouse"
)

// declare fixes the query's snapshot, or its start. Outside a block a cursor lasts until it is closed.
func (c *conn) declare(p *portal, s *statement.Declare) error {
	query := p.statement.inner
	cursor := &portal{statement: query, params: p.params, fields: query.Fields(), isCursor: true}
	cursor.isHeld = s.Hold || !c.session.Status().InBlock
	cursor.inBinary = slices.Repeat([]bool{s.Binary}, len(cursor.fields))
	if err := c.keepPortal(s.Name, cursor); err != nil {
		return err
	}
	err := c.openCursor(cursor)
	if err != nil {
		c.closePortal(s.Name)
	}
	return err
}

func (c *conn) openCursor(cursor *portal) error {
	result, err := c.start(cursor)
	if err == nil {
		cursor.rows = pause(c.life, result)
	}
	return err
}

// fetchesBinary reports whether a statement reads a cursor that was declared BINARY.
func (c *conn) fetchesBinary(p *prepared) bool {
	s, ok := p.OnConnection().(*statement.Fetch)
	if !ok {
		return false
	}
	cursor := c.portals[s.Name]
	return cursor != nil && len(cursor.inBinary) > 0 && cursor.inBinary[0]
}

var errBackward = sqlerr.New(sqlerr.NotReady, "a cursor only moves forward")

// fetch runs a FETCH or a MOVE, whose own portal may be asked for fewer rows than the statement is.
func (c *conn) fetch(p *portal, s *statement.Fetch, limit int64) error {
	cursor, err := c.findPortal(s.Name)
	switch {
	case err != nil:
		return err
	case cursor.statement.OnConnection() != nil || cursor.fields == nil:
		return sqlerr.New(sqlerr.WrongObjectType, "%q is the portal of %s, and no cursor", s.Name, cursor.statement.Command())
	case !s.Move && !pgtypes.HaveSameForms(cursor.fields, p.fields):
		return warehouse.ErrResultChanged
	case !cursor.hasStarted:
		if err := c.openCursor(cursor); err != nil {
			return err
		}
	}
	if err := c.session.Verify(); err != nil || cursor.rows == nil {
		return c.completeUnless(err, p, 0)
	}
	if !p.hasStarted {
		if p.hasStarted, err = true, c.skipAhead(cursor.rows, s); err != nil {
			return err
		}
	}
	send, count := c.dataRows(p.inBinary), s.Count
	if s.Move {
		send, limit = dropRow, allRows
	}
	mayStopShort := !s.Full && (min(count, limit) != allRows || cursor.statement.NeverEnds())
	taken, err := c.take(cursor.rows, min(count-p.fetched, limit), mayStopShort, send)
	if p.fetched += taken; err == nil && taken == limit {
		c.send(&pgproto3.PortalSuspended{})
		return nil
	}
	p.fetched = count
	return c.completeUnless(err, p, taken)
}

func dropRow(*vector.Batch, int) error { return nil }

// skipAhead passes the rows before the first that a FETCH wants.
func (c *conn) skipAhead(rows *pausedRows, s *statement.Fetch) error {
	target := s.Skip
	if !s.FromStart {
		target = rows.position + min(s.Skip, allRows-rows.position)
	}
	// To fetch no rows is to fetch the last one again.
	if target < rows.position || s.Count == 0 && rows.position > 0 && !s.Move {
		return errBackward
	}
	_, err := c.take(rows, target-rows.position, false, dropRow)
	return err
}

func (c *conn) closeCursor(name string) error {
	if name == "" {
		c.closeAllPortals()
		return nil
	}
	_, err := c.findPortal(name)
	c.closePortal(name)
	return err
}
