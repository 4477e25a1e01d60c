package planpb

import (
	"errors"
	"math"
)

// MaxWindowMicros is the longest window, which still fits a count of nanoseconds.
const MaxWindowMicros = math.MaxInt64 / 4000

// MaxOverlap is the most windows of a HOP that one row may fall in.
const MaxOverlap = 1 << 20

// Check fails unless the windows can be computed. w may be nil.
func (w *Windowing) Check() error {
	size, slide := w.GetSizeMicros(), w.GetSlideMicros()
	switch {
	case Windowing_Kind_name[int32(w.GetKind())] == "" || w.GetKind() != Windowing_HOP && size != slide:
		return errors.New("the kind of window is unknown")
	case min(size, slide) <= 0 || max(size, slide) > MaxWindowMicros:
		return errors.New("a window's size, slide or gap must be above 0 and at most 70 years")
	case size/slide > MaxOverlap:
		return errors.New("a HOP's size may be at most 1048576 times its slide")
	}
	return nil
}

// PaneMicros is the width of the widest slices of time that no window's border cuts, and for a
// session of those whose rows all belong to one.
func (w *Windowing) PaneMicros() int64 {
	a, b := w.SizeMicros, w.SlideMicros
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
