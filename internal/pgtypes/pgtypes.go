// Package pgtypes says how Freshet's types appear to a PostgreSQL client: their OIDs, their
// modifiers and their binary forms. Their text forms are those of package convert. Everything here
// is safe for concurrent use.
package pgtypes

import "freshet/internal/types"

// The release of PostgreSQL that clients are told they speak to. It is the one whose grammar
// Freshet parses.
const (
	ServerVersion       = "17.0"
	ServerVersionNumber = "170000"
)

// Type is a row of PostgreSQL's pg_type.
type Type struct {
	OID uint32
	// ArrayOID is 0 for an array, and ElementOID for any other type.
	ArrayOID, ElementOID uint32
	// Name is typname, as in int4 or _int4.
	Name string
	// Length is the bytes of a value, or -1 where that varies.
	Length int16
	// Category is typcategory.
	Category byte
	// Values is the type that holds its values here.
	Values types.Type
}

// The OIDs that need more than their row says.
const (
	textOID    = 25
	oidOID     = 26
	varcharOID = 1043
)

// Int2VectorOID is announced for a types.Field that is marked so, unless it goes in binary.
const Int2VectorOID = 22

// scalars starts with the type of each kind. Those after it are other names that clients use.
var scalars = []Type{
	{16, 1000, 0, "bool", 1, 'B', types.Bool},
	{21, 1005, 0, "int2", 2, 'N', types.Int16},
	{23, 1007, 0, "int4", 4, 'N', types.Int32},
	{20, 1016, 0, "int8", 8, 'N', types.Int64},
	{700, 1021, 0, "float4", 4, 'N', types.Float32},
	{701, 1022, 0, "float8", 8, 'N', types.Float64},
	{1700, 1231, 0, "numeric", -1, 'N', types.Numeric},
	{textOID, 1009, 0, "text", -1, 'S', types.Text},
	{17, 1001, 0, "bytea", -1, 'U', types.Bytes},
	{1082, 1182, 0, "date", 4, 'D', types.Date},
	{1083, 1183, 0, "time", 8, 'D', types.Time},
	{1114, 1115, 0, "timestamp", 8, 'D', types.Timestamp},
	{1184, 1185, 0, "timestamptz", 8, 'D', types.TimestampTZ},
	{1186, 1187, 0, "interval", 16, 'T', types.Interval},
	{2950, 2951, 0, "uuid", 16, 'U', types.UUID},
	{114, 199, 0, "json", -1, 'U', types.JSON},
	{3802, 3807, 0, "jsonb", -1, 'U', types.JSONB},

	{varcharOID, 1015, 0, "varchar", -1, 'S', types.Text},
	{1042, 1014, 0, "bpchar", -1, 'S', types.Text},
	{19, 1003, 0, "name", 64, 'S', types.Text},
	{18, 1002, 0, "char", 1, 'Z', types.Text},
	{oidOID, 1028, 0, "oid", 4, 'N', types.Int64},
}

// All has every type that a client may name, each followed by its array.
var All, byOID, byKind = index()

func index() (all []Type, byOID map[uint32]*Type, byKind map[types.Kind]*Type) {
	byOID, byKind = map[uint32]*Type{}, map[types.Kind]*Type{}
	for _, t := range scalars {
		array := Type{OID: t.ArrayOID, ElementOID: t.OID, Name: "_" + t.Name, Length: -1, Category: 'A', Values: types.ArrayOf(t.Values)}
		all, byOID[t.OID], byOID[array.OID] = append(all, t, array), &t, &array
		if byKind[t.Values.Kind] == nil {
			byKind[t.Values.Kind] = &t
		}
	}
	return all, byOID, byKind
}

// Find returns the type with an OID, or nil.
func Find(oid uint32) *Type { return byOID[oid] }

// Of returns what a type is to a client. A bare NULL is text.
func Of(t types.Type) *Type {
	switch {
	case t.IsArray():
		return byOID[Of(t.Element()).ArrayOID]
	case t.Kind == types.KindNull:
		return byOID[textOID]
	case t.Length > 0:
		return byOID[varcharOID]
	}
	return byKind[t.Kind]
}

// Modifier returns a type's typmod, or -1 if it has none. An array has that of its elements.
func Modifier(t types.Type) int32 {
	// PostgreSQL counts the length word of a value into these.
	const header = 4
	if t.IsArray() {
		t = t.Element()
	}
	switch {
	case t.Kind == types.KindDecimal:
		return int32(t.Precision)<<16 + int32(t.Scale) + header
	case t.Length > 0:
		return t.Length + header
	case t.IsTimestamp() && t.Precision == 9:
		return 9
	}
	return -1
}
