package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	flightsqlspec "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"freshet/internal/arrowconv"
	"freshet/internal/datafile"
	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/planner/lookup"
)

// importJob is one run of freshet import.
type importJob struct {
	client
	// schema is empty to follow search_path.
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
		if job.schema, job.table = "", args[0]; strings.Contains(args[0], ".") {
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
		fmt.Fprintln(out, printable("Created "+j.table+" ("+describe(created)+")"))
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
	var streamOptions map[string]string
	if existing == nil {
		created = files.Fields
		if streamOptions, err = j.streamOptions(files.Fields); err != nil {
			return nil, 0, err
		}
	} else if j.options.Time != "" || j.series != nil {
		j.options.Note(j.table + " exists, and keeps its own time and series")
	}
	stored, err = j.load(ctx, files, streamOptions)
	return created, stored, placedInFiles(ctx, err, files)
}

// streamOptions spells --time and --series as the files spell those columns.
func (j importJob) streamOptions(fields []types.Field) (map[string]string, error) {
	options := map[string]string{}
	for option, names := range map[string][]string{"time": {j.options.Time}, "series": j.series} {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
		for i, name := range names {
			at := message.FindField(fields, strings.TrimSpace(name))
			if at < 0 {
				return nil, fmt.Errorf("--%s: the files have no column %q", option, name)
			}
			names[i] = fields[at].Name
		}
		if len(names) > 0 {
			options[option] = strings.Join(names, ",")
		}
	}
	return options, nil
}

var refusedRow = regexp.MustCompile(`^row (\d+)[,:]`)

// placedInFiles puts a file and a line in place of the row that the server names, which counts through all the files.
func placedInFiles(ctx context.Context, err error, files *datafile.Files) error {
	refusal, fromServer := status.FromError(err)
	found := refusedRow.FindStringSubmatch(refusal.Message())
	if !fromServer || found == nil {
		return err
	}
	row, _ := strconv.Atoi(found[1])
	place, ok := files.Place(ctx, row-1)
	if !ok {
		return err
	}
	return errors.New(place + strings.TrimPrefix(refusal.Message(), "row "+found[1]))
}

func (j importJob) load(ctx context.Context, files *datafile.Files, streamOptions map[string]string) (int64, error) {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	descriptor, err := ingestDescriptor(j.schema, j.table, streamOptions)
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

// tableFields returns nil if there is no such table.
func (j importJob) tableFields(ctx context.Context) ([]types.Field, error) {
	schemas := []string{j.schema}
	if j.schema == "" {
		path, err := j.cells(ctx, "SHOW search_path")
		if err != nil {
			return nil, err
		}
		schemas = lookup.SplitNames(path[0][0].text)
	}
	info, err := j.GetTables(ctx, &flightsqlspec.GetTablesOpts{IncludeSchema: true})
	if err != nil {
		return nil, err
	}
	listing, err := j.DoGet(ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return nil, err
	}
	// Like a load, this takes the first with the exact name, or else one that differs only in case.
	var serialized []byte
	best := 2 * len(schemas)
	for listing.Next() {
		tables := listing.RecordBatch()
		homes, names, layouts := tables.Column(1).(*array.String), tables.Column(2).(*array.String), tables.Column(4).(*array.Binary)
		for row := range names.Len() {
			rank := slices.Index(schemas, homes.Value(row))
			if rank < 0 || !strings.EqualFold(names.Value(row), j.table) {
				continue
			}
			if names.Value(row) != j.table {
				rank += len(schemas)
			}
			if rank < best {
				best, serialized = rank, layouts.Value(row)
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

func ingestDescriptor(schema, table string, options map[string]string) (*flight.FlightDescriptor, error) {
	command, err := anypb.New(&pb.CommandStatementIngest{
		Schema: &schema, Table: table, Options: options,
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
