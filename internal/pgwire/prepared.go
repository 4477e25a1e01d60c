package pgwire

import (
	"maps"
	"slices"

	"freshet/internal/convert"
	"freshet/internal/pgtypes"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/warehouse"
)

// maxStatements bounds what a client that never closes any makes the server keep.
const maxStatements = 10_000

// prepared is a statement, and what the client has been told of its parameters.
type prepared struct {
	*warehouse.Prepared
	text   statement.Text
	params []*pgtypes.Type
	// assigners convert the values of params.
	assigners []convert.Assigner
	// inner is the query of a DECLARE or a COPY TO, or the arguments of an EXECUTE. The parameters are its own.
	inner *prepared
}

// plan prepares a statement that the warehouse will run. A given type may be nil, and is then inferred.
func (c *conn) plan(text statement.Text, given []*pgtypes.Type) (*prepared, error) {
	stated := make([]types.Type, len(given))
	for i, t := range given {
		if t != nil {
			stated[i] = t.Values
		}
	}
	planned, err := c.session.Prepare(c.running, text.SQL, stated...)
	if err != nil {
		return nil, text.Locate(err)
	}
	// A client may give types for parameters that its statement does not use.
	inferred := planned.Params()
	p := &prepared{Prepared: planned, text: text, params: make([]*pgtypes.Type, max(len(given), len(inferred)))}
	p.assigners = make([]convert.Assigner, len(inferred))
	copy(p.params, given)
	for i := range p.params {
		switch {
		case p.params[i] != nil:
		case i < len(inferred):
			p.params[i] = pgtypes.Of(inferred[i])
		default:
			p.params[i] = pgtypes.Of(types.Text)
		}
	}
	return p, nil
}

// prepare is plan for any statement.
func (c *conn) prepare(text statement.Text, given []*pgtypes.Type) (*prepared, error) {
	p, err := c.plan(text, given)
	if err != nil {
		return nil, err
	}
	switch s := p.OnConnection().(type) {
	case *statement.Declare:
		p.inner, err = c.planInner(p, s.Query, given, "SELECT")
	case *statement.CopyOut:
		p.inner, err = c.planInner(p, s.Query, given, rowCommands...)
		if err == nil && p.inner.Fields() == nil {
			err = sqlerr.New(sqlerr.Syntax, "a write in COPY needs RETURNING")
		}
	case *statement.Execute:
		p.inner, err = c.planInner(p, s.Arguments, given, "SELECT")
	default:
		return p, nil
	}
	if err != nil {
		return nil, err
	}
	p.params = p.inner.params
	return p, nil
}

var rowCommands = []string{"SELECT", "INSERT", "UPDATE", "DELETE"}

func (c *conn) planInner(outer *prepared, text statement.Text, given []*pgtypes.Type, commands ...string) (*prepared, error) {
	inner, err := c.plan(text.In(outer.text), given)
	if err == nil && !slices.Contains(commands, inner.Command()) {
		return nil, sqlerr.New(sqlerr.Syntax, "%s cannot be a part of %s", inner.Command(), outer.Command())
	}
	return inner, err
}

// fieldsOf returns nil for a statement that gives no rows.
func (c *conn) fieldsOf(p *prepared) []types.Field {
	switch s := p.OnConnection().(type) {
	case *statement.Fetch:
		if cursor := c.portals[s.Name]; cursor != nil && !s.Move {
			return cursor.fields
		}
	case *statement.Execute:
		if named := c.statements[s.Name]; named != nil {
			return named.Fields()
		}
	}
	return p.Fields()
}

func (c *conn) keepStatement(name string, p *prepared) error {
	switch {
	case name != "" && c.statements[name] != nil:
		return sqlerr.New(sqlerr.DuplicateStatement, "prepared statement %q already exists", name)
	case name != "" && len(c.statements) >= maxStatements:
		return sqlerr.New(sqlerr.LimitExceeded, "a connection may keep %d prepared statements", maxStatements).WithHint("close some, or use DEALLOCATE")
	}
	c.statements[name] = p
	return nil
}

func (c *conn) findStatement(name string) (*prepared, error) {
	if p := c.statements[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedStatement, "prepared statement %q does not exist", name)
}

func (c *conn) prepareNamed(outer *prepared, s *statement.Prepare) error {
	var given []*pgtypes.Type
	for _, t := range s.Params {
		given = append(given, pgtypes.Of(t))
	}
	p, err := c.planInner(outer, s.Query, given, rowCommands...)
	if err != nil {
		return err
	}
	// Later errors belong to the text of an EXECUTE.
	p.text.Before = statement.Nowhere
	return c.keepStatement(s.Name, p)
}

// substitute makes the portal of an EXECUTE that of the statement that it names.
func (c *conn) substitute(p *portal, s *statement.Execute) error {
	named, err := c.findStatement(s.Name)
	if err != nil {
		return err
	}
	if named.OnConnection() != nil {
		return sqlerr.Unsupported("EXECUTE of %s", named.Command())
	}
	if !pgtypes.HaveSameForms(named.Fields(), p.fields) {
		return warehouse.ErrResultChanged
	}
	result, err := c.submit(p.statement.inner, p.params)
	if err != nil {
		return err
	}
	var given []*vector.Vector
	rows := 0
	if err := result.Stream(c.running, func(batch *vector.Batch) error {
		for _, column := range batch.Cols[:len(result.Fields)] {
			given = append(given, column.Clone())
		}
		if rows += batch.Len; rows > 1 {
			return sqlerr.New(sqlerr.CardinalityViolation, "the arguments of EXECUTE make more than one row")
		}
		return nil
	}); err != nil {
		return err
	}
	if given = given[:min(len(given), s.Count)]; len(given) != len(named.params) {
		return sqlerr.New(sqlerr.Syntax, "prepared statement %q has %d parameters, but %d were given", s.Name, len(named.params), len(given))
	}
	p.statement = named
	p.params, err = c.paramsOf(named, func(i int, _ *pgtypes.Type) (*vector.Vector, error) { return given[i], nil })
	return err
}

func (c *conn) deallocate(name string) error {
	if name == "" {
		maps.DeleteFunc(c.statements, func(name string, _ *prepared) bool { return name != "" })
		return nil
	}
	_, err := c.findStatement(name)
	delete(c.statements, name)
	return err
}
