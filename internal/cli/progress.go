package cli

import (
	"io"
	"time"

	"github.com/jedib0t/go-pretty/v6/progress"
	"github.com/jedib0t/go-pretty/v6/text"
)

// showProgress draws a bar, if out is a terminal, until finish is called.
func showProgress(out io.Writer) (advance func(step string, fraction float64), finish func(error)) {
	if !isTerminal(out) {
		return func(string, float64) {}, func(error) {}
	}
	const parts, stepWidth = 1000, 32
	writer, tracker := progress.NewWriter(), &progress.Tracker{Message: "Reading", Total: parts}
	writer.SetOutputWriter(out)
	writer.SetAutoStop(true)
	writer.SetMessageLength(stepWidth)
	writer.SetTrackerPosition(progress.PositionRight)
	writer.SetUpdateFrequency(100 * time.Millisecond)
	writer.Style().Visibility.Value = false
	writer.AppendTracker(tracker)
	rendered := make(chan struct{})
	go func() {
		defer close(rendered)
		writer.Render()
	}()
	advance = func(step string, fraction float64) {
		tracker.UpdateMessage(text.Snip(printable(step), stepWidth, "~"))
		// The last part is the commit.
		tracker.SetValue(min(int64(fraction*parts), parts-1))
	}
	return advance, func(err error) {
		if err != nil {
			tracker.MarkAsErrored()
		} else {
			tracker.MarkAsDone()
		}
		<-rendered
	}
}
