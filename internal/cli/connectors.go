package cli

import (
	"freshet/internal/connect"
	"freshet/internal/connect/files"
	"freshet/internal/connect/webhook"
)

// connectors are what CREATE SOURCE and CREATE SINK can name.
var connectors = []connect.Connector{
	files.Source,
	webhook.Sink,
}
