package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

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
	"freshet/planner/lookup"
	"freshet/warehouse"
)

// importJob is one run of freshet import.
type importJob struct {
	client
	schema, table string
	series        []string
	options       datafile.Options
}

func importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import TABLE FILE...",
		Short: "Load CSV, TSV, JSON Lines, Parquet or Arrow files into a table, creating it if need be",
		Long: "Load CSV, TSV, JSON Lines, Parquet or Arrow files into a table, creating it if need be.\n" +
			"A file may be gzipped, and - is standard input. All the files are one commit: if any row fails, nothing is stored.",
		Example: `  freshet import readings --time ts --series sensor january.csv february.csv.gz
  freshet import readings - < march.jsonl`,
		Args: cobra.MinimumNArgs(2),
	}
	var job importJob
	options, flags := &job.options, command.Flags()
	server := connectFlags(flags)
	flags.StringVar(&options.Time, "time", "", "the `column` of event times; with it or --series, a new table is a stream")
	flags.StringSliceVar(&job.series, "series", nil, "the `columns` that identify a series of a new stream")
	flags.StringVar(&options.FileColumn, "file-column", "", "add a `column` that holds the name of each row's file")
	choiceFlag(command, &options.Epoch, "epoch", "", "the unit of epoch times, where their size leaves doubt", "s", "ms", "us", "ns")
	flags.StringVar(&options.Separator, "separator", "", "the `character` between fields, or tab (default: found from the file)")
	flags.StringVar(&options.Encoding, "encoding", "utf-8", "the `name` of the encoding of files with no byte-order mark")
	flags.IntVar(&options.HeaderLine, "header-line", 0, "the `line` that names the columns (default: the first below any title)")
	flags.StringSliceVar(&options.Columns, "columns", nil, "the column `names` of files that have no header")
	flags.StringSliceVar(&options.Text, "text", nil, "`columns` to keep as text, whatever they look like")
	flags.StringSliceVar(&options.Nulls, "null", nil, "more `words` that mean NULL")
	choiceFlag(command, &options.Decimal, "decimal", "", "the decimal mark, where 1,234 is ambiguous", "point", "comma")
	choiceFlag(command, &options.DateOrder, "date-order", "", "the order of dates, where 01/02/2024 is ambiguous", "dmy", "mdy")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx, stop := untilInterrupted(command.Context())
		defer stop()
		if job.client, err = server.connect(ctx); err != nil {
			return err
		}
		defer job.Close()
		if job.schema, job.table = warehouse.DefaultSchema, args[0]; strings.Contains(args[0], ".") {
			job.schema, job.table, _ = strings.Cut(args[0], ".")
		}
		options.Stdin = command.InOrStdin()
		return unlessInterrupted(ctx, job.report(ctx, args[1:], command.OutOrStdout(), command.ErrOrStderr()))
	}
	return command
}

// report runs the job, and keeps what there is to say until the progress bar is gone.
func (j importJob) report(ctx context.Context, paths []string, out, stderr io.Writer) error {
	var notes []string
	advance, finish := showProgress(stderr)
	j.options.Note, j.options.Progress = func(note string) { notes = append(notes, note) }, advance
	created, stored, err := j.run(ctx, paths)
	finish(err)
	for _, note := range notes {
		fmt.Fprintln(stderr, printable(note))
	}
	if err != nil {
		return err
	}
	if created != nil {
		fmt.Fprintln(out, printable("Created "+j.table+" ("+describe(created, func(name string) string { return name })+")"))
	}
	_, err = fmt.Fprintf(out, "Imported %s into %s\n", countOf(stored, "row"), printable(j.table))
	return err
}

// run returns the fields of the table if it is new.
func (j importJob) run(ctx context.Context, paths []string) (created []types.Field, stored int64, err error) {
	existing, err := j.tableFields(ctx)
	if err != nil {
		return nil, 0, err
	}
	files, err := datafile.Survey(ctx, paths, existing, j.options)
	if err != nil {
		return nil, 0, err
	}
	defer files.Close()
	isStream := j.options.Time != "" || j.series != nil
	if existing != nil {
		if isStream {
			j.options.Note(j.table + " exists, and keeps its own time and series")
		}
		stored, err = j.load(ctx, files)
		return nil, stored, err
	}
	if isStream {
		if err := j.createStream(ctx, files.Fields); err != nil {
			return nil, 0, err
		}
	}
	if stored, err = j.load(ctx, files); err != nil && isStream && j.dropIfEmpty(ctx) != nil {
		j.options.Note("the new stream " + j.table + " could not be removed")
	}
	return files.Fields, stored, err
}

func (j importJob) qualified() string { return lookup.Quote(j.schema) + "." + lookup.Quote(j.table) }

func (j importJob) createStream(ctx context.Context, fields []types.Field) error {
	var settings []string
	for option, names := range map[string][]string{"time": {j.options.Time}, "series": j.series} {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
		for i, name := range names {
			at := datafile.FindField(fields, strings.TrimSpace(name))
			if at < 0 {
				return fmt.Errorf("--%s: the files have no column %q", option, name)
			}
			names[i] = fields[at].Name
		}
		if len(names) > 0 {
			settings = append(settings, option+" = '"+strings.ReplaceAll(strings.Join(names, ","), "'", "''")+"'")
		}
	}
	_, err := j.cells(ctx, fmt.Sprintf("CREATE STREAM %s (%s) WITH (%s)", j.qualified(), describe(fields, lookup.Quote), strings.Join(settings, ", ")))
	return err
}

// dropIfEmpty undoes createStream, even after Ctrl-C, unless another client has written to the stream.
func (j importJob) dropIfEmpty(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	rows, err := j.cells(ctx, "SELECT 1 FROM "+j.qualified()+" LIMIT 1")
	if err == nil && len(rows) > 0 {
		return errors.New("it has rows")
	} else if err == nil {
		_, err = j.cells(ctx, "DROP STREAM "+j.qualified())
	}
	return err
}

func (j importJob) load(ctx context.Context, files *datafile.Files) (int64, error) {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	descriptor, err := ingestDescriptor(j.schema, j.table)
	if err != nil {
		return 0, err
	}
	load, err := j.startPut(ctx, descriptor, files.Fields)
	if err != nil {
		return 0, err
	}
	if err := files.Read(ctx, load.Add); err != nil {
		return 0, err
	}
	reply, err := load.finish()
	if err != nil {
		return 0, err
	}
	var stored pb.DoPutUpdateResult
	err = proto.Unmarshal(reply, &stored)
	return stored.RecordCount, err
}

// tableFields returns nil if there is no such table. Like a load, it takes the exact name, or else
// one that differs only in case.
func (j importJob) tableFields(ctx context.Context) (fields []types.Field, err error) {
	info, err := j.GetTables(ctx, &flightsqlspec.GetTablesOpts{DbSchemaFilterPattern: &j.schema, IncludeSchema: true})
	if err != nil {
		return nil, err
	}
	listing, err := j.DoGet(ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return nil, err
	}
	var serialized []byte
	for listing.Next() {
		tables := listing.RecordBatch()
		homes, names, schemas := tables.Column(1).(*array.String), tables.Column(2).(*array.String), tables.Column(4).(*array.Binary)
		for row := range names.Len() {
			if name := names.Value(row); homes.Value(row) == j.schema && (name == j.table || serialized == nil && strings.EqualFold(name, j.table)) {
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

func ingestDescriptor(schema, table string) (*flight.FlightDescriptor, error) {
	command, err := anypb.New(&pb.CommandStatementIngest{
		Schema: &schema, Table: table,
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

func describe(fields []types.Field, spell func(name string) string) string {
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = spell(field.Name) + " " + field.Type.String()
	}
	return strings.Join(columns, ", ")
}
