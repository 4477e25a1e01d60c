package sqlerr

import (
	"log/slog"
	"runtime/debug"
)

// Recover is deferred at the root of a statement's goroutine. It turns a panic into *err so that it
// fails that statement alone. A panic with an *Error is a limit reached deep inside a kernel,
// and keeps its code.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case unwinding:
		*err = cause.err
	case *Error:
		*err = cause
	default:
		slog.Error("recovered from a panic", "cause", cause, "stack", string(debug.Stack()))
		*err = New(Internal, "internal error: %v", cause)
	}
}

// Catch calls do, and gives a panic in it as Recover does.
func Catch(do func() error) (err error) {
	defer Recover(&err)
	return do()
}

type unwinding struct{ err error }

// Unwind makes the nearest Recover give an error as it is. For nil it returns.
func Unwind(err error) {
	if err != nil {
		panic(unwinding{err})
	}
}
