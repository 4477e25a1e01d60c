package pgwire

import (
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"freshet/internal/pgtypes"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
)

func (c *conn) parse(m *pgproto3.Parse) error {
	if m.Name == "" {
		delete(c.statements, "")
	}
	given, err := typesOf(m.ParameterOIDs)
	if err != nil {
		return err
	}
	p, err := c.prepare(statement.Text{SQL: m.Query}, given)
	if err != nil {
		return err
	}
	if err := c.keepStatement(m.Name, p); err != nil {
		return err
	}
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) bind(m *pgproto3.Bind) error {
	named, err := c.findStatement(m.PreparedStatement)
	if err != nil {
		return err
	}
	if len(m.Parameters) != len(named.params) {
		return violation("the statement has %d parameters, but %d were given", len(named.params), len(m.Parameters))
	}
	p := &portal{statement: named, fields: c.fieldsOf(named)}
	if p.inBinary, err = formatsOf(m.ResultFormatCodes, len(p.fields), "columns"); err != nil {
		return err
	}
	inBinary, err := formatsOf(m.ParameterFormatCodes, len(m.Parameters), "parameters")
	if err != nil {
		return err
	}
	p.params, err = c.paramsOf(named, func(i int, t *pgtypes.Type) (*vector.Vector, error) { return decode(m.Parameters[i], t, inBinary[i]) })
	if err != nil {
		return err
	}
	if err := c.keepPortal(m.DestinationPortal, p); err != nil {
		return err
	}
	c.send(&pgproto3.BindComplete{})
	return nil
}

// formatsOf says which values are binary. There may be a code for each, one for all, or none.
func formatsOf(codes []int16, count int, noun string) ([]bool, error) {
	switch {
	case slices.ContainsFunc(codes, func(code int16) bool { return code != pgproto3.TextFormat && code != pgproto3.BinaryFormat }):
		return nil, violation("a format is neither text nor binary")
	case len(codes) > 1 && count > 0 && len(codes) != count:
		return nil, violation("there are %d formats for %d %s", len(codes), count, noun)
	}
	inBinary := make([]bool, count)
	for i := 0; i < count && len(codes) > 0; i++ {
		inBinary[i] = codes[i%len(codes)] == pgproto3.BinaryFormat
	}
	return inBinary, nil
}

func (c *conn) describe(m *pgproto3.Describe) error {
	switch m.ObjectType {
	case 'P':
		p, err := c.findPortal(m.Name)
		if err == nil {
			c.describeRows(p.fields, p.inBinary)
		}
		return err
	case 'S':
		p, err := c.findStatement(m.Name)
		if err != nil {
			return err
		}
		params := new(pgproto3.ParameterDescription)
		for _, t := range p.params {
			params.ParameterOIDs = append(params.ParameterOIDs, t.OID)
		}
		c.send(params)
		c.describeRows(c.fieldsOf(p), nil)
		return nil
	}
	return violation("Describe names neither a statement nor a portal")
}

// describeRows takes nil for formats that are not yet chosen.
func (c *conn) describeRows(fields []types.Field, inBinary []bool) {
	if fields == nil {
		c.send(&pgproto3.NoData{})
		return
	}
	described := make([]pgproto3.FieldDescription, len(fields))
	for i, field := range fields {
		t := pgtypes.Of(field.Type)
		described[i] = pgproto3.FieldDescription{
			Name: []byte(cString(field.Name)), DataTypeOID: t.OID, DataTypeSize: t.Length, TypeModifier: pgtypes.Modifier(field.Type),
		}
		if inBinary != nil && inBinary[i] {
			described[i].Format = pgproto3.BinaryFormat
		} else if field.Int2Vector {
			described[i].DataTypeOID = pgtypes.Int2VectorOID
		}
	}
	c.send(&pgproto3.RowDescription{Fields: described})
}

func (c *conn) execute(m *pgproto3.Execute) error {
	name, limit := m.Portal, int64(int32(m.MaxRows))
	if limit <= 0 {
		limit = allRows
	}
	p, err := c.findPortal(name)
	if err != nil {
		return err
	}
	if err = c.run(p, limit); err != nil && !p.isCursor {
		c.closePortal(name)
	}
	return err
}

func (c *conn) closeNamed(m *pgproto3.Close) error {
	switch m.ObjectType {
	case 'P':
		c.closePortal(m.Name)
	case 'S':
		delete(c.statements, m.Name)
	default:
		return violation("Close names neither a statement nor a portal")
	}
	c.send(&pgproto3.CloseComplete{})
	return nil
}
