package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
)

// standing counts a group's rows by where they sort beside one that is not there.
type standing struct {
	*Binder
	grouping *grouping
	call     aggregateCall
	location int32
	// before is true in the rows that sort before it, and notAfter in its peers too.
	before, notAfter *logical.Expr
}

// hypotheticals give the rank that a row would have if it were added to a group.
var hypotheticals = map[string]func(s standing) *logical.Expr{
	"rank": func(s standing) *logical.Expr { return s.plusOne(s.count(s.before, nil)) },
	"dense_rank": func(s standing) *logical.Expr {
		var keys []*logical.Expr
		for _, key := range s.call.order {
			keys = append(keys, *key.value)
		}
		return s.plusOne(s.count(s.before, keys))
	},
	"percent_rank": func(s standing) *logical.Expr {
		return s.ratio(s.count(s.before, nil), s.apply("greatest", s.location, s.count(logical.Bool(true), nil), logical.Int64(1)))
	},
	"cume_dist": func(s standing) *logical.Expr {
		return s.ratio(s.plusOne(s.count(s.notAfter, nil)), s.plusOne(s.count(logical.Bool(true), nil)))
	},
}

func (b *Binder) hypotheticalCall(node *pg.FuncCall, name string, in context) *logical.Expr {
	call, inside := b.startAggregate(node, in)
	row := b.exprs(node.Args, inside)
	if len(row) != len(call.order) {
		b.failf(node.Location, sqlerr.UndefinedFunction, "%s takes as many arguments as WITHIN GROUP has keys", name)
	}
	if b.err != nil {
		return failed()
	}
	s := standing{Binder: b, grouping: in.grouping, call: call, location: node.Location}
	// The first key in which a row differs decides.
	var cases []*logical.Expr
	for i, key := range call.order {
		if !row[i].IsFixed() {
			b.failf(row[i].Location, sqlerr.InvalidParameterValue, "the arguments of %s must be the same for every row", name)
		}
		pair := b.unify([]*logical.Expr{b.repeated(*key.value, 2, "WITHIN GROUP"), row[i]}, name)
		less, null := "<", pair[1]
		if key.descending {
			less = ">"
		}
		if key.nullsFirst {
			null = pair[0]
		}
		cases = append(cases, b.apply("is_distinct_from", s.location, slices.Clone(pair)...),
			b.apply("coalesce", s.location, b.apply(less, s.location, pair...), b.apply("is_null", s.location, null)))
	}
	s.before = logical.Case(append(slices.Clip(cases), logical.Bool(false))...)
	s.notAfter = logical.Case(append(cases, logical.Bool(true))...)
	return hypotheticals[name](s)
}

// count counts the rows that meet a condition, or the distinct values that they have of some keys.
func (s standing) count(condition *logical.Expr, keys []*logical.Expr) *logical.Expr {
	call, name := aggregateCall{filter: condition, distinct: keys != nil}, "count"
	if !s.call.filter.IsBool(true) {
		call.filter = logical.Case(s.repeated(s.call.filter, 1, "FILTER"), condition, logical.Bool(false))
	}
	if call.distinct {
		name = "count_rows"
	}
	call.function, call.args = s.resolveArguments(name, keys, s.location)
	return s.addAggregate(s.grouping, call, s.location)
}

func (s standing) plusOne(count *logical.Expr) *logical.Expr {
	return s.apply("+", s.location, count, logical.Int64(1))
}

func (s standing) ratio(part, whole *logical.Expr) *logical.Expr {
	return s.apply("/", s.location, s.coerce(part, types.Float64), s.coerce(whole, types.Float64))
}
