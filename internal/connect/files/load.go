package files

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"freshet/internal/connect"
	"freshet/internal/datafile"
	"freshet/internal/message"
	"freshet/internal/sqlerr"
)

// loader is one run of the source.
type loader struct {
	settings
	source *connect.Source
	json   *message.Decoder
	// seen is the position, with this run's commits.
	seen map[string]string
	// refusal comes before the version of a file that this run refuses.
	refusal string
}

// openError is a failure to get at a file's bytes, and contentError a fault of those bytes as a whole.
type (
	openError    struct{ error }
	contentError struct{ error }
)

var errChanged = errors.New("the file has changed since it was loaded, and is not loaded again; give new rows a new name")

// take deals with one version of a file that the position does not have.
func (l *loader) take(ctx context.Context, f file) error {
	if before, known := l.seen[f.part()]; known && !strings.HasPrefix(before, refusedMark) {
		return l.setAside(ctx, f, f.version, errChanged)
	}
	if f.refusal != nil {
		return l.setAside(ctx, f, l.refusal+f.version, f.refusal)
	}
	err := l.load(ctx, f, false)
	if sqlerr.CodeOf(err) == sqlerr.UniqueViolation {
		err = l.load(ctx, f, true)
	}
	if fault, ok := errors.AsType[contentError](err); ok {
		return l.setAside(ctx, f, l.refusal+f.version, errors.New("no row of the file was stored: "+asOptions(fault)))
	}
	return err
}

func (l *loader) setAside(ctx context.Context, f file, mark string, reason error) error {
	commit := l.source.Begin()
	commit.Reject(f.name, nil, reason)
	return l.finish(ctx, commit, f, mark)
}

func (l *loader) finish(ctx context.Context, commit *connect.Commit, f file, mark string) error {
	commit.Advance(f.part(), mark)
	_, err := commit.Finish(ctx)
	if err == nil {
		l.seen[f.part()] = mark
	}
	return err
}

// load commits a file. To find the rows that repeat a key, it must hold them all in memory, so
// that is done byKey only for a file that has such a row.
func (l *loader) load(ctx context.Context, f file, byKey bool) error {
	opened, err := l.folder.open(ctx, f)
	if errors.Is(err, errUnfinished) {
		return err
	} else if err != nil {
		return openError{err}
	}
	begin := l.source.BeginLoad
	if byKey {
		begin = l.source.Begin
	}
	commit := begin()
	defer commit.Abort()
	var writeErr error
	readErr := datafile.Lenient{
		Table: l.source.Table.Fields, Options: l.options, JSON: l.json,
		Reject: func(at datafile.Place, reason error) { commit.Reject(f.name+", "+at.Name, at.Bytes, reason) },
		Emit: func(rows *message.Rows, where func(int) datafile.Place) error {
			if byKey {
				where = remembered(where, rows.Len)
			}
			for i, fault := range rows.Faults {
				rows.Faults[i].Err = errors.New(asOptions(fault.Err))
			}
			writeErr = commit.Write(ctx, rows, func(row int) (string, []byte) { return f.name + ", " + where(row).Name, where(row).Bytes })
			return writeErr
		},
	}.Read(ctx, f.name, opened, f.size)
	_, isDisk := errors.AsType[*fs.PathError](readErr)
	switch err := l.folder.verify(f); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return err
	case writeErr != nil:
		return writeErr
	case isDisk:
		return openError{readErr}
	case readErr != nil:
		return contentError{readErr}
	}
	return l.finish(ctx, commit, f, f.version)
}

// remembered outlives the batch, since a repeated key is found only at the commit.
func remembered(where func(int) datafile.Place, rows int) func(int) datafile.Place {
	places := make([]datafile.Place, rows)
	for row := range places {
		places[row] = where(row)
		places[row].Bytes = bytes.Clone(places[row].Bytes)
	}
	return func(row int) datafile.Place { return places[row] }
}

var importFlag = regexp.MustCompile(`(pass )?--(separator|encoding|header-line|columns|null|decimal|date-order|epoch)\b`)

// asOptions words an error, which names the flags of freshet import, for the options that stand for them here.
func asOptions(err error) string {
	return importFlag.ReplaceAllStringFunc(err.Error(), func(flag string) string {
		return strings.NewReplacer("pass ", "set ", "--", "the option ", "-", "_").Replace(flag)
	})
}
