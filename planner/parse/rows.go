package parse

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// A long VALUES list is data more than it is a statement, and nearly all of its time would go into
// carrying tokens and nodes out of C. So the rows of plain constants that begin a text's first list
// are read here, and are blanks to the scanner and the grammar. The last of them is left in the
// text, where it shows that a list does stand there, and which.

// constantRows is the rows that are read here.
type constantRows struct {
	// keyword is where VALUES starts. The rows and their commas are the bytes [start, end).
	keyword, start, end int
	constants           []constant
	// ends has the number of constants up to the end of each row.
	ends []int
	// witness is where the first constant of the row that is left starts.
	witness int
}

// constant is the bytes of a number, a quoted text, NULL, TRUE or FALSE.
type constant struct{ start, end int32 }

// skim is scan, less the tokens of the rows that it returns, if any.
func skim(sql string) (tokens, *constantRows, error) {
	if rows := findConstantRows(sql); rows != nil {
		// The word may have been in a comment or in quotes.
		if t, err := scanAs(sql, rows.blank(sql)); err == nil {
			if at := t.covering(rows.keyword); t.kind(at) == pg.Token_VALUES && int(t.list[at].Start) == rows.keyword {
				return t, rows, nil
			}
		}
	}
	t, err := scan(sql)
	return t, nil, err
}

func findConstantRows(sql string) *constantRows {
	r := rowReader{sql: sql}
	rows := constantRows{keyword: r.passValues()}
	rows.start = r.at
	// A row is taken once the next has turned out to be of constants too.
	for taken := 0; ; taken = len(rows.constants) {
		start := r.at
		var ok bool
		if rows.constants, ok = r.row(rows.constants); !ok {
			break
		}
		if taken > 0 {
			rows.ends = append(rows.ends, taken)
		}
		if rows.end, rows.witness = start, int(rows.constants[taken].start); !r.take(',') {
			break
		}
	}
	if rows.ends == nil {
		return nil
	}
	rows.constants = rows.constants[:rows.ends[len(rows.ends)-1]]
	return new(rows)
}

// blank returns the text with spaces for the rows, so that every offset holds.
func (c *constantRows) blank(sql string) string {
	if c == nil {
		return sql
	}
	return sql[:c.start] + strings.Repeat(" ", c.end-c.start) + sql[c.end:]
}

// tokens counts each constant and what follows it, which is what bounds the size of the tree.
func (c *constantRows) tokens() int {
	if c == nil {
		return 0
	}
	return 2 * len(c.constants)
}

// restoreRows puts rows into the tree as the grammar would have, and reports whether it has their list.
func (s *Statement) restoreRows(rows *constantRows) bool {
	var list *pg.SelectStmt
	var shift int32
	Each(s.Node, func(query *pg.SelectStmt) {
		if len(query.ValuesLists) == 0 {
			return
		}
		if first := query.ValuesLists[0].GetList().Items[0].GetAConst(); first != nil && s.edits.original(int(first.Location)) == rows.witness {
			list, shift = query, first.Location-int32(rows.witness)
		}
	})
	if list != nil {
		list.ValuesLists = append(rows.nodes(s.tokens.sql, shift), list.ValuesLists...)
	}
	return list != nil
}

// nodes returns a list for each row. shift is how far the rewriting of the text has moved them.
func (c *constantRows) nodes(sql string, shift int32) []*pg.Node {
	cells := make([]struct {
		node    pg.Node
		variant pg.Node_AConst
		value   pg.A_Const
	}, len(c.constants))
	items := make([]*pg.Node, len(cells))
	for i, written := range c.constants {
		cell := &cells[i]
		items[i], cell.node.Node, cell.variant.AConst = &cell.node, &cell.variant, &cell.value
		cell.value.Location = written.start + shift
		setConstant(&cell.value, sql[written.start:written.end])
	}
	lists, start := make([]*pg.Node, len(c.ends)), 0
	for i, end := range c.ends {
		lists[i], start = pg.MakeListNode(slices.Clip(items[start:end])), end
	}
	return lists
}

func setConstant(node *pg.A_Const, text string) {
	switch text[0] {
	case '\'':
		node.Val = &pg.A_Const_Sval{Sval: &pg.String{Sval: strings.ReplaceAll(text[1:len(text)-1], "''", "'")}}
	case 'n', 'N':
		node.Isnull = true
	case 't', 'T', 'f', 'F':
		node.Val = &pg.A_Const_Boolval{Boolval: &pg.Boolean{Boolval: len(text) == len("true")}}
	default:
		// The grammar reads the digits, and then the sign.
		if !strings.ContainsAny(text, ".eE") {
			if whole, err := strconv.ParseInt(text, 10, 32); err == nil && whole != -1<<31 {
				node.Val = &pg.A_Const_Ival{Ival: &pg.Integer{Ival: int32(whole)}}
				return
			}
		}
		node.Val = &pg.A_Const_Fval{Fval: &pg.Float{Fval: text}}
	}
}

// rowReader knows the commonest spellings of constants, and stops at any other.
type rowReader struct {
	sql string
	at  int
}

// passValues moves past the first VALUES that a bracket follows, or to the end, and returns where it starts.
func (r *rowReader) passValues() int {
	for ; r.at < len(r.sql); r.at++ {
		if start := r.at; r.sql[start]|' ' == 'v' && r.takeWord("values") {
			if r.passSpace(); r.peek() == '(' {
				return start
			}
			r.at = start
		}
	}
	return r.at
}

// row appends the constants of a row, and reports whether that was all of it.
func (r *rowReader) row(constants []constant) (_ []constant, ok bool) {
	for more := r.take('('); more; more = r.take(',') {
		r.passSpace()
		start := r.at
		if ok = r.takeQuoted() || r.takeWord("null") || r.takeWord("true") || r.takeWord("false") || r.takeNumber(); !ok {
			break
		}
		constants = append(constants, constant{int32(start), int32(r.at)})
	}
	return constants, ok && r.take(')')
}

func (r *rowReader) peek() byte {
	if r.at < len(r.sql) {
		return r.sql[r.at]
	}
	return 0
}

func (r *rowReader) passSpace() {
	for r.takeAny(" \t\r\n") {
	}
}

// take moves past a sign, and the space before it.
func (r *rowReader) take(sign byte) bool {
	r.passSpace()
	return r.takeAny(string(sign))
}

func (r *rowReader) takeAny(bytes string) bool {
	found := strings.IndexByte(bytes, r.peek()) >= 0
	if found {
		r.at++
	}
	return found
}

func (r *rowReader) takeWord(word string) bool {
	found := len(r.sql)-r.at >= len(word) && strings.EqualFold(r.sql[r.at:r.at+len(word)], word)
	if found {
		r.at += len(word)
	}
	return found
}

// takeQuoted reads a doubled quote as two texts that touch.
func (r *rowReader) takeQuoted() (found bool) {
	for r.peek() == '\'' {
		length := strings.IndexByte(r.sql[r.at+1:], '\'')
		if length < 0 {
			return false
		}
		r.at, found = r.at+length+2, true
	}
	return found
}

func (r *rowReader) takeNumber() bool {
	r.takeAny("-")
	if !r.takeDigits() || r.takeAny(".") && !r.takeDigits() {
		return false
	}
	if !r.takeAny("eE") {
		return true
	}
	r.takeAny("+-")
	return r.takeDigits()
}

func (r *rowReader) takeDigits() bool {
	start := r.at
	for '0' <= r.peek() && r.peek() <= '9' {
		r.at++
	}
	return r.at > start
}
