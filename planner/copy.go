package planner

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

func (p *planning) copy(node *pg.CopyStmt) (statement.Statement, error) {
	switch {
	case node.Filename != "" || node.IsProgram:
		return nil, sqlerr.Unsupported("COPY with a file or a program on the server").WithHint(`use STDIN or STDOUT, psql's \copy, or freshet import`)
	case node.WhereClause != nil:
		return nil, sqlerr.Unsupported("COPY with WHERE")
	}
	format, err := copyFormat(node)
	if err != nil || !node.IsFrom {
		return &statement.CopyOut{Query: p.source.Inner, Format: format}, err
	}
	table, err := p.binder.WritableTable(node.Relation)
	if err == nil {
		err = cmp.Or(p.Actor.Require(access.Insert, table), statement.CheckWritable(table))
	}
	if err != nil {
		return nil, parse.ErrorAt(node.Relation.Location, err)
	}
	columns := table.Declared()
	if len(node.Attlist) > 0 {
		columns = nil
	}
	for _, name := range parse.Names(node.Attlist) {
		column, err := p.binder.Column(table, name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	planned := &statement.CopyIn{Schema: table.Schema, Table: table.Name, Format: format}
	for _, column := range columns {
		planned.Fields = append(planned.Fields, types.Field{Name: column.Name, Type: column.ValueType()})
	}
	return planned, nil
}

// copyOptions is a COPY's options by name. Reading one takes it out, so that those left over do not apply.
type copyOptions struct {
	left map[string]*pg.Node
	err  error
}

func copyFormat(node *pg.CopyStmt) (*statement.CopyFormat, error) {
	o := &copyOptions{left: map[string]*pg.Node{}}
	for _, option := range node.Options {
		name := option.GetDefElem().Defname
		if _, repeated := o.left[name]; repeated {
			return nil, parse.ErrorAt(parse.Location(option), sqlerr.New(sqlerr.Syntax, "the option %s is given twice", strings.ToUpper(name)))
		}
		o.left[name] = option.GetDefElem().Arg
	}
	name := o.choice("format", "text", "csv", "binary")
	f := &statement.CopyFormat{CSV: name == "csv", Binary: name == "binary"}
	// FREEZE only spares PostgreSQL work later, and the others have the one behaviour here.
	o.choice("freeze", booleanWords...)
	o.choice("encoding", "utf8", "utf-8", "unicode")
	o.choice("on_error", "stop")
	if !f.Binary {
		o.readLines(f, node.IsFrom)
	}
	for _, option := range node.Options {
		if _, unread := o.left[option.GetDefElem().Defname]; unread {
			direction := map[bool]string{false: "TO", true: "FROM"}[node.IsFrom]
			refusal := sqlerr.Unsupported("the option %s of COPY %s in the format %s", strings.ToUpper(option.GetDefElem().Defname), direction, name)
			return nil, parse.ErrorAt(parse.Location(option), refusal)
		}
	}
	return f, o.err
}

// booleanWords has the false ones first. An option with no value is true.
var booleanWords = []string{"false", "off", "0", "true", "on", "1", ""}

func (o *copyOptions) readLines(f *statement.CopyFormat, reads bool) {
	headers := booleanWords
	if reads {
		headers = append(slices.Clip(headers), "match")
	}
	header := o.choice("header", headers...)
	f.Header, f.MatchHeader = !slices.Contains(booleanWords[:3], header), header == "match"
	if !f.CSV {
		f.Delimiter, f.Null = o.character("delimiter", '\t'), o.text("null", `\N`)
		o.check(strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, f.Delimiter) < 0, "in the text format, DELIMITER cannot be part of an escape")
	} else {
		f.Delimiter, f.Null, f.Quote = o.character("delimiter", ','), o.text("null", ""), o.character("quote", '"')
		f.Escape = o.character("escape", f.Quote)
		o.check(f.Quote != f.Delimiter && strings.IndexByte(f.Null, f.Quote) < 0, "QUOTE must be in neither DELIMITER nor NULL")
		if reads {
			f.ForceNotNull, f.ForceNull = o.columns("force_not_null"), o.columns("force_null")
		} else {
			f.ForceQuote = o.columns("force_quote")
		}
	}
	o.check(!strings.ContainsAny(f.Null, string(f.Delimiter)+"\r\n"), "NULL must hold neither DELIMITER nor a line end")
}

func (o *copyOptions) check(holds bool, format string, args ...any) {
	if !holds && o.err == nil {
		o.err = sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
	}
}

func (o *copyOptions) text(name, otherwise string) string {
	value, given := o.left[name]
	delete(o.left, name)
	switch {
	case !given:
		return otherwise
	case value.GetBoolean() != nil:
		// The older syntax gives only options that are true.
		return "true"
	}
	return parse.OptionValue(value)
}

// choice defaults to the first.
func (o *copyOptions) choice(name string, choices ...string) string {
	value := parse.LowerCase(o.text(name, choices[0]))
	if !slices.Contains(choices, value) && o.err == nil {
		o.err = sqlerr.Unsupported("COPY with %s %.40q", strings.ToUpper(name), value).WithHint("it takes %s", strings.Join(strings.Fields(strings.Join(choices, " ")), ", "))
	}
	return value
}

func (o *copyOptions) character(name string, otherwise byte) byte {
	value := o.text(name, string(otherwise))
	if len(value) != 1 || value[0] >= utf8.RuneSelf || value == "\r" || value == "\n" {
		o.check(false, "%s must be one ASCII character, and no line end", strings.ToUpper(name))
		return otherwise
	}
	return value[0]
}

func (o *copyOptions) columns(name string) statement.CopyColumns {
	value, given := o.left[name]
	delete(o.left, name)
	o.check(!given || value.GetAStar() != nil || value.GetList() != nil, "%s takes * or a list of columns", strings.ToUpper(name))
	return statement.CopyColumns{All: value.GetAStar() != nil, Names: parse.Names(value.GetList().GetItems())}
}
