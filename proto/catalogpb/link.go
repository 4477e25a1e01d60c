package catalogpb

import (
	"crypto/rand"
	"encoding/hex"
	"time"

	"google.golang.org/protobuf/proto"
)

// The kinds of object that hold a Link. They lie in no schema.
const (
	SourceKind      ObjectKind = "source"
	SinkKind        ObjectKind = "sink"
	DroppedLinkKind ObjectKind = "dropped link"
)

// NewLinkID returns one that no other link has.
func NewLinkID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

// Direction is SourceKind or SinkKind, for a dropped link too.
func (l *Link) Direction() ObjectKind {
	if l.Sink {
		return SinkKind
	}
	return SourceKind
}

// IsDropped reports whether the link is only kept to be cleaned up after.
func (l *Link) IsDropped() bool { return l.GetDroppedName() != "" }

func (l *Link) kind() ObjectKind {
	if l.IsDropped() {
		return DroppedLinkKind
	}
	return l.Direction()
}

// LinkObject returns the record of a link.
func LinkObject(name string, link *Link) *Object {
	return &Object{Name: name, Definition: &Object_Link{Link: link}}
}

// Remains returns the record that stays when the object is dropped, or nil if none does.
func (o *Object) Remains(now time.Time) *Object {
	if !o.GetLink().GetCleansUp() || o.GetLink().Restored {
		return nil
	}
	link := proto.CloneOf(o.GetLink())
	link.Table, link.Rejects, link.Paused, link.Failure = 0, 0, false, ""
	link.DroppedName, link.DroppedMicros = o.Name, now.UnixMicro()
	return LinkObject(link.Id, link)
}
