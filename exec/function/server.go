package function

import (
	"slices"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// Server is what the functions that act on the server, or ask it, need of it. It must be safe for
// concurrent use, and must not keep a name past the call.
type Server interface {
	Settings
	// NextValues fills numbers from a sequence.
	NextValues(sequence string, numbers []int64) error
	// SetValue moves a sequence to a value, which it gives next unless that is used.
	SetValue(sequence string, value int64, used bool) error
	// CurrentValue returns the number that the session last drew from a sequence, and LastValue from any.
	CurrentValue(sequence string) (int64, error)
	LastValue() (int64, error)
	// CancelQuery reports whether there was a statement to end.
	CancelQuery(id int64) bool
	Catalog() Catalog
}

// ServerFunctions are the functions that need a Server. No example of them stands alone, so they
// are in no Group.
var ServerFunctions = slices.Concat(sequenceAndQueryFunctions, catalogFunctions, settingFunctions)

var sequenceAndQueryFunctions = []*Function{
	onServer("nextval", "The next number of a sequence.", takes(text).gives(bigint, withServer(nextValues))),
	onServer("currval", "The number that this session last drew from a sequence.", takes(text).gives(bigint, withServer(func(s Server) kernel.Func {
		return kernel.EachRow(func(r kernel.Row) (int64, error) { return s.CurrentValue(r.Text(0)) })
	}))),
	onServer("lastval", "The number that this session last drew from any sequence.", takes().gives(bigint, withServer(func(s Server) kernel.Func {
		return kernel.EachRow(func(kernel.Row) (int64, error) { return s.LastValue() })
	}))),
	onServer("setval", "Moves a sequence to a number: it goes on after that, or with false starts at it.", takes(text, bigint, boolean).gives(bigint, withServer(func(s Server) kernel.Func {
		return kernel.EachRow(func(r kernel.Row) (int64, error) {
			return r.Int(1), s.SetValue(r.Text(0), r.Int(1), len(r.Args) == 2 || kernel.Get[bool](r, 2))
		})
	})).lastOptional()...),
	onServer("cancel_query", "Ends a statement or a subscription of system.queries, and says whether it was running.", takes(bigint).gives(boolean, withServer(func(s Server) kernel.Func {
		return kernel.EachRow(func(r kernel.Row) (bool, error) { return s.CancelQuery(r.Int(0)), nil })
	}))),
}

func onServer(name, description string, overloads ...overload) *Function {
	return &Function{Name: name, Description: description, volatile: true, hasEffects: true, overloads: overloads}
}

func withServer(build func(Server) kernel.Func) builder {
	return func(c call) kernel.Func {
		if c.server == nil {
			return func(*vector.Vector, []*vector.Vector, int) error {
				return sqlerr.Unsupported("%s in this place", c.Name)
			}
		}
		return build(c.server)
	}
}

func nextValues(s Server) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		numbers, step := vector.Extend[int64](out, rows), 1
		if args[0].Const {
			step = rows
		}
		for row := 0; row < rows; row += step {
			if err := s.NextValues(kernel.Row{Args: args, Index: row}.Text(0), numbers[row:row+step]); err != nil {
				return kernel.Blame(row, err)
			}
		}
		return nil
	}
}
