// Package files is the source that loads each new file of a folder or a bucket, once and as one commit.
//
// Its position has a part for each file that it has dealt with, which names the version that it saw.
package files

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"freshet/internal/connect"
	"freshet/internal/datafile"
	"freshet/internal/wait"
	"freshet/lakehouse/filestore"
)

// Source is the connector.
var Source = connect.Connector{
	Name: "files",
	Options: slices.Concat([]connect.Option{
		{Name: "path", Required: true},
		{Name: "format", Choices: append([]string{"tsv", "jsonl"}, datafile.Formats...)},
		{Name: "poll", Default: "1 second"},
		{Name: "settle", Default: "1 second"},
		{Name: "encoding"}, {Name: "header_line"}, {Name: "null"},
		{Name: "decimal", Choices: []string{"point", "comma"}},
		{Name: "date_order", Choices: []string{"dmy", "mdy"}},
		{Name: "endpoint", Secrecy: connect.Address}, {Name: "region"},
		{Name: "access_key_id", Secrecy: connect.Secret}, {Name: "secret_access_key", Secrecy: connect.Secret},
	}, connect.DecoderOptions),
	Check: func(_ context.Context, link connect.Link) error {
		_, err := settingsOf(link)
		return err
	},
	Read: read,
}

// folder is where the files are.
type folder interface {
	// list returns the files that match, whether or not they are complete.
	list(ctx context.Context) ([]file, error)
	// open fails with errUnfinished unless the file is complete and is still that version.
	open(ctx context.Context, f file) (*os.File, error)
	// verify fails likewise if the file has changed since it was opened.
	verify(f file) error
}

type file struct {
	name, version string
	size          int64
	// refusal, unless nil, is why it may not be read.
	refusal error
}

var errUnfinished = errors.New("the file is still being written")

// part is the file's name in the position, which must be text.
func (f file) part() string {
	if utf8.ValidString(f.name) {
		return f.name
	}
	return strconv.Quote(f.name)
}

// refusedMark starts the position of a file of which nothing was stored.
const refusedMark = "refused "

// refusalOf goes on with a digest of all else that decides whether a file can be read. So a refused
// file is tried again once it, the options or the table have changed.
func refusalOf(link connect.Link, options datafile.Options) string {
	return fmt.Sprintf("%s(%08x) ", refusedMark, crc32.ChecksumIEEE(fmt.Append(nil, options, link.Table.Fields)))
}

type settings struct {
	folder  folder
	poll    time.Duration
	options datafile.Options
}

const shortestPoll = 10 * time.Millisecond

func settingsOf(link connect.Link) (s settings, err error) {
	if s.poll, err = link.Duration("poll"); err != nil {
		return s, err
	}
	if s.options, err = readingOf(link); err != nil {
		return s, err
	}
	if s.poll = max(s.poll, shortestPoll); filestore.IsS3(link.Options["path"]) {
		s.folder, err = newBucket(link)
	} else {
		s.folder, err = newLocal(link)
	}
	return s, err
}

func readingOf(link connect.Link) (datafile.Options, error) {
	given := link.Options
	options := datafile.Options{
		Format: given["format"], Separator: given["separator"], Encoding: given["encoding"], Columns: link.List("columns"), Nulls: link.List("null"),
		Decimal: given["decimal"], DateOrder: given["date_order"], Epoch: given["epoch"],
	}
	switch options.Format {
	case "tsv":
		options.Format, options.Separator = "csv", "tab"
	case "jsonl":
		options.Format = "json"
	}
	if text, ok := given["header_line"]; ok {
		if options.HeaderLine, _ = strconv.Atoi(text); options.HeaderLine < 1 {
			return options, connect.Invalid("the option header_line must be a number from 1")
		}
	}
	if err := options.Check(); err != nil {
		return options, connect.Invalid("%s", asOptions(err))
	}
	return options, nil
}

func read(ctx context.Context, source *connect.Source) error {
	s, err := settingsOf(source.Link)
	if err != nil {
		return connect.Fatal(err)
	}
	l := &loader{settings: s, source: source, seen: source.Position(), refusal: refusalOf(source.Link, s.options)}
	if l.json, err = source.NewDecoder("json"); err != nil {
		return err
	}
	for {
		if err := l.loadNew(ctx); err != nil {
			return err
		}
		if err := wait.Sleep(ctx, s.poll); err != nil {
			return err
		}
	}
}

// loadNew goes through the files in the order of their names. One that cannot be opened holds up no other.
func (l *loader) loadNew(ctx context.Context) error {
	listed, err := l.folder.list(ctx)
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(f file) bool { return strings.TrimPrefix(l.seen[f.part()], l.refusal) == f.version })
	slices.SortFunc(listed, func(a, b file) int { return strings.Compare(a.name, b.name) })
	var unreadable error
	waiting := int64(len(listed))
	for _, f := range listed {
		l.source.SetLag(waiting, "files")
		err := l.take(ctx, f)
		if failure, ok := errors.AsType[openError](err); ok && ctx.Err() == nil {
			unreadable = failure
		} else if err == nil {
			l.source.Report(unreadable)
			waiting--
		} else if !errors.Is(err, errUnfinished) {
			return err
		}
	}
	l.source.SetLag(waiting, "files")
	l.source.Report(unreadable)
	return nil
}
