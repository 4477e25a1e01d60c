package exec

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// Analyze runs a plan, drops its rows, and returns a line for each operator, indented under its
// consumer, and then one for the whole. An operator's time includes what it spent waiting for its
// inputs, and is summed over the cores that ran it.
func Analyze(ctx context.Context, plan *pb.Plan, env Env) (lines []string, err error) {
	start := time.Now()
	b := newBuilder(plan, &env)
	b.measuring = true
	root, err := b.run(ctx, plan, func(*vector.Batch) error { return nil })
	if err != nil {
		return nil, err
	}
	lines = root.profile.describe(nil, 0)
	for _, subquery := range b.subqueries {
		lines = subquery.describe(append(lines, "Subquery"), 1)
	}
	if spilled := b.execution.Spilled.Load(); spilled > 0 {
		lines = append(lines, "Spilled to disk: "+humanize.IBytes(uint64(spilled)))
	}
	return append(lines, "Execution time: "+milliseconds(time.Since(start))), nil
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1e3) }

// profile is the work that one operator did.
type profile struct {
	label  string
	inputs []*profile
	// rows counts those under summary nodes too.
	rows, nanos atomic.Int64
	// blocks is nil unless the operator is a scan.
	blocks *blockCounts
}

type blockCounts struct{ read, skipped, summarized atomic.Int64 }

func (c *blockCounts) add(counters scan.Counters) {
	c.read.Add(counters.Read)
	c.skipped.Add(counters.Skipped)
	c.summarized.Add(counters.Summarized)
}

func (p *profile) addTimeSince(start time.Time) { p.nanos.Add(int64(time.Since(start))) }

func (p *profile) describe(lines []string, depth int) []string {
	line := fmt.Sprintf("%s%s  rows=%d time=%s", strings.Repeat("  ", depth), p.label, p.rows.Load(), milliseconds(time.Duration(p.nanos.Load())))
	if c := p.blocks; c != nil {
		line += fmt.Sprintf("  blocks: read=%d skipped=%d from summaries=%d", c.read.Load(), c.skipped.Load(), c.summarized.Load())
	}
	lines = append(lines, line)
	for _, input := range p.inputs {
		lines = input.describe(lines, depth+1)
	}
	return lines
}

// measured returns an operator as a relation, which keeps a profile if the builder is measuring.
func (b *builder) measured(o op.Operator, label string, inputs ...relation) relation {
	if !b.measuring {
		return relation{Operator: o, bare: o}
	}
	p := &profile{label: label}
	for _, input := range inputs {
		p.inputs = append(p.inputs, input.profile)
	}
	return relation{Operator: &meter{o, p}, bare: o, profile: p}
}

// meter is an operator with its work counted. It hides nothing of how rows are stored, so the
// plan runs as it would without it.
type meter struct {
	op.Operator
	profile *profile
}

func (m *meter) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	defer m.profile.addTimeSince(time.Now())
	stream, err := m.Operator.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	return &meterStream{op.Transform(stream, func() op.Step { return m.countRows }), m.profile}, nil
}

func (m *meter) countRows(b *op.Batch) (*op.Batch, error) {
	if b.Nodes == nil {
		m.profile.rows.Add(int64(b.Count()))
		return b, nil
	}
	for _, rows := range b.NodeRows {
		m.profile.rows.Add(rows)
	}
	return b, nil
}

type meterStream struct {
	op.StoredStream
	profile *profile
}

func (s *meterStream) NewCursor() op.Cursor {
	return &meterCursor{s.StoredStream.NewCursor().(op.StoredCursor), s.profile}
}

type meterCursor struct {
	op.StoredCursor
	profile *profile
}

func (c *meterCursor) Open(morsel int) {
	defer c.profile.addTimeSince(time.Now())
	c.StoredCursor.Open(morsel)
}

func (c *meterCursor) Next() (*op.Batch, error) {
	defer c.profile.addTimeSince(time.Now())
	return c.StoredCursor.Next()
}
