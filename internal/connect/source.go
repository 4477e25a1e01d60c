package connect

import (
	"context"

	"freshet/internal/memory"
	"freshet/internal/message"
	"freshet/internal/sqlerr"
	"freshet/warehouse/inflow"
)

// Source is one run of a source. Its commits belong to one goroutine; the rest is safe for any.
type Source struct {
	Link
	*status
	target *inflow.Target
}

// Position is what was committed when the run began. Its parts and their values are the connector's own.
func (s *Source) Position() map[string]string { return s.target.Position() }

// Budget is what the messages that a connector holds count against.
func (s *Source) Budget() *memory.Budget { return s.target.Budget }

// Begin starts a commit of changes. There is one open commit at a time.
func (s *Source) Begin() *Commit { return &Commit{s.target.Begin(), s.status} }

// BeginLoad starts a commit of any size, which only inserts. A repeated key fails it as a whole.
func (s *Source) BeginLoad() *Commit { return &Commit{s.target.BeginLoad(), s.status} }

// Commit is rows, rejects and a position that become durable together.
type Commit struct {
	*inflow.Commit
	status *status
}

// Origin says where a row came from, and gives the bytes that it was made of.
type Origin = inflow.Origin

// Receipt stands for a commit that is on its way to the disk.
type Receipt = inflow.Receipt

// Write copies in the rows that can be stored, and rejects the others. origin may be nil.
func (c *Commit) Write(ctx context.Context, rows *message.Rows, origin Origin) error {
	return classed(c.Commit.Write(ctx, rows, origin))
}

// Finish commits, and returns before the disk is synced.
func (c *Commit) Finish(ctx context.Context) (Receipt, error) {
	receipt, err := c.Commit.Finish(ctx)
	if err == nil {
		c.status.progressed.Store(true)
	}
	return receipt, classed(err)
}

// DecoderOptions are those that NewDecoder reads.
var DecoderOptions = []Option{
	{Name: "unknown_keys", Default: "ignore", Choices: []string{"ignore", "reject"}},
	{Name: "epoch", Choices: []string{"s", "ms", "us", "ns"}},
	{Name: "separator"},
	{Name: "columns"},
}

// NewDecoder returns a decoder of messages into the table's columns.
func (s *Source) NewDecoder(format string) (*message.Decoder, error) {
	decoder, err := s.newDecoder(format, s.noteIgnored)
	return decoder, Fatal(err)
}

// CheckDecoder is for a connector's Check.
func (l Link) CheckDecoder(format string) error {
	_, err := l.newDecoder(format, nil)
	return err
}

func (l Link) newDecoder(format string, ignored func(key string)) (*message.Decoder, error) {
	return message.NewDecoder(format, l.Table.Fields, message.Options{
		Epoch: l.Options["epoch"], Separator: l.Options["separator"], Columns: l.List("columns"),
		Unknown: func(key string) error {
			if l.Options["unknown_keys"] == "reject" {
				return sqlerr.New(sqlerr.UndefinedColumn, "column %.100q of %q does not exist", key, l.Table.Name)
			}
			ignored(key)
			return nil
		},
	})
}
