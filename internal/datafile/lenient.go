package datafile

import (
	"context"
	"errors"
	"os"

	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Lenient reads one file into a table, and goes on past the rows that are bad.
type Lenient struct {
	Table   []types.Field
	Options Options
	// JSON decodes the lines of a JSON file, each of which is a message.
	JSON *message.Decoder
	// Emit takes rows, which are valid during the call. Reject takes a row that is not among them.
	// They are called in turn, though not always on the caller's goroutine.
	Emit   func(rows *message.Rows, where func(row int) Place) error
	Reject func(Place, error)
}

// Read reads the first bytes of a file, and closes it. An error that is not Emit's is a fault of
// the file as a whole.
func (l Lenient) Read(ctx context.Context, name string, opened *os.File, size int64) error {
	in := &input{name: name, file: opened, size: size, progress: func(string, float64) {}}
	defer func() { in.file.Close() }()
	if err := in.unzip(ctx); err != nil {
		return err
	}
	options := l.Options
	options.Note, options.reject = func(string) {}, l.Reject
	if format, err := in.format(options); err != nil {
		return err
	} else if format == message.JSON {
		return l.readMessages(ctx, in)
	}
	all := &Files{files: []*file{{in: in}}, tolerant: true}
	if err := all.add(ctx, all.files[0], l.Table, options); err != nil {
		return err
	}
	all.settleTypes(l.Table)
	return all.readRows(ctx, l.Emit)
}

func (l Lenient) readMessages(ctx context.Context, in *input) error {
	var numbers []int
	var messages [][]byte
	text, isFirst := vector.New(types.Bytes), true
	flush := func() error {
		messages = messages[:0]
		for row := range text.Len {
			messages = append(messages, text.Bytes(row))
		}
		err := l.Emit(l.JSON.Decode(messages), func(row int) Place { return Place{linePlace(numbers[row]).Name, messages[row]} })
		text.Reset(types.Bytes)
		numbers = numbers[:0]
		return err
	}
	err := in.eachLine(ctx, l.Options.Encoding, func(line []byte, number int) error {
		// Read line by line, an array would give its last element alone.
		if isFirst && line[0] == '[' {
			return errors.New("it is a JSON array, where JSON Lines has one whole object on each line")
		}
		isFirst = false
		text.AppendBytes(line)
		if numbers = append(numbers, number); text.Len < vector.BatchRows && len(text.Data) < 4*chunkBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// Check refuses options that no file could be read by.
func (o Options) Check() error {
	if _, err := decoderFor(o.Encoding); err != nil {
		return err
	}
	_, err := separatorsFor(o.Separator)
	return err
}
