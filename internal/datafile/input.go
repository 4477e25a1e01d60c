package datafile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
)

// StandardInput is the path that stands for Options.Stdin.
const StandardInput = "-"

// input is the bytes of one file, which can be read any number of times. What is compressed, or
// comes through a pipe, is first copied to a temporary file that has no name.
type input struct {
	name string
	file *os.File
	// size is fixed at the start, so that every pass sees the same rows of a file that grows.
	size int64
	// step names the present pass to progress.
	step     string
	progress func(step string, fraction float64)
}

func openInput(ctx context.Context, path string, options Options) (*input, error) {
	in := &input{name: path, progress: options.Progress}
	var err error
	if path == StandardInput {
		in.name, err = "standard input", in.spool(ctx, options.Stdin)
	} else {
		err = in.open(ctx)
	}
	if err == nil {
		err = in.unzip(ctx)
	}
	return in, err
}

func (in *input) open(ctx context.Context) (err error) {
	if in.file, err = os.Open(in.name); err != nil {
		return errors.Unwrap(err)
	}
	info, err := in.file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a folder; name the files in it")
	case !info.Mode().IsRegular():
		return in.spool(ctx, in.file)
	}
	in.size = info.Size()
	return nil
}

// unzip leaves a file alone that is not gzipped.
func (in *input) unzip(ctx context.Context) error {
	if !in.startsWith("\x1f\x8b") {
		return nil
	}
	in.step = "Unpacking " + in.name
	unzipped, err := gzip.NewReader(in.reader())
	if err == nil {
		err = in.spool(ctx, unzipped)
	}
	if err != nil {
		return fmt.Errorf("unpacking gzip: %w", err)
	}
	return nil
}

// spool replaces the file by a copy of what from gives.
func (in *input) spool(ctx context.Context, from io.Reader) error {
	copied, err := os.CreateTemp("", "freshet-import")
	if err != nil {
		return err
	}
	var size int64
	done := make(chan error, 1)
	// A read of a pipe cannot be interrupted, so it is left behind.
	go func() {
		err := os.Remove(copied.Name())
		if err == nil {
			size, err = io.Copy(copied, from)
		}
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		copied.Close()
		return err
	}
	in.file.Close()
	in.file, in.size = copied, size
	return nil
}

// head is the first bytes, which tell the format.
func (in *input) head() []byte {
	head := make([]byte, 512)
	n, _ := in.file.ReadAt(head, 0) // A fault shows again when the file is read.
	return head[:n]
}

func (in *input) reader() *io.SectionReader { return io.NewSectionReader(in, 0, in.size) }

func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	in.progress(in.step, float64(offset)/float64(in.size))
	return in.file.ReadAt(p, offset)
}
