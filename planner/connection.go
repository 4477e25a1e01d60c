package planner

import (
	"math"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

// The bits of a cursor's options, which the tree leaves as PostgreSQL numbers them.
const (
	binaryCursor = 0x01
	scrollCursor = 0x02
	heldCursor   = 0x20
)

var errScroll = sqlerr.Unsupported("a cursor that moves backward")

// onConnection returns nil for a statement that is no statement.OnConnection.
func (p *planning) onConnection(node *pg.Node) (statement.Statement, error) {
	switch n := node.GetNode().(type) {
	case *pg.Node_CopyStmt:
		return p.copy(n.CopyStmt)
	case *pg.Node_DeclareCursorStmt:
		name, options := n.DeclareCursorStmt.Portalname, n.DeclareCursorStmt.Options
		if options&scrollCursor != 0 {
			return nil, errScroll
		}
		return &statement.Declare{Name: name, Query: p.source.Inner, Binary: options&binaryCursor != 0, Hold: options&heldCursor != 0}, nil
	case *pg.Node_FetchStmt:
		return p.fetch(n.FetchStmt)
	case *pg.Node_ClosePortalStmt:
		return &statement.Close{Name: n.ClosePortalStmt.Portalname}, nil
	case *pg.Node_PrepareStmt:
		planned := &statement.Prepare{Name: n.PrepareStmt.Name, Query: p.source.Inner}
		for _, name := range n.PrepareStmt.Argtypes {
			t, err := bind.Type(name.GetTypeName())
			if err != nil {
				return nil, parse.ErrorAt(parse.Location(name), err)
			}
			planned.Params = append(planned.Params, t)
		}
		return planned, nil
	case *pg.Node_ExecuteStmt:
		return &statement.Execute{Name: n.ExecuteStmt.Name, Arguments: p.source.Inner, Count: len(n.ExecuteStmt.Params)}, nil
	case *pg.Node_DeallocateStmt:
		return &statement.Deallocate{Name: n.DeallocateStmt.Name}, nil
	case *pg.Node_DiscardStmt:
		target := n.DiscardStmt.Target
		return &statement.Discard{All: target == pg.DiscardMode_DISCARD_ALL, Sequences: target == pg.DiscardMode_DISCARD_SEQUENCES}, nil
	}
	return nil, nil
}

func (p *planning) fetch(node *pg.FetchStmt) (statement.Statement, error) {
	planned := &statement.Fetch{Name: node.Portalname, Move: node.Ismove, Count: node.HowMany}
	// Drivers page with FETCH FORWARD, and take a short page for the last.
	planned.Full = p.source.SaysForward() && node.HowMany != math.MaxInt64
	switch node.Direction {
	case pg.FetchDirection_FETCH_BACKWARD:
		return nil, errScroll
	case pg.FetchDirection_FETCH_ABSOLUTE, pg.FetchDirection_FETCH_RELATIVE:
		planned.FromStart, planned.Count = node.Direction == pg.FetchDirection_FETCH_ABSOLUTE, min(node.HowMany, 1)
		planned.Skip = node.HowMany - planned.Count
	}
	if node.HowMany < 0 {
		return nil, errScroll
	}
	return planned, nil
}
