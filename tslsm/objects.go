package tslsm

import (
	"maps"
	"slices"

	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
)

// objects is the catalog's records that hold no rows: schemas, views, sequences and functions.
// The store keeps each under its key, and does not look inside.
type objects struct {
	version uint64
	byKey   map[string]*catalogpb.Object
	sorted  []*catalogpb.Object
}

func (o objects) after(change *storepb.ObjectChange) objects {
	next := objects{version: o.version + 1, byKey: map[string]*catalogpb.Object{}}
	maps.Copy(next.byKey, o.byKey)
	for _, key := range change.Dropped {
		delete(next.byKey, key)
	}
	for _, object := range change.Put {
		next.byKey[object.Key()] = object
	}
	for _, key := range slices.Sorted(maps.Keys(next.byKey)) {
		next.sorted = append(next.sorted, next.byKey[key])
	}
	return next
}

// Objects lists the objects by key.
func (c *Catalog) Objects() []*catalogpb.Object { return slices.Clip(c.objects.sorted) }

// Object returns the object with a key, or nil.
func (c *Catalog) Object(key string) *catalogpb.Object { return c.objects.byKey[key] }

// ObjectsVersion is Version for the objects alone.
func (c *Catalog) ObjectsVersion() uint64 { return c.objects.version }

// Put adds an object, or replaces the one with its key.
func (tx *Tx) Put(object *catalogpb.Object) {
	change := tx.objectChange()
	change.Put = append(change.Put, object)
}

// Remove drops an object and its counter, before the transaction's Puts.
func (tx *Tx) Remove(key string) {
	change := tx.objectChange()
	change.Dropped = append(change.Dropped, key)
}

// SetCounter gives an object a counter, or moves the one that it has, at the commit.
func (tx *Tx) SetCounter(key string, to Counter) { tx.objectChange().Counters[key] = to.record() }

func (tx *Tx) objectChange() *storepb.ObjectChange {
	if tx.objects == nil {
		tx.objects = &storepb.ObjectChange{Counters: map[string]*storepb.Counter{}}
	}
	return tx.objects
}

// Require lets a transaction that changes the catalog refuse the one that it would change. The
// check runs with all other commits held back, so it must be quick and must not call the store.
func (tx *Tx) Require(check func(*Catalog) error) { tx.required = check }

// adoptObjects applies a change, which may be nil, with s.mu held.
func (s *Store) adoptObjects(change *storepb.ObjectChange) {
	if change == nil {
		return
	}
	next := *s.catalog
	next.version, next.objects = next.version+1, next.objects.after(change)
	s.catalog = &next
	s.counters.apply(change.Dropped, change.Counters)
}
