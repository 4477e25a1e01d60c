// Package parse reads SQL text with PostgreSQL's own grammar.
//
// One pass over the tokens comes first. It bounds the depth of the tree, because the C parser
// would overflow its stack, and it rewrites what Freshet adds to the language into text that the
// grammar accepts. Locations in the tree are therefore byte offsets into the rewritten text.
// Errors made with ErrorAt carry such a location until Statement.Locate turns it into a
// character of what the user wrote.
package parse

import (
	"errors"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/pganalyze/pg_query_go/v6/parser"

	"freshet/internal/sqlerr"
	"freshet/planner/statement"
)

// Limits on one statement.
const (
	MaxBytes  = 8 << 20
	MaxTokens = 1_000_000
	MaxDepth  = 1000
	MaxParams = 65535
)

var errTooLong = sqlerr.New(sqlerr.LimitExceeded, "the statement is longer than the limit of %d MiB and %d tokens", MaxBytes>>20, MaxTokens).
	WithHint("send rows as parameters or by bulk ingest")

// Statement is a parse tree, and the clauses that the tree cannot hold.
type Statement struct {
	// Node is nil if the text holds no statement.
	Node *pg.Node
	// Stream says that TABLE was written as STREAM.
	Stream bool
	// Checkpoint says that the VACUUM in Node was written as CHECKPOINT, which takes the same
	// list of tables.
	Checkpoint bool
	// Activate and Deactivate say likewise that it was written as one of those.
	Activate, Deactivate bool
	// Link is nil unless the statement is about a source or a sink.
	Link *Link
	// AddedColumn is the text after AS in ALTER MATERIALIZED VIEW ... ADD COLUMN.
	AddedColumn string
	// Describe says that the query in Node is to be described, and not run.
	Describe bool
	// Emit is nil unless the statement ends with EMIT CHANGES.
	Emit *Emit
	// Asof holds the joins written as ASOF JOIN.
	Asof  map[*pg.JoinExpr]*Asof
	asofs []*Asof
	// Inner is the statement within a COPY TO, a DECLARE or a PREPARE, or a query of the arguments of an EXECUTE.
	Inner statement.Text
	// Params is the highest parameter number.
	Params int

	tokens tokens
	edits  edits
	// longNames maps stand-ins to the names that the grammar would have cut short.
	longNames map[string]string
	// unquoted has each name in the text, once Quoted has needed them.
	unquoted map[string]bool
}

// CheckSize refuses a statement, or a script that is sent at once, without reading it.
func CheckSize(sql string) error {
	if len(sql) > MaxBytes {
		return errTooLong
	}
	return nil
}

// Parse reads one statement.
func Parse(sql string) (*Statement, error) {
	if err := CheckSize(sql); err != nil {
		return nil, err
	}
	scanned, rows, err := skim(sql)
	if err != nil {
		return nil, err
	}
	s, err := parseTokens(scanned, rows)
	if err != nil || rows == nil || s.restoreRows(rows) {
		return s, err
	}
	// They were the arguments of a call, or lie in a statement within this one.
	return parseWhole(sql)
}

func parseWhole(sql string) (*Statement, error) {
	scanned, err := scan(sql)
	if err != nil {
		return nil, err
	}
	return parseTokens(scanned, nil)
}

// parseTokens leaves some rows, which may be nil, out of the tree.
func parseTokens(scanned tokens, rows *constantRows) (*Statement, error) {
	statements := scanned.statements()
	switch {
	case len(statements) == 0:
		return &Statement{}, nil
	case len(scanned.list)+rows.tokens() > MaxTokens:
		return nil, errTooLong
	case len(statements) > 1:
		return nil, statements[1].errorAt(0, sqlerr.New(sqlerr.Syntax, "expected one statement, found %d", len(statements)))
	}
	s := &Statement{tokens: statements[0]}
	s.liftInner()
	if err := s.rewrite(); err != nil {
		return nil, err
	}
	rewritten := s.edits.apply(rows.blank(scanned.sql))
	tree, err := pg.Parse(rewritten)
	if err != nil {
		return nil, s.grammarError(err, rewritten)
	}
	if len(tree.Stmts) != 1 {
		return nil, sqlerr.New(sqlerr.Syntax, "EMIT CHANGES must follow a query")
	}
	s.Node = tree.Stmts[0].Stmt
	s.restore()
	return s, nil
}

// Split cuts a script into its statements, leaving out empty ones.
func Split(script string) ([]string, error) {
	scanned, _, err := skim(script)
	if err != nil {
		return nil, err
	}
	var texts []string
	for _, statement := range scanned.statements() {
		texts = append(texts, script[statement.list[0].Start:statement.list[len(statement.list)-1].End])
	}
	return texts, nil
}

// Expression reads an expression that ExpressionSQL wrote.
func Expression(sql string) (*Statement, error) {
	s, err := Parse("SELECT " + sql)
	if err != nil {
		return nil, err
	}
	s.Node = *firstTarget(s.Node)
	return s, nil
}

// ExpressionSQL spells an expression, and fails unless Expression can read it back.
func ExpressionSQL(expression *pg.Node) (string, error) {
	// The printer takes only whole statements, stamped with the grammar's version.
	tree, err := pg.Parse("SELECT 1")
	if err != nil {
		return "", err
	}
	*firstTarget(tree.Stmts[0].Stmt) = expression
	sql, err := pg.Deparse(tree)
	if err != nil {
		return "", sqlerr.Unsupported("storing this expression (%v)", err)
	}
	sql = strings.TrimPrefix(sql, "SELECT ")
	if _, err := Expression(sql); err != nil {
		return "", sqlerr.New(sqlerr.CodeOf(err), "cannot store the expression: %v", err)
	}
	return sql, nil
}

func firstTarget(query *pg.Node) **pg.Node {
	return &query.GetSelectStmt().TargetList[0].GetResTarget().Val
}

// NoLocation is the location of what has no place in the text.
const NoLocation = -1

// ErrorAt blames a location of the tree for err, unless it blames one already.
func ErrorAt(location int32, err error) error {
	if known, ok := errors.AsType[*sqlerr.Error](err); ok {
		return known.At(int(location) + 1)
	}
	return err
}

// Locate turns the location that ErrorAt gave err into a character of the original text.
func (s *Statement) Locate(err error) error {
	known, ok := errors.AsType[*sqlerr.Error](err)
	if !ok || known.Position == 0 {
		return err
	}
	located := *known
	located.Position = s.tokens.character(s.edits.original(known.Position - 1))
	return &located
}

// Quoted reports whether a name is written only in double quotes, and so must match exactly.
// The tree does not say.
func (s *Statement) Quoted(name string) bool {
	if s.unquoted == nil {
		s.unquoted = map[string]bool{}
		for i := range s.tokens.list {
			if written := s.tokens.identifier(i); written != "" {
				s.unquoted[written] = s.unquoted[written] || s.tokens.text(i)[0] != '"'
			}
		}
	}
	unquoted, written := s.unquoted[name]
	return written && !unquoted
}

// Command names the kind of statement by its leading keywords, as in "CREATE VIEW".
func (s *Statement) Command() string {
	words := []string{s.tokens.text(0)}
	for i := 1; s.tokens.is(i-1, "create", "alter", "drop", "or", "replace", "materialized", "continuous", "refresh", "temp", "temporary", "foreign"); i++ {
		words = append(words, s.tokens.text(i))
	}
	return strings.ToUpper(strings.TrimSpace(strings.Join(words, " ")))
}

// grammarError blames the user's own word, which the grammar may have seen rewritten.
func (s *Statement) grammarError(err error, rewritten string) error {
	failure, ok := errors.AsType[*parser.Error](err)
	if !ok {
		return err
	}
	if failure.Cursorpos == 0 {
		return s.tokens.syntaxError(failure.Message)
	}
	offset := s.edits.original(byteOffset(rewritten, failure.Cursorpos))
	if strings.HasPrefix(failure.Message, "syntax error at") {
		return s.tokens.unexpected(s.tokens.covering(offset))
	}
	return s.tokens.syntaxError(failure.Message).At(s.tokens.character(offset))
}

// byteOffset returns where a character, counted from 1, starts.
func byteOffset(text string, character int) int {
	offset := 0
	for ; character > 1 && offset < len(text); character-- {
		_, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
	}
	return offset
}
