package cli

import (
	"freshet/internal/connect"
	"freshet/internal/connect/files"
	"freshet/internal/connect/kafka"
	"freshet/internal/connect/mysql"
	"freshet/internal/connect/postgres"
	"freshet/internal/connect/webhook"
)

// connectors are what CREATE SOURCE and CREATE SINK can name.
var connectors = []connect.Connector{
	files.Source,
	kafka.Source, kafka.Sink,
	mysql.Source, mysql.Sink,
	postgres.Source, postgres.Sink,
	webhook.Sink,
}
