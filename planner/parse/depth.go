package parse

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
)

// nest measures what lies between a pair of brackets, or CASE and END. Each operator or keyword
// may add a level to the tree above all that it encloses. The items of a list lie side by side,
// and the grammar makes lists of AND and OR too, so only the deepest item counts.
type nest struct {
	opener pg.Token
	// chain counts joins and set operations, which pile up across the items.
	chain int
	// operators and inner belong to the current item: its own levels, and its deepest nest.
	operators, inner int
	deepestItem      int
	// betweens counts the BETWEENs whose AND is still to come.
	betweens int
}

func (n *nest) depth() int { return 1 + n.chain + max(n.deepestItem, n.operators+n.inner) }

func (n *nest) nextItem() {
	n.deepestItem = max(n.deepestItem, n.operators+n.inner)
	n.operators, n.inner = 0, 0
}

// depthGauge bounds the depth of the tree that the tokens seen so far would parse into.
type depthGauge struct {
	nest
	outer []nest
}

func (g *depthGauge) close() {
	closed := g.depth()
	g.nest, g.outer = g.outer[len(g.outer)-1], g.outer[:len(g.outer)-1]
	g.inner = max(g.inner, closed)
}

func (g *depthGauge) step(t tokens, i int) error {
	kind := t.kind(i)
	if t.kind(i-1) == dot {
		kind = pg.Token_IDENT
	}
	switch kind {
	case pg.Token_IDENT, pg.Token_SCONST, pg.Token_ICONST, pg.Token_FCONST, pg.Token_PARAM, dot:
	case openParen, openBracket, pg.Token_CASE:
		g.outer, g.nest = append(g.outer, g.nest), nest{opener: kind}
	case closeParen, closeBracket:
		// CASE may have been a column's label, which no END follows.
		for g.opener == pg.Token_CASE {
			g.close()
		}
		if len(g.outer) > 0 {
			g.close()
		}
	case pg.Token_END_P:
		if g.opener == pg.Token_CASE {
			g.close()
		}
	case pg.Token_JOIN, pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT:
		g.chain++
		g.nextItem()
	case pg.Token_BETWEEN:
		g.betweens++
		g.operators++
	case pg.Token_AND:
		if g.betweens > 0 {
			g.betweens--
		} else {
			g.nextItem()
		}
	case comma, pg.Token_OR, pg.Token_WHEN, pg.Token_THEN, pg.Token_ELSE:
		g.nextItem()
	case pg.Token_Op:
		// Parameters may split this token into several operators.
		g.operators += (len(t.text(i)) + 1) / 2
	default:
		g.operators++
	}
	if len(g.outer)+g.depth() > MaxDepth {
		return t.errorAt(i, sqlerr.New(sqlerr.TooComplex, "the statement is nested too deeply: the limit is %d levels of operators, brackets and joins", MaxDepth))
	}
	return nil
}
