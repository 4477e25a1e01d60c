package flightsql

import (
	"bufio"
	"context"
	"slices"
	"strings"
)

// BackupAction streams a backup as the bodies of its results, which joined are a tar archive. Its
// own body has the names of the files that the client has, one to a line.
const BackupAction = "freshet.backup"

const backupMessageBytes = 1 << 20

func sendBackup(ctx context.Context, body []byte, send sender) error {
	out := bufio.NewWriterSize(send, backupMessageBytes)
	interrupt := func(cause error) { endCall(ctx, cause) }
	if err := clientOf(ctx).session.Backup(ctx, strings.Fields(string(body)), out, interrupt); err != nil {
		return err
	}
	return out.Flush()
}

// Write sends bytes as results of a bounded size.
func (send sender) Write(p []byte) (int, error) {
	for body := range slices.Chunk(p, backupMessageBytes) {
		if err := send(body); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
