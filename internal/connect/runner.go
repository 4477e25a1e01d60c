package connect

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
	"freshet/warehouse"
)

const (
	// checkTimeout bounds what a statement asks of another service.
	checkTimeout = 10 * time.Second
	// patience bounds the wait for links to stop, and for a dropped one's first try at cleaning up.
	// A source that is late to stop can commit nothing.
	patience = 5 * time.Second
)

// Runner keeps the links of a warehouse running. It is safe for concurrent use.
type Runner struct {
	warehouse  *warehouse.Warehouse
	connectors []Connector
	files      string

	mu sync.Mutex
	// jobs has the newest job of each link by id. It is nil once the runner is closed.
	jobs map[string]*job
}

// Start takes charge of a warehouse's links, and waits for none of them. files is --files, or empty.
func Start(w *warehouse.Warehouse, files string, connectors ...Connector) (_ *Runner, err error) {
	if files != "" {
		if files, err = filepath.Abs(files); err != nil {
			return nil, err
		}
	}
	r := &Runner{warehouse: w, connectors: connectors, files: files, jobs: map[string]*job{}}
	w.Connect(r)
	r.match()
	return r, nil
}

// Close stops every link. Call it before the warehouse's.
func (r *Runner) Close() {
	var ends []<-chan struct{}
	r.mu.Lock()
	for _, j := range r.jobs {
		j.stop()
		ends = append(ends, j.done)
	}
	r.jobs = nil
	r.mu.Unlock()
	await(ends)
}

// Follow starts and stops links to match the catalog, and waits for those that it has stopped.
func (r *Runner) Follow() { await(r.match()) }

func await(events []<-chan struct{}) {
	deadline := time.After(patience)
	for _, event := range events {
		select {
		case <-event:
		case <-deadline:
			return
		}
	}
}

// match returns what a statement should wait for.
func (r *Runner) match() (events []<-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.jobs == nil {
		return nil
	}
	links := r.warehouse.Links()
	before := r.jobs
	r.jobs = map[string]*job{}
	for _, old := range before {
		if !slices.Contains(links, old.record) {
			old.stop()
			events = append(events, old.done)
		}
	}
	for _, record := range links {
		id := record.GetLink().Id
		if r.jobs[id] = before[id]; before[id] == nil || before[id].record != record {
			if r.jobs[id] = r.startJob(record, before[id]); record.GetLink().IsDropped() {
				events = append(events, r.jobs[id].tried)
			}
		}
	}
	return events
}

func (r *Runner) connectorOf(link *catalogpb.Link) (*Connector, error) {
	name := strings.ToLower(link.Options[connectorOption])
	var names []string
	for i, connector := range r.connectors {
		if (connector.Write != nil) != link.Sink {
			continue
		}
		if names = append(names, connector.Name); connector.Name == name {
			return &r.connectors[i], nil
		}
	}
	// A URL that is given here by mistake may hold a password.
	scheme, _, _ := strings.Cut(name, ":")
	err := Invalid("there is no connector %.40q for a %s", scheme, link.Direction())
	if name == "" {
		err = Invalid("a %s needs the option %s", link.Direction(), connectorOption)
	}
	return nil, warehouse.Suggest(err.WithHint("the connectors are %s", strings.Join(names, ", ")), name, names)
}

func (r *Runner) linkOf(record *catalogpb.Object, connector *Connector) Link {
	link := Link{Name: record.Name, ID: record.GetLink().Id, Options: connector.withDefaults(record.GetLink().Options), Files: r.files}
	if record.GetLink().IsDropped() {
		link.Name = record.GetLink().DroppedName
	}
	return link
}

// Admit judges a link's options for the warehouse.
func (r *Runner) Admit(ctx context.Context, old, record *catalogpb.Object, table *Table) (*Table, error) {
	written := record.GetLink()
	connector, err := r.connectorOf(written)
	if err != nil {
		return nil, err
	}
	written.Options[connectorOption], written.CleansUp = connector.Name, connector.Drop != nil
	if err := connector.settle(written.Options, old.GetLink().GetOptions()); err != nil {
		return nil, err
	}
	if err := r.checkSharing(record, connector); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if table, err = connector.admit(ctx, r.linkOf(record, connector), table); err == nil {
		return table, nil
	}
	code := sqlerr.CodeOf(err)
	if code == sqlerr.Internal || code == sqlerr.Canceled {
		code = sqlerr.InvalidParameterValue
	}
	return nil, sqlerr.New(code, "%s", connector.scrubber(written.Options).Replace(err.Error()))
}

// checkSharing refuses a second source for a table, if either would remove the other's rows.
func (r *Runner) checkSharing(record *catalogpb.Object, connector *Connector) error {
	for _, other := range r.warehouse.Links() {
		if record.Kind() != catalogpb.SourceKind || other.Kind() != catalogpb.SourceKind || other.Name == record.Name || other.GetLink().Table != record.GetLink().Table {
			continue
		}
		if its, err := r.connectorOf(other.GetLink()); connector.Replaces || err == nil && its.Replaces {
			return sqlerr.New(sqlerr.InvalidDefinition, "the table already has the source %q, and a database's snapshot would remove the other source's rows", other.Name).
				WithHint("give each source a table, and query their union as a view")
		}
	}
	return nil
}

// admit returns nil for a missing table that the connector cannot describe.
func (c *Connector) admit(ctx context.Context, link Link, table *Table) (*Table, error) {
	if table == nil && c.Describe == nil {
		return nil, nil
	}
	if table == nil {
		described, err := c.Describe(ctx, link)
		if err != nil {
			return nil, err
		}
		table = &described
	}
	if link.Table = *table; c.Check == nil {
		return table, nil
	}
	return table, c.Check(ctx, link)
}

// Status says how a link is doing.
func (r *Runner) Status(record *catalogpb.Object) warehouse.LinkStatus {
	link, now := record.GetLink(), warehouse.LinkStatus{State: starting}
	r.mu.Lock()
	if j := r.jobs[link.Id]; j != nil && j.record == record {
		now = j.read()
	}
	r.mu.Unlock()
	if connector, err := r.connectorOf(link); err == nil {
		now.Connector, now.Options = connector.Name, connector.shown(link.Options)
	}
	if link.Paused {
		now.State, now.LastError = paused, link.Failure
	} else if link.IsDropped() {
		now.State = dropping
	}
	return now
}
