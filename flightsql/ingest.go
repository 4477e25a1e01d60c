package flightsql

import (
	"context"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/warehouse"
)

var ifMissing = map[pb.CommandStatementIngest_TableDefinitionOptions_TableNotExistOption]warehouse.IfMissing{
	pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_CREATE: warehouse.CreateIfMissing,
	pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_FAIL:   warehouse.FailIfMissing,
}

var ifPresent = map[pb.CommandStatementIngest_TableDefinitionOptions_TableExistsOption]warehouse.IfPresent{
	pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_FAIL:    warehouse.FailIfPresent,
	pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND:  warehouse.AppendIfPresent,
	pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_REPLACE: warehouse.ReplaceIfPresent,
}

// ingest stores a whole upload as one commit, or none of it.
func ingest(ctx context.Context, session *warehouse.Session, command *pb.CommandStatementIngest, u *upload) (int64, error) {
	options, err := loadOptions(command)
	if err != nil {
		return 0, err
	}
	fields, err := u.readFields()
	if err != nil {
		return 0, err
	}
	load, err := session.BeginLoad(ctx, options, fields)
	if err != nil {
		return 0, err
	}
	defer load.Abort()
	if err := u.readRows(func(rows *vector.Batch, _ []byte) error { return load.Append(ctx, rows) }); err != nil {
		return 0, err
	}
	return load.Commit(ctx)
}

func loadOptions(command *pb.CommandStatementIngest) (options warehouse.LoadOptions, err error) {
	if command.Temporary {
		return options, sqlerr.Unsupported("ingest into a temporary table")
	}
	for name := range command.Options {
		if name != "time" && name != "series" {
			return options, sqlerr.Unsupported("the ingest option %q", name).WithHint("the options are time and series")
		}
	}
	options = warehouse.LoadOptions{Schema: command.GetSchema(), Table: command.Table, StreamOptions: command.Options}
	var knownIfMissing, knownIfPresent bool
	options.IfMissing, knownIfMissing = ifMissing[command.TableDefinitionOptions.GetIfNotExist()]
	options.IfPresent, knownIfPresent = ifPresent[command.TableDefinitionOptions.GetIfExists()]
	if !knownIfMissing || !knownIfPresent {
		return options, badRequest("an ingest must say what to do both if its table exists and if it does not")
	}
	return options, checkCatalog(command.GetCatalog())
}
