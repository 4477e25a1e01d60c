package kafka

import (
	"context"
	"fmt"

	"freshet/internal/connect"
)

// resume returns the cursor after which a sink goes on. Kafka's and the one recorded here can differ
// only by the step that was announced. Anything else would repeat rows or skip them, so it pauses.
func (w *writer) resume(ctx context.Context) (int64, error) {
	kept, found, err := w.ledger.takeOver(ctx)
	own, announced := w.sink.Cursor(), w.sink.Announced()
	offset := fmt.Sprintf("the offset of group %s for %s/0", w.ledger.id, w.topic)
	switch {
	case err != nil:
		return 0, err
	case announced != 0 && !found:
		return 0, connect.Fatal(fmt.Errorf("the brokers have forgotten whether the last step was committed; set %s to %d if consumers got it, or to %d if not",
			offset, announced, own))
	case announced != 0 && kept == announced:
		return kept, nil
	case kept > own:
		return 0, connect.Fatal(fmt.Errorf("%s is %d, which this server never sent: its data folder is an older copy, or a copy of it has run; "+
			"drop the sink and create it again, or set that offset to %d to send all changes since then", offset, kept, own))
	case kept != 0 && kept < own:
		return 0, connect.Fatal(fmt.Errorf("%s is %d, so the brokers have lost steps that they had committed; "+
			"drop the sink and create it again, or set that offset to %d to go on without them", offset, kept, own))
	case announced != 0:
		return own, w.sink.Announce(ctx, 0)
	}
	return own, nil
}
