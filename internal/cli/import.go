package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	flightsqlspec "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"freshet/internal/arrowconv"
	"freshet/internal/cli/datafile"
	"freshet/internal/types"
	"freshet/warehouse"
)

func importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import TABLE FILE...",
		Short: "Load CSV, TSV or Parquet files into a table, creating it if need be",
		Long:  "Load CSV, TSV or Parquet files into a table, creating it if need be.\nAll the files are one commit: if any row fails, nothing is stored.",
		Args:  cobra.MinimumNArgs(2),
	}
	var options datafile.Options
	flags := command.Flags()
	server := serverFlag(flags)
	flags.StringVar(&options.Separator, "separator", "", "the `character` between fields, or tab (default: found from the file)")
	flags.StringVar(&options.Encoding, "encoding", "utf-8", "the `name` of the encoding of files with no byte-order mark")
	flags.IntVar(&options.HeaderLine, "header-line", 0, "the `line` that names the columns (default: the first below any title)")
	flags.StringSliceVar(&options.Columns, "columns", nil, "the column `names` of files that have no header")
	flags.StringSliceVar(&options.Text, "text", nil, "`columns` to keep as text, whatever they look like")
	flags.StringSliceVar(&options.Nulls, "null", nil, "more `words` that mean NULL")
	flags.StringVar(&options.Decimal, "decimal", "", "the decimal `mark`, where 1,234 is ambiguous: point or comma")
	flags.StringVar(&options.DateOrder, "date-order", "", "the `order` of dates, where 01/02/2024 is ambiguous: dmy or mdy")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := untilInterrupted(command.Context())
		defer stop()
		c, err := connect(ctx, *server)
		if err != nil {
			return err
		}
		defer c.Close()
		options.Note = func(note string) { fmt.Fprintln(command.ErrOrStderr(), printable(note)) }
		return c.importFiles(ctx, command.OutOrStdout(), strings.TrimPrefix(args[0], warehouse.DefaultSchema+"."), args[1:], options)
	}
	return command
}

func (c client) importFiles(ctx context.Context, out io.Writer, table string, paths []string, options datafile.Options) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	existing, err := c.tableFields(ctx, table)
	if err != nil {
		return err
	}
	files, err := datafile.Survey(ctx, paths, existing, options)
	if err != nil {
		return err
	}
	descriptor, err := ingestDescriptor(table)
	if err != nil {
		return err
	}
	load, err := c.startPut(ctx, descriptor, files.Fields)
	if err != nil {
		return err
	}
	if err := files.Read(ctx, load.Add); err != nil {
		return err
	}
	reply, err := load.finish()
	if err != nil {
		return err
	}
	var stored pb.DoPutUpdateResult
	if err := proto.Unmarshal(reply, &stored); err != nil {
		return err
	}
	if existing == nil {
		fmt.Fprintln(out, printable("Created "+table+" ("+describe(files.Fields)+")"))
	}
	_, err = fmt.Fprintf(out, "Imported %s into %s\n", countOf(stored.RecordCount, "row"), printable(table))
	return err
}

// tableFields returns nil if there is no such table. Like a load, it takes the exact name, or else
// one that differs only in case.
func (c client) tableFields(ctx context.Context, table string) (fields []types.Field, err error) {
	info, err := c.GetTables(ctx, &flightsqlspec.GetTablesOpts{DbSchemaFilterPattern: new(warehouse.DefaultSchema), IncludeSchema: true})
	if err != nil {
		return nil, err
	}
	listing, err := c.DoGet(ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return nil, err
	}
	var serialized []byte
	for listing.Next() {
		tables := listing.RecordBatch()
		names, schemas := tables.Column(2).(*array.String), tables.Column(4).(*array.Binary)
		for row := range names.Len() {
			if name := names.Value(row); name == table || serialized == nil && strings.EqualFold(name, table) {
				serialized = schemas.Value(row)
			}
		}
	}
	if listing.Err() != nil || serialized == nil {
		return nil, listing.Err()
	}
	schema, err := flight.DeserializeSchema(serialized, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	return arrowconv.Fields(schema)
}

func ingestDescriptor(table string) (*flight.FlightDescriptor, error) {
	command, err := anypb.New(&pb.CommandStatementIngest{
		Table: table,
		TableDefinitionOptions: &pb.CommandStatementIngest_TableDefinitionOptions{
			IfNotExist: pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_CREATE,
			IfExists:   pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND,
		},
	})
	if err != nil {
		return nil, err
	}
	packed, err := proto.Marshal(command)
	return &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: packed}, err
}

func describe(fields []types.Field) string {
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = field.Name + " " + field.Type.String()
	}
	return strings.Join(columns, ", ")
}
