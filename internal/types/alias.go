package types

// Alias is a type of PostgreSQL's catalog whose values are those of a plain type, read or written
// in another way. Only the binder follows it: no plan or stored table has one.
type Alias uint8

// The aliases, each with the type of its values.
const (
	NoAlias      Alias = iota
	RegClass           // BIGINT: the OID of a relation, written as its name
	RegType            // likewise of a type,
	RegProc            // a function,
	RegNamespace       // a schema
	RegRole            // and a user
	Vector             // an array that counts from 0, written with spaces: int2vector and oidvector
	FromZero           // an array that counts from 0: what a cast leaves of a Vector
	Numbered           // BIGINT[]: a record of an array's element x and its position n
)

var aliasNames = [...]string{
	RegClass: "regclass", RegType: "regtype", RegProc: "regproc", RegNamespace: "regnamespace", RegRole: "regrole",
	Vector: "vector", FromZero: "array", Numbered: "record",
}

func (a Alias) String() string { return aliasNames[a] }

// IsOID reports whether a is one of the types that name an object.
func (a Alias) IsOID() bool { return a >= RegClass && a <= RegRole }

// CountsFromZero reports whether a is an array whose first subscript is 0.
func (a Alias) CountsFromZero() bool { return a == Vector || a == FromZero }
