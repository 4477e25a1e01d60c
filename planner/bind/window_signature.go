package bind

import "freshet/internal/types"

// WindowSignature describes a function that only a window can call, to the reader of plans that
// do not come from SQL.
type WindowSignature struct {
	URN string
	// IsCount says of each argument whether it is a count of rows, and not a value of the result's type.
	IsCount []bool
	// Result is set where no argument is a value.
	Result types.Type
	// Framed says that the function looks at its frame.
	Framed bool
}

// FindWindowFunction reports false unless there is such a function that takes that many arguments.
func FindWindowFunction(name string, args int) (WindowSignature, bool) {
	function, ok := windowFunctions[name]
	if most := len(function.args); !ok || args > most || args < most-function.optional {
		return WindowSignature{}, false
	}
	signature := WindowSignature{URN: windowURN, Result: function.result, Framed: function.framed}
	for _, letter := range function.args[:args] {
		signature.IsCount = append(signature.IsCount, letter == 'n')
	}
	return signature, true
}
