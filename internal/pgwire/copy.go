package pgwire

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"freshet/internal/pgwire/copydata"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/warehouse"
)

// copyFormats returns the format of a COPY, and that of each column.
func copyFormats(format *statement.CopyFormat, columns int) (byte, []uint16) {
	code := uint16(pgproto3.TextFormat)
	if format.Binary {
		code = pgproto3.BinaryFormat
	}
	return byte(code), slices.Repeat([]uint16{code}, columns)
}

// copyIn is one load, and so stores all of its rows or none.
func (c *conn) copyIn(s *statement.CopyIn) (int64, error) {
	options := warehouse.LoadOptions{Schema: s.Schema, Table: s.Table, IfMissing: warehouse.FailIfMissing, IfPresent: warehouse.AppendIfPresent}
	load, err := c.session.BeginLoad(c.running, options, s.Fields)
	if err != nil {
		return 0, err
	}
	defer load.Abort()
	reader, err := copydata.NewReader(s.Format, s.Fields, c.session.Zone(), func(rows *vector.Batch) error { return load.Append(c.running, rows) })
	if err != nil {
		return 0, err
	}
	overall, each := copyFormats(s.Format, len(s.Fields))
	c.send(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: each})
	if err := c.receiveData(reader); err != nil {
		return 0, err
	}
	return load.Commit(c.running)
}

func (c *conn) receiveData(reader *copydata.Reader) error {
	for {
		message, err := c.receive()
		if err := cmp.Or(err, context.Cause(c.running)); err != nil {
			return err
		}
		switch m := message.(type) {
		case *pgproto3.CopyData:
			if err := reader.Add(m.Data); err != nil {
				return err
			}
		case *pgproto3.CopyDone:
			return reader.Finish()
		case *pgproto3.CopyFail:
			return sqlerr.New(sqlerr.Canceled, "the client gave up the COPY: %.200s", m.Message)
		case *pgproto3.Flush, *pgproto3.Sync:
			// A driver sends these after any Execute, before it can know that a COPY has begun.
		default:
			c.end(violation("a message that is not data came during a COPY"))
			return context.Cause(c.life)
		}
	}
}

func (c *conn) copyOut(p *portal, s *statement.CopyOut) (int64, error) {
	result, err := c.submit(p.statement.inner, p.params)
	if err != nil {
		return 0, err
	}
	defer result.Close()
	writer, err := copydata.NewWriter(s.Format, result.Fields, c.session.Zone())
	if err != nil {
		return 0, err
	}
	overall, each := copyFormats(s.Format, len(result.Fields))
	c.send(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: each})
	c.sendData(writer.Header())
	sent, err := c.stream(result, func(rows *vector.Batch, row int) error {
		return c.sendBuilt('d', func(dst []byte) ([]byte, error) { return writer.AppendRow(dst, rows, row) })
	})
	if err == nil {
		c.sendData(writer.Trailer())
		c.send(&pgproto3.CopyDone{})
	}
	return sent, err
}

func (c *conn) sendData(data []byte) {
	if data != nil {
		c.send(&pgproto3.CopyData{Data: data})
	}
}
