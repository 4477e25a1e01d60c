package pgwire

import (
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"freshet/internal/pgtypes"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/warehouse"
)

// run starts or resumes a portal, and sends up to limit rows and how it stands.
func (c *conn) run(p *portal, limit int64) error {
	if p.hasStarted && p.fields == nil {
		return sqlerr.New(sqlerr.NotReady, "the portal has already run")
	}
	// Earlier answers wait only for more writes, which can share their sync.
	if c.isAwaited && !p.statement.Writes() {
		if err := c.flush(); err != nil {
			return err
		}
	}
	switch s := p.statement.OnConnection().(type) {
	case nil:
	case *statement.Execute:
		if err := c.substitute(p, s); err != nil {
			return err
		}
	case *statement.Fetch:
		return c.fetch(p, s, limit)
	default:
		p.hasStarted = true
		count, err := c.act(p, s)
		return c.completeUnless(err, p, count)
	}
	sent, err := c.sendRows(p, limit)
	switch command := p.statement.Command(); {
	case err != nil:
		return err
	case p.rows != nil && !p.rows.hasEnded:
		c.send(&pgproto3.PortalSuspended{})
	case command == "":
		c.send(&pgproto3.EmptyQueryResponse{})
	case command == "SELECT" && p.fields != nil:
		c.complete(command, sent)
	default:
		c.complete(command, p.affected)
	}
	return nil
}

// act does what a statement asks of the connection, and returns the number of rows that it moved.
func (c *conn) act(p *portal, action statement.OnConnection) (int64, error) {
	if err := c.session.Verify(); err != nil {
		return 0, err
	}
	switch s := action.(type) {
	case *statement.CopyIn:
		return c.copyIn(s)
	case *statement.CopyOut:
		return c.copyOut(p, s)
	case *statement.Declare:
		return 0, c.declare(p, s)
	case *statement.Close:
		return 0, c.closeCursor(s.Name)
	case *statement.Prepare:
		return 0, c.prepareNamed(p.statement, s)
	case *statement.Deallocate:
		return 0, c.deallocate(s.Name)
	case *statement.Discard:
		return 0, c.discard(s)
	}
	return 0, sqlerr.New(sqlerr.Internal, "no way to run a %T", action)
}

// discard makes the connection as it was new, which is how a pool hands it on.
func (c *conn) discard(s *statement.Discard) error {
	switch {
	case s.All && c.session.Status().InBlock:
		return sqlerr.New(sqlerr.ActiveTransaction, "DISCARD ALL cannot come between BEGIN and COMMIT")
	case s.All:
		c.session.Reset()
		c.closeAllPortals()
		return c.deallocate("")
	case s.Sequences:
		c.session.ForgetSequences()
	}
	return nil
}

func (c *conn) submit(p *prepared, params *vector.Batch) (*warehouse.Result, error) {
	result, err := c.session.Submit(c.running, p.Prepared, params)
	switch p.Command() {
	case "COMMIT", "ROLLBACK":
		// ROLLBACK TO has the same tag, and leaves the block open.
		if !c.session.Status().InBlock {
			c.endTransaction()
		}
	case "BEGIN", "START TRANSACTION":
		if !c.told.ofBlocks {
			c.told.ofBlocks = true
			c.notify("there are no multi-statement transactions: each statement commits when it returns", "")
		}
	}
	return result, p.text.Locate(err)
}

// start runs a portal's statement, up to its rows. The result must be closed.
func (c *conn) start(p *portal) (*warehouse.Result, error) {
	p.hasStarted = true
	result, err := c.submit(p.statement, p.params)
	if err != nil {
		return nil, err
	}
	if p.affected = result.Affected; !pgtypes.HaveSameForms(result.Fields, p.fields) {
		result.Close()
		return nil, warehouse.ErrResultChanged
	}
	return result, nil
}

func (c *conn) sendRows(p *portal, limit int64) (sent int64, err error) {
	if !p.hasStarted {
		result, err := c.start(p)
		switch {
		case err != nil || result.Fields == nil:
			return 0, err
		case limit == allRows:
			return c.stream(result, c.dataRows(p.inBinary))
		}
		p.rows = pause(c.life, result)
	}
	if p.rows == nil {
		return 0, nil
	}
	return c.take(p.rows, limit, limit != allRows, c.dataRows(p.inBinary))
}

// rowSender sends one row of a batch.
type rowSender func(rows *vector.Batch, row int) error

func (c *conn) dataRows(inBinary []bool) rowSender {
	zone := c.session.Zone()
	return func(rows *vector.Batch, row int) error {
		return c.sendBuilt('D', func(dst []byte) ([]byte, error) { return pgtypes.AppendRow(dst, rows, row, inBinary, zone) })
	}
}

// stream sends all of a result's rows, and counts them. A push query's leave as they come.
func (c *conn) stream(result *warehouse.Result, send rowSender) (sent int64, err error) {
	defer result.Close()
	deliver := func() error { return nil }
	if result.Endless {
		deliver = c.flush
	}
	if err := deliver(); err != nil {
		return 0, err
	}
	defer func() { c.patience = nil }()
	err = c.watching(func() error {
		return result.Stream(c.running, func(rows *vector.Batch) error {
			c.patience = result.Running()
			for row := range rows.Len {
				if err := send(rows, row); err != nil {
					return err
				}
			}
			sent += int64(rows.Len)
			return deliver()
		})
	})
	return sent, err
}

func (c *conn) completeUnless(err error, p *portal, count int64) error {
	if err == nil {
		c.complete(p.statement.Command(), count)
	}
	return err
}

// complete sends a command's tag, which for some has a number of rows.
func (c *conn) complete(command string, count int64) {
	tag := append(make([]byte, 0, 48), command...)
	switch command {
	case "INSERT":
		tag = strconv.AppendInt(append(tag, " 0 "...), count, 10)
	case "SELECT", "UPDATE", "DELETE", "COPY", "FETCH", "MOVE":
		tag = strconv.AppendInt(append(tag, ' '), count, 10)
	}
	c.send(&pgproto3.CommandComplete{CommandTag: tag})
}
