package function

import (
	"math"
	"strconv"

	"freshet/internal/kernel"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
)

var mathematics = []*Function{
	ofDouble("sqrt", plan.URNArithmetic, "The square root.", "sqrt(2.25)", "1.5", squareRoot, "|/"),
	ofDouble("cbrt", "", "The cube root.", "cbrt(27)", "3", total(math.Cbrt), "||/"),
	ofDouble("exp", plan.URNArithmetic, "e to that power.", "exp(0)", "1", exponential),
	ofDouble("ln", plan.URNLogarithmic, "The natural logarithm.", "ln(1)", "0", logarithm(math.Log)),
	ofDouble("log10", plan.URNLogarithmic, "The logarithm to base 10.", "log10(1000)", "3", logarithm(log10)),
	ofDouble("log2", plan.URNLogarithmic, "The logarithm to base 2.", "log2(8)", "3", logarithm(math.Log2)),
	{
		Name: "log", Description: "The logarithm to base 10, or to the base given first.", Example: "log(2, 64)", Gives: "6",
		overloads: []overload{uniform(float8, 1, kernel.Unary(logarithm(log10))), uniform(float8, 2, kernel.Binary(logToBase))},
	},
	{
		Name: "power", Aliases: []string{"^", "pow"}, Description: "The first raised to the second.",
		Example: "2 ^ 10", Gives: "1024", urn: plan.URNArithmetic,
		overloads: []overload{uniform(float8, 2, kernel.Binary(power))},
	},
	ofDouble("sign", plan.URNArithmetic, "-1, 0 or 1.", "sign(-8.4)", "-1", total(signOf)),
	ofDouble("erf", "", "The error function.", "erf(0)", "0", total(math.Erf)),
	ofDouble("erfc", "", "1 - erf, without its loss of digits.", "erfc(0)", "1", total(math.Erfc)),
	ofDouble("gamma", "", "The gamma function.", "gamma(6)", "120", gamma),
	ofDouble("lgamma", "", "The natural logarithm of gamma's magnitude.", "lgamma(1)", "0", func(x float64) (float64, error) {
		if math.IsInf(x, 0) {
			return math.Inf(1), nil
		}
		logarithm, _ := math.Lgamma(x)
		return checkFinite(logarithm, x)
	}),
	floatTest("is_nan", "isnan", "Whether a float is NaN.", "isnan('NaN')", math.IsNaN),
	floatTest("is_infinite", "isinf", "Whether a float is infinite.", "isinf('-Infinity')", func(x float64) bool { return math.IsInf(x, 0) }),
	floatTest("is_finite", "isfinite", "Whether a float is neither NaN nor infinite. Every date, timestamp and interval is finite.", "isfinite(1.5)", isFinite[float64],
		alwaysFinite(timestamptz), alwaysFinite(timestamp), alwaysFinite(date), alwaysFinite(interval)),
}

type doubleFunc = func(float64) (float64, error)

func ofDouble(name, urn, description, example, gives string, f doubleFunc, aliases ...string) *Function {
	return &Function{
		Name: name, Aliases: aliases, Description: description, Example: example, Gives: gives, urn: urn,
		overloads: []overload{uniform(float8, 1, kernel.Unary(f))},
	}
}

func floatTest(name, alias, description, example string, test func(float64) bool, more ...overload) *Function {
	return &Function{
		Name: name, Aliases: []string{alias}, Description: description, Example: example, Gives: "t", urn: plan.URNComparison,
		overloads: append([]overload{takes(float8).gives(boolean, shared(kernel.Unary(func(x float64) (bool, error) { return test(x), nil })))}, more...),
	}
}

func alwaysFinite(p param) overload {
	return takes(p).gives(boolean, shared(kernel.EachRow(func(kernel.Row) (bool, error) { return true, nil }))).in(plan.URNFreshet)
}

// total wraps a function that is defined everywhere.
func total(f func(float64) float64) doubleFunc {
	return func(x float64) (float64, error) { return f(x), nil }
}

var errOutOfDomain = sqlerr.New(sqlerr.OutOfRange, "input is out of range")

// partial wraps a function that gives NaN where it is not defined.
func partial(f func(float64) float64) doubleFunc {
	return func(x float64) (float64, error) {
		result := f(x)
		if math.IsNaN(result) && !math.IsNaN(x) {
			return 0, errOutOfDomain
		}
		return result, nil
	}
}

func checkFinite(result, input float64) (float64, error) {
	if !isFinite(result) && isFinite(input) {
		return 0, errOverflow
	}
	return result, nil
}

func signOf(x float64) float64 {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	}
	return 0
}

func squareRoot(x float64) (float64, error) {
	if x < 0 {
		return 0, sqlerr.New(sqlerr.InvalidPower, "cannot take square root of a negative number")
	}
	return math.Sqrt(x), nil
}

func exponential(x float64) (float64, error) {
	result := math.Exp(x)
	if result == 0 && isFinite(x) {
		return 0, errUnderflow
	}
	return checkFinite(result, x)
}

func gamma(x float64) (float64, error) {
	result := math.Gamma(x)
	switch {
	case math.IsInf(x, -1):
		return 0, errOverflow
	case result == 0:
		return 0, errUnderflow
	}
	return checkFinite(result, x)
}

func logarithm(f func(float64) float64) doubleFunc {
	return func(x float64) (float64, error) {
		if x <= 0 {
			return 0, sqlerr.New(sqlerr.InvalidLogarithm, "cannot take logarithm of %s", strconv.FormatFloat(x, 'g', -1, 64))
		}
		return f(x), nil
	}
}

// snapped returns the whole number near a logarithm if x is exactly that power of base. Without
// it, floor(log10(1000)) would be 2.
func snapped(logarithm, base, x float64) float64 {
	if whole := math.Round(logarithm); math.Abs(whole-logarithm) < 1e-12 && raise(base, whole) == x {
		return whole
	}
	return logarithm
}

// raise is math.Pow, made exact for powers of ten.
func raise(x, y float64) float64 {
	if x == 10 && y == math.Trunc(y) && math.Abs(y) < 400 {
		power, _ := strconv.ParseFloat("1e"+strconv.Itoa(int(y)), 64)
		return power
	}
	if x > 1e-9 && x < 1e9 && y > 0 && y < 32 && y != 0.5 {
		return raiseInRange(x, y)
	}
	return math.Pow(x, y)
}

// raiseInRange is for powers so far from overflow that they need none of the scaling on which math.Pow spends most of its time.
func raiseInRange(x, y float64) float64 {
	whole, result := int(y), 1.0
	if fraction := y - float64(whole); fraction > 0.5 {
		whole, result = whole+1, math.Exp((fraction-1)*math.Log(x))
	} else if fraction > 0 {
		result = math.Exp(fraction * math.Log(x))
	}
	for ; whole > 0; whole, x = whole>>1, x*x {
		if whole&1 == 1 {
			result *= x
		}
	}
	return result
}

func log10(x float64) float64 { return snapped(math.Log10(x), 10, x) }

func logToBase(base, x float64) (float64, error) {
	switch lowest := min(base, x); {
	case lowest <= 0:
		return logarithm(math.Log)(lowest)
	case base == 1:
		return 0, errDivisionByZero
	}
	return snapped(math.Log(x)/math.Log(base), base, x), nil
}

func power(x, y float64) (float64, error) {
	switch {
	case x == 0 && y < 0:
		return 0, sqlerr.New(sqlerr.InvalidPower, "zero raised to a negative power is undefined")
	case x < 0 && y != math.Trunc(y) && !math.IsNaN(y):
		return 0, sqlerr.New(sqlerr.InvalidPower, "a negative number raised to a non-integer power yields a complex result")
	}
	result := x * x
	if y != 2 {
		result = raise(x, y)
	}
	if result == 0 || !isFinite(result) {
		return result, checkProduct(result, x, y)
	}
	return result, nil
}
