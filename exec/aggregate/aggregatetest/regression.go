package aggregatetest

import (
	"math"
	"math/big"

	"freshet/exec/exectest"
	"freshet/internal/types"
)

// regression is the model of the aggregates of pairs (y, x).
func regression(name string, rows []exectest.Row) (result any, slack float64) {
	var ys, xs []any
	for _, row := range rows {
		if row[0] != nil && row[1] != nil {
			ys, xs = append(ys, row[0]), append(xs, row[1])
		}
	}
	n := float64(len(xs))
	switch {
	case name == "regr_count":
		return int64(n), 0
	case n == 0, n == 1 && name == "covar_samp":
		return nil, 0
	}
	meanY, _ := total(ys, types.Float64)
	meanX, _ := total(xs, types.Float64)
	if meanY == nil || meanX == nil {
		return nil, math.Inf(1)
	}
	meanY.Quo(meanY, big.NewRat(int64(n), 1))
	meanX.Quo(meanX, big.NewRat(int64(n), 1))
	y, x := nearest(meanY), nearest(meanX)
	syy, sxx, sxy := products(ys, meanY, ys, meanY), products(xs, meanX, xs, meanX), products(ys, meanY, xs, meanX)
	const tolerance = 1e-11
	productSlack := tolerance * math.Sqrt(sxx*syy)
	switch name {
	case "regr_avgx":
		return x, tolerance * (math.Abs(x) + math.Sqrt(sxx))
	case "regr_avgy":
		return y, tolerance * (math.Abs(y) + math.Sqrt(syy))
	case "regr_sxx":
		return sxx, tolerance * sxx
	case "regr_syy":
		return syy, tolerance * syy
	case "regr_sxy":
		return sxy, productSlack
	case "covar_pop":
		return sxy / n, productSlack
	case "covar_samp":
		return sxy / (n - 1), productSlack
	}
	switch {
	case sxx == 0, syy == 0 && name == "corr":
		return nil, 0
	case name == "corr":
		return sxy / math.Sqrt(sxx*syy), tolerance
	case name == "regr_slope":
		return sxy / sxx, productSlack / sxx
	case name == "regr_intercept":
		return y - sxy/sxx*x, tolerance*(math.Abs(y)+math.Sqrt(syy)) + productSlack/sxx*math.Abs(x)
	case syy == 0:
		return 1.0, 0
	}
	return sxy * sxy / (sxx * syy), tolerance
}

func products(as []any, meanA *big.Rat, bs []any, meanB *big.Rat) float64 {
	sum := new(big.Rat)
	for i := range as {
		a, b := exact(as[i], types.Float64), exact(bs[i], types.Float64)
		sum.Add(sum, a.Mul(a.Sub(a, meanA), b.Sub(b, meanB)))
	}
	return nearest(sum)
}
