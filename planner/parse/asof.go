package parse

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
)

// Asof is what an ASOF JOIN has besides its condition.
type Asof struct {
	// Tolerance is the text of an interval, or empty.
	Tolerance string
}

// asofMark, with the join's number, goes first in an ASOF join's condition, since a join has no
// location by which to find it in the tree.
const asofMark = "<asof>"

// asofJoins is the token pass's state for them.
type asofJoins struct {
	// waiting has the nesting level of each join whose ON or USING is still to come.
	waiting []int
	// within has, by nesting level, the join whose ON or USING clause is being read.
	within map[int]*Asof
}

func (r *rewriter) startAsof(i int) {
	r.asof.waiting = append(r.asof.waiting, len(r.gauge.outer))
	r.replace(i, i, "")
}

// followAsof marks the ON or USING of an ASOF join, and notices where that clause ends.
func (r *rewriter) followAsof(i int) {
	t, a, level := r.tokens, &r.asof, len(r.gauge.outer)
	if len(a.waiting)+len(a.within) == 0 || t.kind(i-1) == dot {
		return
	}
	if t.is(i, ",", "on", "using", "join", "where", "group", "having", "window", "order", "limit", "offset", "select") {
		delete(a.within, level)
	}
	last := len(a.waiting) - 1
	if last < 0 || a.waiting[last] != level || !t.is(i, "on", "using") {
		return
	}
	mark := `"` + asofMark + strconv.Itoa(len(r.asofs)) + `"`
	if a.within == nil {
		a.within = map[int]*Asof{}
	}
	a.waiting, a.within[level] = a.waiting[:last], new(Asof)
	r.asofs = append(r.asofs, a.within[level])
	if t.kind(i) == pg.Token_ON {
		// OR binds loosest, so the condition stays whole wherever it ends.
		r.replace(i, i, "ON "+mark+" OR ")
	} else if t.kind(i+1) == openParen {
		r.replace(i, i+1, "USING ("+mark+",")
	}
}

// readTolerance takes out the clause that starts at token i.
func (r *rewriter) readTolerance(i int) error {
	t, level := r.tokens, len(r.gauge.outer)
	join := r.asof.within[level]
	text, length := t.duration(i + 1)
	if join == nil || text == "" {
		return t.errorAt(i, sqlerr.New(sqlerr.Syntax, "TOLERANCE takes an interval, and follows the ON or USING of an ASOF JOIN"))
	}
	join.Tolerance, r.takenTo = text, i+length
	delete(r.asof.within, level)
	r.replace(i, i+length, "")
	return nil
}

// restoreAsof takes the marks out of the tree.
func (s *Statement) restoreAsof() {
	s.Asof = map[*pg.JoinExpr]*Asof{}
	Each(s.Node, func(join *pg.JoinExpr) {
		if terms := join.Quals.GetBoolExpr(); len(terms.GetArgs()) > 1 && s.noteAsof(join, terms.Args[0].GetColumnRef().GetFields()) {
			if terms.Args = terms.Args[1:]; len(terms.Args) == 1 {
				join.Quals = terms.Args[0]
			}
		} else if len(join.UsingClause) > 1 && s.noteAsof(join, join.UsingClause) {
			join.UsingClause = join.UsingClause[1:]
		}
	})
}

// noteAsof records a join if the first of some names is a mark.
func (s *Statement) noteAsof(join *pg.JoinExpr, names []*pg.Node) bool {
	if len(names) == 0 {
		return false
	}
	digits, marked := strings.CutPrefix(names[0].GetString_().GetSval(), asofMark)
	number, err := strconv.Atoi(digits)
	if !marked || err != nil || number < 0 || number >= len(s.asofs) {
		return false
	}
	s.Asof[join] = s.asofs[number]
	return true
}
