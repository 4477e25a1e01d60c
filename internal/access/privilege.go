// Package access decides who is asking, and what they may do.
//
// A door turns Credentials into a Login, through a Gate that slows guessing. The planner then
// works for an Actor, whose Require is the one place where a right is checked. Users, tokens and
// grants are records of the catalog, so a check holds for as long as the catalog's version does;
// when that moves, Login.Verify and Recheck say whether running work may go on.
//
// Records are never changed in place. An Actor belongs to one goroutine; all else may be shared.
package access

import (
	"strings"

	"freshet/proto/catalogpb"
)

// Privilege is a set of rights. The values are stored.
type Privilege uint32

// The privileges that GRANT gives.
const (
	Select Privilege = 1 << iota
	Insert
	Update
	Delete
	Truncate
	Maintain
	Usage
	Create
)

// The privileges that cannot be given.
const (
	// Drop belongs to an object's owner and to its schema's.
	Drop Privilege = 1 << (16 + iota)
	Own
	// Any is held by whoever may know of an object.
	Any = ^Privilege(0)
)

var privilegeNames = []string{"SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "MAINTAIN", "USAGE", "CREATE"}

// PrivilegeNamed returns the privilege of a name in any case, or 0.
func PrivilegeNamed(name string) Privilege {
	for bit, known := range privilegeNames {
		if strings.EqualFold(name, known) {
			return 1 << bit
		}
	}
	return 0
}

// Names spells the privileges of a set that can be granted.
func (p Privilege) Names() (names []string) {
	for bit, name := range privilegeNames {
		if p&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Securable is a *catalogpb.Table or a *catalogpb.Object.
type Securable interface {
	GetSchema() string
	GetName() string
	GetAcl() *catalogpb.Acl
}

func kindOf(on Securable) catalogpb.ObjectKind {
	if object, ok := on.(*catalogpb.Object); ok {
		return object.Kind()
	}
	return "table"
}

// Label names a table or an object in a message.
func Label(on Securable) string {
	if object, ok := on.(*catalogpb.Object); ok {
		return object.Label()
	}
	return on.(*catalogpb.Table).Label()
}

// All returns what GRANT ALL gives on a table or an object.
func All(on Securable) Privilege {
	switch kindOf(on) {
	case catalogpb.SchemaKind:
		return Usage | Create
	case catalogpb.SequenceKind:
		return Usage | Select | Update
	}
	return Select | Insert | Update | Delete | Truncate | Maintain
}

// OpenTo returns rights that give everyone a privilege.
func OpenTo(privilege Privilege) *catalogpb.Acl {
	return &catalogpb.Acl{Grants: []*catalogpb.Grant{{Privileges: uint32(privilege)}}}
}

// Catalog holds users and tokens, and all that rights are kept on.
type Catalog interface {
	Tables() []*catalogpb.Table
	Objects() []*catalogpb.Object
	Object(key string) *catalogpb.Object
}

// Schema returns the record of a schema that exists. A built-in one has none until its rights are
// changed, and till then anyone may look into it.
func Schema(catalog Catalog, name string) *catalogpb.Object {
	if schema := catalog.Object(catalogpb.SchemaKind.Key(name, "")); schema != nil {
		return schema
	}
	return &catalogpb.Object{Schema: name, Acl: OpenTo(Usage)}
}

// User returns the record of a user, or nil.
func User(catalog Catalog, name string) *catalogpb.Object {
	return catalog.Object(catalogpb.UserKind.Key("", name))
}

// Token returns the record of a token, or nil.
func Token(catalog Catalog, name string) *catalogpb.Object {
	return catalog.Object(catalogpb.TokenKind.Key("", name))
}
