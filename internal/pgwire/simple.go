package pgwire

import (
	"slices"

	"freshet/planner/statement"
	"freshet/warehouse"
)

// query runs the statements of a Query message until one fails.
func (c *conn) query(script string) error {
	delete(c.statements, "")
	c.closePortal("")
	texts, err := warehouse.Statements(script)
	if err != nil {
		return err
	}
	for _, text := range texts {
		if err := c.runText(text); err != nil {
			return err
		}
		if err := c.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) runText(text statement.Text) error {
	planned, err := c.prepare(text, nil)
	if err != nil {
		return err
	}
	p := &portal{statement: planned, fields: c.fieldsOf(planned)}
	defer p.close()
	p.inBinary = slices.Repeat([]bool{c.fetchesBinary(planned)}, len(p.fields))
	if p.fields != nil {
		c.describeRows(p.fields, p.inBinary)
	}
	if planned.NeverEnds() && c.told.settings["application_name"] == "psql" {
		c.notify("psql shows a query's rows when it ends, and this one has no end", "cancel it, and run COPY (... EMIT CHANGES) TO STDOUT")
	}
	return c.run(p, allRows)
}
