package scan

import (
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// None is a scan of a table that finds no row. It is its own reader.
type None struct{ Def *catalogpb.Table }

// Morsels is Scan's.
func (None) Morsels() int { return 0 }

// Tags is Scan's.
func (n None) Tags(column uint32) *vector.Vector { return vector.New(n.Def.Column(column).ValueType()) }

// NewReader is Scan's.
func (n None) NewReader() Reader { return n }

// Counters is Scan's.
func (None) Counters() Counters { return Counters{} }

// Close is Scan's.
func (None) Close() {}

// Open is Reader's.
func (None) Open(int) {}

// OpenSeries is Reader's.
func (None) OpenSeries(uint32, TimeRange, Edge) {}

// Next is Reader's.
func (None) Next() (*Batch, error) { return nil, nil }
