package function

import (
	"freshet/internal/kernel"
	"freshet/internal/plan"
)

var patterns = []*Function{
	matching("like", "~~", plan.URNString, "Whether the whole text fits a pattern, in which % is any text, _ any character and \\ the escape.",
		"'Freshet' LIKE 'F_e%'", likeTest(false), true),
	matching("not_like", "!~~", "", "The opposite of LIKE.", "'Freshet' NOT LIKE 'f%'", likeTest(false), false),
	matching("ilike", "~~*", "", "LIKE, in any case.", "'Freshet' ILIKE 'f%'", likeTest(true), true),
	matching("not_ilike", "!~~*", "", "The opposite of ILIKE.", "'Freshet' NOT ILIKE 'x%'", likeTest(true), false),
	{
		Name: "like_escape", Description: "A LIKE pattern with another escape character, as the ESCAPE clause writes it.",
		Example: "'5%' LIKE '5!%' ESCAPE '!'", Gives: "t",
		overloads: []overload{takes(text, text).gives(text, building(likeEscape))},
	},
}

// matcher prepares the test of the pattern that is a call's second argument.
type matcher func(c call, settings kernel.Row) (func(string) bool, error)

func matching(name, symbol, urn, description, example string, prepare matcher, wanted bool) *Function {
	return &Function{
		Name: name, Aliases: []string{symbol}, Description: description, Example: example, Gives: "t", urn: urn,
		overloads: []overload{takes(text, text).gives(boolean, testedBy(wanted, prepare))},
	}
}

func testedBy(wanted bool, prepare matcher) builder {
	return func(c call) kernel.Func {
		return configured(0, func(settings kernel.Row) (kernel.Func, error) {
			matches, err := prepare(c, settings)
			return kernel.EachRow(func(r kernel.Row) (bool, error) { return matches(r.Text(0)) == wanted, nil }), err
		})
	}
}
