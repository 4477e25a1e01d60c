package function

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"freshet/internal/convert"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

var quoting = []*Function{
	{
		Name: "format",
		Description: "The arguments set into a template: %s as text, %I as quote_ident, %L as quote_nullable, and %% for a percent sign. " +
			"%2$s takes the second, and %-10s or %*s pads.",
		Example: "format('%s is %L', 'name', 'O''Neil')", Gives: "name is 'O''Neil'", seesNulls: true, readsZone: true,
		overloads: []overload{takes(text).gives(text, fillTemplates), takes(text, anything).gives(text, fillTemplates).repeating()},
	},
	ofText("quote_ident", "", "As a name in SQL: in double quotes if it needs them.", "quote_ident('Top speed')", `"Top speed"`, appendIdentifier),
	{
		Name: "quote_literal", Description: "As a quoted literal in SQL.", Example: "quote_literal(42.5)", Gives: "'42.5'", readsZone: true,
		overloads: []overload{takes(anything).gives(text, quoteValues)},
	},
	{
		Name: "quote_nullable", Description: "As quote_literal, but the word NULL for NULL.", Example: "quote_nullable(NULL) || '!'", Gives: "NULL!",
		seesNulls: true, readsZone: true,
		overloads: []overload{takes(anything).gives(text, quoteValues)},
	},
}

// keywords are the words that PostgreSQL's grammar does not take as a name everywhere.
var keywords = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`
		all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast char character check
		coalesce collate collation column concurrently constraint create cross current_catalog current_date current_role current_schema
		current_time current_timestamp current_user dec decimal default deferrable desc distinct do else end except exists extract false fetch
		float for foreign freeze from full grant greatest group grouping having ilike in initially inner inout int integer intersect interval into
		is isnull join json json_array json_arrayagg json_exists json_object json_objectagg json_query json_scalar json_serialize json_table
		json_value lateral leading least left like limit localtime localtimestamp merge_action national natural nchar none normalize not notnull
		null nullif numeric offset on only or order out outer overlaps overlay placing position precision primary real references returning right
		row select session_user setof similar smallint some substring symmetric system_user table tablesample then time timestamp to trailing treat
		trim true union unique user using values varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement xmlexists
		xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`) {
		set[word] = true
	}
	return set
}()

// QuoteName is quote_ident.
func QuoteName(name string) string { return string(appendIdentifier(nil, name)) }

func appendIdentifier(dst []byte, name string) []byte {
	plain := name != "" && name[0] > '9'
	for _, c := range bytesOf(name) {
		plain = plain && (c-'a' < 26 || c-'0' < 10 || c == '_')
	}
	if plain && !keywords[name] {
		return append(dst, name...)
	}
	return appendEnclosed(dst, name, '"', '"')
}

func appendLiteral(dst []byte, value string) []byte {
	if strings.Contains(value, `\`) {
		dst = append(dst, 'E')
	}
	return appendEnclosed(dst, value, '\'', '\\')
}

// appendEnclosed doubles the quote, and one other byte, inside s.
func appendEnclosed(dst []byte, s string, quote, other byte) []byte {
	dst = append(dst, quote)
	for _, c := range bytesOf(s) {
		if dst = append(dst, c); c == quote || c == other {
			dst = append(dst, c)
		}
	}
	return append(dst, quote)
}

func quoteValues(c call) kernel.Func {
	f := filler{zone: c.location}
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		if c.Args[0] == types.Bool && !isNullArg(r, 0) {
			return appendLiteral(dst, strconv.FormatBool(kernel.Get[bool](r, 0))), nil
		}
		return f.appendArgument(dst, r, 0, 'L')
	})
}

func fillTemplates(c call) kernel.Func { return kernel.EachText((&filler{zone: c.location}).fill) }

// filler sets a row's arguments into the template that is its first.
type filler struct {
	zone    *time.Location
	spelled []byte
	// rest is the template still to do, and last the argument most lately used.
	rest string
	last int
}

func badTemplate(reason string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "the template of format %s", reason)
}

func (f *filler) fill(dst []byte, r kernel.Row) (_ []byte, err error) {
	if isNullArg(r, 0) {
		return nil, nil
	}
	for f.rest, f.last = r.Text(0), 0; len(dst) <= kernel.MaxTextBytes; {
		plain, rest, found := strings.Cut(f.rest, "%")
		if dst, f.rest = append(dst, plain...), rest; !found {
			return dst, nil
		}
		if f.take('%') {
			dst = append(dst, '%')
		} else if dst, err = f.appendField(dst, r); err != nil {
			return nil, err
		}
	}
	return nil, kernel.ErrTooMuchText
}

func (f *filler) take(c byte) bool {
	found := f.rest != "" && f.rest[0] == c
	if found {
		f.rest = f.rest[1:]
	}
	return found
}

func (f *filler) number() (n int) {
	for ; f.rest != "" && f.rest[0]-'0' < 10; f.rest = f.rest[1:] {
		n = min(10*n+int(f.rest[0]-'0'), kernel.MaxTextBytes+1)
	}
	return n
}

// position reads n$, and gives -1 if that does not come next.
func (f *filler) position() int {
	rest := f.rest
	if n := f.number(); f.take('$') {
		return n
	}
	f.rest = rest
	return -1
}

// argument returns the one at a position, or the next if that is -1.
func (f *filler) argument(r kernel.Row, position int) (int, error) {
	if f.last++; position >= 0 {
		f.last = position
	}
	if f.last == 0 || f.last >= len(r.Args) {
		return 0, badTemplate("asks for argument " + strconv.Itoa(f.last) + ", which is not given")
	}
	return f.last, nil
}

func (f *filler) width(r kernel.Row) (int, error) {
	if !f.take('*') {
		return f.number(), nil
	}
	arg, err := f.argument(r, f.position())
	if err != nil || isNullArg(r, arg) {
		return 0, err
	}
	f.spelled = convert.AppendText(f.spelled[:0], r.Args[arg], r.Index, f.zone)
	width, err := strconv.ParseInt(textOf(f.spelled), 10, 32)
	if err != nil {
		return 0, sqlerr.New(sqlerr.InvalidText, "the width %.40q in format is not an integer", f.spelled)
	}
	return int(width), nil
}

// appendField does what follows a percent sign: [n$][-][width | *[n$]] and s, I or L.
func (f *filler) appendField(dst []byte, r kernel.Row) ([]byte, error) {
	position, onLeft := f.position(), false
	for f.take('-') {
		onLeft = true
	}
	width, err := f.width(r)
	if err != nil {
		return nil, err
	}
	if f.rest == "" || strings.IndexByte("sIL", f.rest[0]) < 0 {
		return nil, badTemplate("has a % that does not end in s, I or L; write %% for a percent sign")
	}
	arg, err := f.argument(r, position)
	if err != nil {
		return nil, err
	}
	start := len(dst)
	if dst, err = f.appendArgument(dst, r, arg, f.rest[0]); err != nil {
		return nil, err
	}
	if f.rest = f.rest[1:]; width == 0 {
		return dst, nil
	}
	end := len(dst)
	if dst, err = appendRepeated(dst, " ", int64(max(width, -width)-countCharacters(textOf(dst[start:])))); err == nil && !onLeft && width > 0 {
		// Reversing the value, and then it with its padding, moves the padding in front.
		slices.Reverse(dst[start:end])
		slices.Reverse(dst[start:])
	}
	return dst, err
}

func (f *filler) appendArgument(dst []byte, r kernel.Row, arg int, style byte) ([]byte, error) {
	switch null := isNullArg(r, arg); {
	case null && style == 'I':
		return nil, sqlerr.New(sqlerr.NullNotAllowed, "NULL cannot be written as a name")
	case null && style == 'L':
		return append(dst, "NULL"...), nil
	case null:
		return dst, nil
	case style == 's':
		return convert.AppendText(dst, r.Args[arg], r.Index, f.zone), nil
	}
	if f.spelled = convert.AppendText(f.spelled[:0], r.Args[arg], r.Index, f.zone); style == 'I' {
		return appendIdentifier(dst, textOf(f.spelled)), nil
	}
	return appendLiteral(dst, textOf(f.spelled)), nil
}
