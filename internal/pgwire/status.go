package pgwire

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

// told is what the client has been told of its session.
type told struct {
	// Status is as of the last ReadyForQuery.
	warehouse.Status
	settings map[string]string
	// ofBlocks says that it knows what BEGIN does here.
	ofBlocks bool
}

// reportedSettings are those that drivers follow, as they spell them.
var reportedSettings = []string{
	"server_version", "server_encoding", "client_encoding", "application_name", "DateStyle", "IntervalStyle", "TimeZone",
	"integer_datetimes", "standard_conforming_strings", "default_transaction_read_only", "in_hot_standby", "session_authorization",
	"search_path",
}

// ready ends a round of messages. A block never has the status "failed": an error undoes nothing
// but its own statement, and those after it go on.
func (c *conn) ready() {
	if c.life.Err() != nil {
		return
	}
	status, sign := c.session.Status(), byte('T')
	if !status.InBlock {
		sign = 'I'
		c.endTransaction()
	}
	if c.told.settings == nil || status.SettingsVersion != c.told.SettingsVersion {
		c.reportSettings()
	}
	c.told.Status, c.isAwaited = status, true
	c.send(&pgproto3.ReadyForQuery{TxStatus: sign})
}

func (c *conn) reportSettings() {
	now := c.session.Settings()
	for _, name := range reportedSettings {
		key := strings.ToLower(name)
		if before, known := c.told.settings[key]; !known || before != now[key] {
			c.send(&pgproto3.ParameterStatus{Name: name, Value: cString(now[key])})
		}
	}
	c.told.settings = now
}

// report sends an error, if there is one, or ends the connection with it if nothing more can succeed.
func (c *conn) report(err error) {
	if err == nil || c.life.Err() != nil {
		return
	}
	if sqlerr.CodeOf(err) == sqlerr.Shutdown || c.session.Verify() != nil {
		c.end(err)
		return
	}
	message := response("ERROR", err)
	// PostgreSQL would undo these, and its clients take that for granted.
	if writes := c.session.Status().Writes - c.told.Writes; writes > 0 {
		message.Detail = fmt.Sprintf("Each statement commits on its own. Of those sent together with this one, %d wrote before it and stay committed.", writes)
	}
	c.send(message)
}

func (c *conn) notify(text, hint string) {
	if level := c.told.settings["client_min_messages"]; level != "warning" && level != "error" {
		c.send(&pgproto3.NoticeResponse{Severity: "NOTICE", SeverityUnlocalized: "NOTICE", Code: "00000", Message: text, Hint: hint})
	}
}

func response(severity string, err error) *pgproto3.ErrorResponse {
	message := &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: string(sqlerr.CodeOf(err)), Message: err.Error()}
	// An error that is wrapped in more words is sent with them all.
	if known, ok := errors.AsType[*sqlerr.Error](err); ok && known.Error() == message.Message {
		message.Message, message.Hint, message.Position = known.Message, cString(known.Hint), int32(known.Position)
	}
	if errors.Is(err, warehouse.ErrResultChanged) {
		// This is how the JDBC driver knows to prepare the statement again.
		message.Routine = "RevalidateCachedQuery"
	}
	message.Message = cString(message.Message)
	return message
}

// cString keeps text within its field of a message, which a zero byte would end.
func cString(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
