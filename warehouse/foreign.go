package warehouse

import (
	"context"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"freshet/internal/sqlerr"
	"freshet/lakehouse"
	"freshet/lakehouse/filestore"
	"freshet/lakehouse/outside"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// reachOf says where attached tables may lie.
func reachOf(config Config, lake lakehouse.Options) (*outside.Reach, error) {
	reach := &outside.Reach{
		S3: filestore.S3(config.Lake.S3), Catalog: lake.Catalog, Tokens: config.Lake.CatalogTokens, Cache: lake.Cache, Budget: lake.Budget,
	}
	if config.FilesDir == "" {
		return reach, nil
	}
	dir, err := filepath.Abs(config.FilesDir)
	if err == nil {
		_, err = os.ReadDir(dir)
	}
	if err != nil {
		return nil, sqlerr.New(sqlerr.IO, "the folder given to --files cannot be read: %w", err)
	}
	reach.Folders = []filestore.Confined{filestore.Confined(dir)}
	return reach, nil
}

// attach stages a foreign table, once Iceberg has told its columns.
func (x *execution) attach(ctx context.Context, tx *tslsm.Tx, planned *tslsm.Catalog, s *statement.Attach) error {
	table, err := x.w.reach.Open(ctx, s.At)
	if err != nil {
		return err
	}
	foreign := &catalogpb.ForeignTable{Attachment: proto.CloneOf(s.At)}
	fields, err := table.Attach(foreign.Attachment, s.Columns)
	if err != nil {
		return err
	}
	foreign.Columns = catalogpb.ColumnsOf(fields)
	object := &catalogpb.Object{Schema: s.Schema, Name: s.Name, Definition: &catalogpb.Object_ForeignTable{ForeignTable: foreign}}
	return x.define(ctx, tx, planned, &statement.Define{PutObjects: []*catalogpb.Object{object}}, new(outcome))
}
