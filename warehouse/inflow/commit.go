package inflow

import (
	"cmp"
	"context"
	"strconv"

	"freshet/internal/memory"
	"freshet/internal/message"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/tslsm"
)

// Origin says where a row came from, and gives the bytes that it was made of.
type Origin = func(row int) (place string, bytes []byte)

// Commit gathers one atomic step of a source. It holds no lock before Finish. After a failure,
// every later call fails too.
type Commit struct {
	target  *Target
	tx      *tslsm.Tx
	account *memory.Account
	// held is nil where rows go straight to the transaction: in a load, and for a table with no key.
	held      *changes
	truncates bool
	positions map[string]string
	rejects   newest[Reject]
	// rows and rejected count for the source's progress, and bytes for Full.
	rows, rejected, bytes int64
	err                   error
}

// Receipt stands for a commit that is on its way to the disk.
type Receipt = tslsm.Receipt

// Begin starts a commit. Changes to a table with a key are held in memory until Finish.
func (t *Target) Begin() *Commit {
	c := t.BeginLoad()
	if t.def.Key() != nil {
		c.held = newChanges(t.screen.fields)
	}
	return c
}

// BeginLoad starts a commit of any size, which only inserts. A repeated key fails it as a whole.
func (t *Target) BeginLoad() *Commit {
	return &Commit{target: t, tx: t.Store.Begin(), account: t.Budget.NewPriorityAccount(), positions: map[string]string{}, err: t.screen.rules.Begin()}
}

// Abort discards the commit. It does nothing after Finish.
func (c *Commit) Abort() {
	if c.tx != nil {
		c.tx.Abort()
		c.account.Close()
		c.tx, c.err = nil, cmp.Or(c.err, errEnded)
	}
}

var errEnded error = sqlerr.New(sqlerr.Internal, "the source's commit has ended")

// Advance sets one part of the source's position. An empty value removes the part.
func (c *Commit) Advance(part, value string) {
	c.positions[stemOf(c.target.source)+partMark+part] = value
}

// Reject sets a message aside.
func (c *Commit) Reject(place string, bytes []byte, reason error) {
	c.rejected++
	c.rejects.add(newReject(place, bytes, reason))
}

// Truncate removes every row, those written earlier in this commit too.
func (c *Commit) Truncate() {
	if c.err != nil {
		return
	}
	c.tx.Abort()
	if c.tx, c.truncates = c.target.Store.Begin(), true; c.held != nil {
		c.rows, c.held = c.rows+c.held.count(), newChanges(c.target.screen.fields)
	}
}

const (
	// A commit is full at fullBytes, or at one part in fullParts of the budget if that is less.
	fullBytes = 16 << 20
	fullParts = 128
	// The changes that one commit holds may take one part in heldParts.
	heldParts = 4
)

// Full reports whether the commit is large enough to be finished.
func (c *Commit) Full() bool { return c.bytes >= min(fullBytes, c.target.Budget.Limit()/fullParts) }

// Write copies in the rows that can be stored, and rejects the others. origin, which may be called
// until Finish returns, is only called for those. Where it is nil or has no bytes, a row is spelt as JSON.
func (c *Commit) Write(ctx context.Context, rows *message.Rows, origin Origin) error {
	if c.err == nil && rows.Len > 0 {
		c.err = c.target.Work(ctx, func(ctx context.Context) error { return c.write(ctx, rows, origin) })
	}
	return c.err
}

func (c *Commit) write(ctx context.Context, rows *message.Rows, origin Origin) error {
	t := c.target
	passed, err := t.screen.pass(rows)
	if err != nil {
		return err
	}
	for _, fault := range passed.faults {
		c.rejectRow(origin, fault.Row, rows.Fields, rows.Cols, fault.Row, fault.Err)
	}
	if err := t.Admit(ctx, t.def.Id, rows.Len); err != nil {
		return err
	}
	for _, column := range passed.Cols {
		c.bytes += int64(len(column.Data) + 4*len(column.Offsets) + 4*len(column.Codes))
	}
	switch {
	case c.held != nil:
		c.held.mirrors = rows.Mirrors
		c.held.add(passed, origin)
		return c.chargeHeld()
	case t.def.Key() != nil && (passed.ops != nil || passed.kept != nil) && !passed.onlyAdds(t.def.ReplaceOnConflict):
		return errChangesInLoad
	case len(passed.faults) > 0:
		return c.append(ctx, passed.Picked(passed.sound()))
	}
	return c.append(ctx, &passed.Batch)
}

// errChangesInLoad has the code of a repeated key, since both are mended by Begin in place of BeginLoad.
var errChangesInLoad = sqlerr.New(sqlerr.UniqueViolation, "a load cannot change or delete the row of a key")

func (c *Commit) chargeHeld() error {
	bytes := c.held.footprint()
	if limit := c.target.Budget.Limit() / heldParts; bytes > limit {
		return sqlerr.New(sqlerr.LimitExceeded, "one commit of the source has more than %d MiB of changes to a table with a key", limit>>20).WithHint("raise --memory")
	}
	return c.account.Grow(max(0, bytes-c.account.Held()))
}

// rejectRow is for one row of cols, which is row given of its origin.
func (c *Commit) rejectRow(origin Origin, given int, fields []types.Field, cols []*vector.Vector, row int, reason error) {
	var place string
	var bytes []byte
	if origin != nil {
		place, bytes = origin(given)
	}
	if bytes == nil {
		encoder, _ := message.NewEncoder(message.JSON, fields) // The format is known.
		bytes = encoder.Append(nil, cols, row)
	}
	c.Reject(place, bytes, reason)
}

// append takes rows of the declared columns.
func (c *Commit) append(ctx context.Context, rows *vector.Batch) error {
	def := c.target.def
	c.rows += int64(rows.Len)
	return c.tx.Append(ctx, def, withHidden(def, rows))
}

// Finish commits, and returns before the disk is synced. The commit becomes visible by itself.
func (c *Commit) Finish(ctx context.Context) (receipt Receipt, err error) {
	defer c.Abort()
	if c.err != nil {
		return receipt, c.err
	}
	t := c.target
	select {
	case t.unsynced <- struct{}{}:
	case <-ctx.Done():
		return receipt, context.Cause(ctx)
	}
	if err = t.Work(ctx, func(ctx context.Context) (err error) {
		receipt, err = c.finish(ctx)
		return err
	}); err != nil {
		<-t.unsynced
		return receipt, err
	}
	go func() {
		_ = receipt.Wait() // A failed sync fails the next commit too.
		<-t.unsynced
	}()
	return receipt, nil
}

func (c *Commit) finish(ctx context.Context) (Receipt, error) {
	t := c.target
	// DDL on the source takes this lock too, so the check holds until the commit.
	locked, err := c.tx.Lock(ctx, t.def.Id)
	if err != nil {
		return Receipt{}, err
	}
	if tables := locked.Catalog(); tables.Object(t.source.Key()) != t.source || tables.Table(t.def.Id) != t.def {
		return Receipt{}, errAltered
	}
	if c.truncates {
		c.tx.Truncate(t.def.Id)
	}
	if c.held != nil && c.held.Len > 0 {
		if err := c.applyHeld(ctx, locked); err != nil {
			return Receipt{}, err
		}
	}
	rejects, err := t.rejects.stage(ctx, c.tx, c.rejects.items)
	if err != nil {
		return Receipt{}, err
	}
	progress, stem := t.progress, stemOf(t.source)
	progress.Rows, progress.Rejects = progress.Rows+c.rows, progress.Rejects+c.rejected
	c.positions[stem+rowsMark], c.positions[stem+rejectsMark] = strconv.FormatInt(progress.Rows, 10), strconv.FormatInt(progress.Rejects, 10)
	c.tx.SetPositions(t.def.Id, c.positions)
	receipt, err := c.tx.Commit(ctx)
	if err == nil {
		t.progress, t.rejects = progress, rejects
	}
	return receipt, err
}

// NearLimit reports whether changes that belong in one commit must be split even so. It leaves room
// for the held columns to double once more.
func (c *Commit) NearLimit() bool {
	return c.account.Held() >= c.target.Budget.Limit()/heldParts/4
}
