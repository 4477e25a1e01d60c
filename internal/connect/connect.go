// Package connect is the door of sources and sinks, which are together called links. Each
// connector is a package below this one, and fills in a Connector.
//
// A Runner gives every link in the catalog a goroutine, which calls its connector's Read or Write,
// and calls it again after a failure. So a connector keeps nothing between calls: it starts from the
// position that was committed with the last rows, and returns at the first error.
package connect

import (
	"context"
	"errors"
	"path/filepath"

	"freshet/internal/sqlerr"
	"freshet/lakehouse/filestore"
	"freshet/warehouse"
)

// Connector is one direction of one protocol. Exactly one of Read and Write is set.
type Connector struct {
	// Name is the value of the option connector.
	Name    string
	Options []Option
	// Check, unless nil, judges a link at CREATE and at ALTER ... SET. That a service is down is no reason to refuse.
	Check func(context.Context, Link) error
	// Describe, unless nil, gives the table that CREATE SOURCE makes if it is missing.
	Describe func(context.Context, Link) (Table, error)
	// Read and Write run until their context ends or they fail.
	Read  func(context.Context, *Source) error
	Write func(context.Context, *Sink) error
	// Replaces says that a source removes every row that it did not bring.
	Replaces bool
	// AtLeastOnce says that a sink's other side keeps what it was sent of an unfinished step.
	AtLeastOnce bool
	// Drop, unless nil, removes what a dropped link has left at the other side. It is called, across
	// restarts too, until it succeeds, and so must be idempotent.
	Drop func(context.Context, Link) error
}

// Table describes the table at our end of a link.
type Table = warehouse.LinkTable

// Link is one source or sink.
type Link struct {
	Name string
	// ID is 16 hexadecimal digits that no other link has had, on any server.
	ID string
	// Options has the defaults too.
	Options map[string]string
	// Table is empty in Describe and in Drop.
	Table Table
	// Files is the absolute path of --files, or empty.
	Files string
}

// Locate returns the path within Files that one in an option stands for.
func (l Link) Locate(path string) (string, error) {
	if l.Files == "" {
		return "", sqlerr.New(sqlerr.PermissionDenied, "the server reads no local file").WithHint("start it with --files, and put the file in that folder")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.Files, path)
	}
	if !filestore.Confined(l.Files).Holds(path) {
		return "", sqlerr.New(sqlerr.PermissionDenied, "the path is not under the folder given to --files")
	}
	return filepath.Rel(l.Files, path)
}

// ReadFile reads a file that an option names, and follows no link that leads out of Files.
func (l Link) ReadFile(path string) ([]byte, error) {
	path, err := l.Locate(path)
	if err != nil {
		return nil, err
	}
	return filestore.Confined(l.Files).ReadAll(context.Background(), filepath.Join(l.Files, path))
}

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Fatal marks an error that trying again cannot mend. It pauses the link until it is resumed.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// IsFatal reports whether an error pauses its link.
func IsFatal(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal
}

// classed marks the errors of the warehouse that only a person can mend: those of the data, of a
// definition, or of a limit.
func classed(err error) error {
	if err == nil {
		return nil
	}
	switch sqlerr.CodeOf(err).Class() {
	case "0A", "22", "23", "42", "54":
		return Fatal(err)
	}
	return err
}
