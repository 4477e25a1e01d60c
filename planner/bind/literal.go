package bind

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

func (b *Binder) literal(node *pg.A_Const) *logical.Expr {
	switch value := node.Val.(type) {
	case nil:
		return logical.Null(types.Null)
	case *pg.A_Const_Ival:
		return logical.Constant(vector.Of(types.Int32, value.Ival.GetIval()))
	case *pg.A_Const_Fval:
		return b.number(value.Fval.GetFval(), node.Location)
	case *pg.A_Const_Boolval:
		return logical.Bool(value.Boolval.GetBoolval())
	case *pg.A_Const_Sval:
		return quoted(value.Sval.GetSval(), node.Location)
	}
	return b.fail(node.Location, sqlerr.Unsupported("a bit string").WithHint(`write bytes as '\x1f'::bytea`))
}

func quoted(text string, location int32) *logical.Expr {
	e := logical.Constant(vector.OfStrings(types.Text, text))
	e.Type = types.Null
	return located(e, location)
}

// number gives a number the narrowest exact type that holds it. Past the digits of NUMERIC, one
// with a fraction or an exponent is DOUBLE PRECISION.
func (b *Binder) number(text string, location int32) *logical.Expr {
	text = strings.ReplaceAll(text, "_", "")
	base := 10
	if strings.ContainsAny(text, "xXoObB") {
		base = 0
	}
	if whole, err := strconv.ParseInt(text, base, 64); err == nil {
		if whole == int64(int32(whole)) {
			return logical.Constant(vector.Of(types.Int32, int32(whole)))
		}
		return logical.Int64(whole)
	}
	t, ok := decimalType(text)
	switch {
	case !ok && strings.ContainsAny(text, ".eE"):
		t = types.Float64
	case !ok:
		t = types.Decimal(types.MaxDecimalDigits, 0)
	}
	return b.read(quoted(text, location), t, true)
}

// quotedNumber reads a quoted literal as the decimal it spells, so that it is not rounded to
// the scale of what it meets.
func (b *Binder) quotedNumber(e *logical.Expr) *logical.Expr {
	t, ok := decimalType(strings.TrimSpace(string(e.Value.Bytes(0))))
	if !ok {
		t = types.Numeric
	}
	return b.read(e, t, true)
}

// decimalType returns the NUMERIC type of just the digits that a number has.
func decimalType(text string) (types.Type, bool) {
	// Reading a huge number would take quadratic time, and cannot succeed.
	if len(text) > 4*types.MaxDecimalDigits {
		return types.Null, false
	}
	var number apd.Decimal
	if _, _, err := number.SetString(text); err != nil || number.Form != apd.Finite {
		return types.Null, false
	}
	scale := max(-int(number.Exponent), 0)
	precision := max(int(number.NumDigits())+max(int(number.Exponent), 0), scale)
	return types.Decimal(precision, scale), precision <= types.MaxDecimalDigits
}

// intervalFields names the field of INTERVAL '5' MINUTE, by the grammar's mask for it.
var intervalFields = map[int32]string{1 << 1: "month", 1 << 2: "year", 1 << 3: "day", 1 << 10: "hour", 1 << 11: "minute", 1 << 12: "second"}

func (b *Binder) intervalOfField(text string, name *pg.TypeName) *logical.Expr {
	field := intervalFields[name.Typmods[0].GetAConst().GetIval().GetIval()]
	digits := "+-0123456789"
	if field == "second" {
		digits += "."
	}
	if field == "" || len(name.Typmods) > 1 || strings.Trim(text, digits) != "" {
		return b.fail(name.Location, sqlerr.Unsupported("an interval cut to some fields").WithHint("write it as INTERVAL '1 day 2 hours'"))
	}
	return b.read(quoted(text+" "+field, name.Location), types.Interval, true)
}

// Micros reads an interval as a length of time that is not negative. As in PostgreSQL's epoch
// of an interval, a year is 365.25 days and a month 30.
func Micros(text string) (int64, error) {
	value := vector.New(types.Interval)
	if err := convert.Assign(value, vector.OfStrings(types.Text, text), nil); err != nil {
		return 0, err
	}
	span := vector.Values[types.IntervalValue](value)[0]
	hours := int64(span.Months/12)*8766 + (int64(span.Months%12)*30+int64(span.Days))*24
	const hour = int64(time.Hour / time.Microsecond)
	// The result must fit a time.Duration.
	if total := float64(hours)*float64(hour) + float64(span.Micros); total < 0 || total >= math.MaxInt64/1000 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the interval %q must be between 0 and 292 years", text)
	}
	return hours*hour + span.Micros, nil
}
