package function

import (
	"math"

	"freshet/internal/kernel"
	"freshet/internal/plan"
)

var trigonometry = []*Function{
	ofDouble("sin", plan.URNArithmetic, "The sine of radians.", "sin(0)", "0", partial(math.Sin)),
	ofDouble("cos", plan.URNArithmetic, "The cosine of radians.", "cos(0)", "1", partial(math.Cos)),
	ofDouble("tan", plan.URNArithmetic, "The tangent of radians.", "tan(0)", "0", partial(math.Tan)),
	ofDouble("cot", "", "The cotangent of radians.", "cot(0)", "Infinity", partial(func(x float64) float64 { return 1 / math.Tan(x) })),
	ofDouble("asin", plan.URNArithmetic, "The inverse sine.", "asin(0)", "0", partial(math.Asin)),
	ofDouble("acos", plan.URNArithmetic, "The inverse cosine.", "acos(1)", "0", partial(math.Acos)),
	ofDouble("atan", plan.URNArithmetic, "The inverse tangent.", "atan(0)", "0", total(math.Atan)),
	{
		Name: "atan2", Description: "The angle of the point (x, y), given y first.", Example: "degrees(atan2(1, 0))", Gives: "90", urn: plan.URNArithmetic,
		overloads: []overload{uniform(float8, 2, kernel.Binary(func(y, x float64) (float64, error) { return math.Atan2(y, x), nil }))},
	},
	ofDouble("sind", "", "The sine of degrees.", "sind(30)", "0.5", partial(func(x float64) float64 {
		sine, _ := sineAndCosine(x)
		return sine
	})),
	ofDouble("cosd", "", "The cosine of degrees.", "cosd(60)", "0.5", partial(func(x float64) float64 {
		_, cosine := sineAndCosine(x)
		return cosine
	})),
	ofDouble("tand", "", "The tangent of degrees.", "tand(45)", "1", partial(func(x float64) float64 { return ratio(sineAndCosine(x)) })),
	ofDouble("cotd", "", "The cotangent of degrees.", "cotd(45)", "1", partial(func(x float64) float64 {
		sine, cosine := sineAndCosine(x)
		return ratio(cosine, sine)
	})),
	ofDouble("asind", "", "The inverse sine, in degrees.", "asind(0.5)", "30", partial(arcsineDegrees)),
	ofDouble("acosd", "", "The inverse cosine, in degrees.", "acosd(0.5)", "60", partial(func(x float64) float64 {
		if x > 0.5 {
			return math.Acos(x) / radiansPerDegree
		}
		return 90 - arcsineDegrees(x)
	})),
	ofDouble("atand", "", "The inverse tangent, in degrees.", "atand(1)", "45", total(func(x float64) float64 { return math.Atan(x) / (math.Pi / 4) * 45 })),
	{
		Name: "atan2d", Description: "atan2, in degrees.", Example: "atan2d(1, 0)", Gives: "90",
		overloads: []overload{uniform(float8, 2, kernel.Binary(func(y, x float64) (float64, error) { return math.Atan2(y, x) / (math.Pi / 4) * 45, nil }))},
	},
	ofDouble("sinh", plan.URNArithmetic, "The hyperbolic sine.", "sinh(0)", "0", total(math.Sinh)),
	ofDouble("cosh", plan.URNArithmetic, "The hyperbolic cosine.", "cosh(0)", "1", total(math.Cosh)),
	ofDouble("tanh", plan.URNArithmetic, "The hyperbolic tangent.", "tanh(0)", "0", total(math.Tanh)),
	ofDouble("asinh", plan.URNArithmetic, "The inverse hyperbolic sine.", "asinh(0)", "0", total(math.Asinh)),
	ofDouble("acosh", plan.URNArithmetic, "The inverse hyperbolic cosine.", "acosh(1)", "0", partial(math.Acosh)),
	ofDouble("atanh", plan.URNArithmetic, "The inverse hyperbolic tangent.", "atanh(0)", "0", partial(math.Atanh)),
	ofDouble("degrees", plan.URNArithmetic, "Radians as degrees.", "degrees(pi())", "180",
		func(x float64) (float64, error) { return checkFinite(x/radiansPerDegree, x) }),
	ofDouble("radians", plan.URNArithmetic, "Degrees as radians.", "radians(180)", "3.141592653589793",
		total(func(x float64) float64 { return x * radiansPerDegree })),
	{
		Name: "pi", Description: "The ratio of a circle to its diameter.", Example: "pi()", Gives: "3.141592653589793",
		overloads: []overload{uniform(float8, 0, kernel.EachRow(func(kernel.Row) (float64, error) { return math.Pi, nil }))},
	},
}

const radiansPerDegree = math.Pi / 180

// sineAndCosine reduces the angle while it is in degrees, where that is exact. So the results
// that a float can hold, at multiples of 30 and 45 degrees, are exact too.
func sineAndCosine(degrees float64) (sine, cosine float64) {
	if !isFinite(degrees) {
		return math.NaN(), math.NaN()
	}
	if math.Abs(degrees) > 1<<50 {
		degrees = math.Mod(degrees, 360)
	}
	quarters := math.RoundToEven(degrees / 90)
	rest := degrees - 90*quarters
	switch sine, cosine = math.Sincos(rest * radiansPerDegree); math.Abs(rest) {
	case 30:
		sine = math.Copysign(0.5, rest)
	case 45:
		sine = math.Copysign(cosine, rest)
	}
	for range int64(quarters) & 3 {
		sine, cosine = cosine, 0-sine
	}
	return sine, cosine
}

// ratio never gives a negative zero.
func ratio(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return a / b
}

func arcsineDegrees(x float64) float64 {
	if math.Abs(x) == 0.5 {
		return 60 * x
	}
	return math.Asin(x) / (math.Pi / 2) * 90
}
