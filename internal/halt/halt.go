// Package halt lets a long step deep inside a kernel end with its statement.
//
// Operators look for a cancellation between batches. That is not enough for a step whose length
// grows with the data, such as a sort, a rehash or a search of one text. Such a step reports its
// work to a Watch, which unwinds it to the nearest sqlerr.Recover. What it was changing is then
// fit only to be released.
package halt

import (
	"iter"

	"freshet/internal/sqlerr"
)

// Step is the work between two looks, in rows or bytes. It takes a few milliseconds at most.
const Step = 1 << 15

// Execution is what a Watch looks at.
type Execution interface {
	// Interrupted returns why the execution was cancelled, or nil.
	Interrupted() error
}

// Watch counts the work of one goroutine, so each needs a copy of its own. The zero value never halts.
type Watch struct {
	execution Execution
	spent     int
}

// On returns a Watch of an execution.
func On(execution Execution) Watch { return Watch{execution: execution} }

// Spend counts some work, and does not return if it finds the execution cancelled.
func (w *Watch) Spend(work int) {
	if w.spent += work; w.spent >= Step {
		w.look()
	}
}

func (w *Watch) look() {
	if w.spent = 0; w.execution != nil {
		sqlerr.Unwind(w.execution.Interrupted())
	}
}

// Steps cuts [0, n) into ranges, and spends each.
func (w *Watch) Steps(n int) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for lo := 0; lo < n; lo += Step {
			hi := min(n, lo+Step)
			if w.Spend(hi - lo); !yield(lo, hi) {
				return
			}
		}
	}
}

// Copy is the built-in copy, to a dst that is long enough.
func Copy[T any](w *Watch, dst, src []T) {
	for lo, hi := range w.Steps(len(src)) {
		copy(dst[lo:hi], src[lo:hi])
	}
}

// quickCopy is the most items that append may move by itself.
const quickCopy = 1 << 21

// GrowAhead doubles a large slice that is nearly full, so that the next appends need not. Mapping
// the new pages is the slow part, and the runtime's own copy cannot be ended.
func GrowAhead[T any](w *Watch, s []T) []T {
	if len(s) < quickCopy || cap(s)-len(s) > cap(s)/64 {
		return s
	}
	grown := make([]T, len(s), 2*cap(s))
	Copy(w, grown, s)
	return grown
}
