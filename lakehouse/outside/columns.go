package outside

import (
	"slices"

	"github.com/apache/iceberg-go"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/lakehouse/parquetscan"
	"freshet/proto/catalogpb"
)

// column is a field that is not a struct. Those within a struct have dotted names.
type column struct {
	iceberg.NestedField
	// as is types.Null if Freshet has no type for it.
	as types.Type
}

func (t *Table) columnsOf(schema *iceberg.Schema) (columns []column) {
	// A file that needs the name mapping is searched only at its top level.
	flattens := t.NameMapping() == nil
	var add func(prefix string, fields []iceberg.NestedField)
	add = func(prefix string, fields []iceberg.NestedField) {
		for _, field := range fields {
			field.Name = prefix + field.Name
			if nested, ok := field.Type.(*iceberg.StructType); ok && flattens {
				add(field.Name+".", nested.Fields())
			} else {
				columns = append(columns, column{field, typeOf(field.Type)})
			}
		}
	}
	add("", schema.Fields())
	return columns
}

func typeOf(t iceberg.Type) types.Type {
	switch t := t.(type) {
	case iceberg.BooleanType:
		return types.Bool
	case iceberg.Int32Type:
		return types.Int32
	case iceberg.Int64Type:
		return types.Int64
	case iceberg.Float32Type:
		return types.Float32
	case iceberg.Float64Type:
		return types.Float64
	case iceberg.DecimalType:
		return types.Decimal(t.Precision(), t.Scale())
	case iceberg.StringType:
		return types.Text
	case iceberg.BinaryType, iceberg.FixedType:
		return types.Bytes
	case iceberg.UUIDType:
		return types.UUID
	case iceberg.DateType:
		return types.Date
	case iceberg.TimeType:
		return types.Time
	case iceberg.TimestampType:
		return types.Timestamp
	case iceberg.TimestampTzType:
		return types.TimestampTZ
	case iceberg.TimestampNsType:
		return types.TimestampNano
	case iceberg.TimestampTzNsType:
		return types.TimestampTZNano
	case *iceberg.ListType:
		if element := typeOf(t.Element); element != types.Null && !element.IsArray() {
			return types.ArrayOf(element)
		}
	}
	return types.Null
}

// Attach returns the columns of the table, all or those named, and notes in an attachment what
// they stand for.
func (t *Table) Attach(at *catalogpb.Attachment, only []string) (fields []types.Field, err error) {
	all := t.columnsOf(t.CurrentSchema())
	chosen := all
	if len(only) > 0 {
		chosen = nil
	}
	for _, name := range only {
		found := slices.IndexFunc(all, func(c column) bool { return c.Name == name })
		if found < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the Iceberg table %s has no column %q", t.label, name)
		}
		chosen = append(chosen, all[found])
	}
	at.Uuid, at.Rows, at.FieldIds = t.TableUUID().String(), t.Rows(), nil
	taken := map[string]bool{catalogpb.SeqName: true, catalogpb.ArrivalName: true}
	for _, c := range chosen {
		if c.as == types.Null {
			return nil, sqlerr.Unsupported("the Iceberg type %s of column %q", c.Type, c.Name).WithHint("list the other columns in the option columns")
		}
		for taken[c.Name] {
			c.Name += "_"
		}
		taken[c.Name] = true
		fields, at.FieldIds = append(fields, types.Field{Name: c.Name, Type: c.as}), append(at.FieldIds, int32(c.ID))
	}
	return fields, nil
}

// attachedFields checks that the columns of an attached table can still be read as they were.
func (t *Table) attachedFields(def *catalogpb.Table) (map[uint32]parquetscan.Field, error) {
	changed := func(format string, args ...any) error {
		return sqlerr.New(sqlerr.NotReady, format, args...).WithHint("drop the foreign table %q and create it again", def.Name)
	}
	if t.TableUUID().String() != def.Attachment.Uuid {
		return nil, changed("%s is no longer the Iceberg table that was attached", t.label)
	}
	fields, now := map[uint32]parquetscan.Field{}, t.columnsOf(t.CurrentSchema())
	for i, attached := range def.Declared() {
		at := slices.IndexFunc(now, func(c column) bool { return c.ID == int(def.Attachment.FieldIds[i]) })
		if at < 0 {
			return nil, changed("column %q has been dropped from the Iceberg table %s", attached.Name, t.label)
		}
		if now[at].as != attached.ValueType() {
			return nil, changed("column %q of the Iceberg table %s has become %s", attached.Name, t.label, now[at].Type)
		}
		field, err := t.field(now[at])
		if err != nil {
			return nil, err
		}
		fields[attached.Id] = field
	}
	return fields, nil
}

func (t *Table) field(c column) (parquetscan.Field, error) {
	field := parquetscan.Field{ID: c.ID, Type: c.as, Names: []string{c.Name}}
	for _, mapped := range t.NameMapping() {
		if mapped.ID() == c.ID {
			field.Names = mapped.Names
		}
	}
	if c.InitialDefault != nil {
		return field, sqlerr.Unsupported("the initial default of the Iceberg column %q", c.Name).WithHint("list the other columns in the option columns")
	}
	return field, nil
}

// fieldByID finds a field that may have been dropped since.
func (t *Table) fieldByID(id int) (parquetscan.Field, error) {
	for _, schema := range slices.Backward(append(slices.Clone(t.Schemas()), t.CurrentSchema())) {
		columns := t.columnsOf(schema)
		if at := slices.IndexFunc(columns, func(c column) bool { return c.ID == id && c.as != types.Null }); at >= 0 {
			return t.field(columns[at])
		}
	}
	return parquetscan.Field{}, sqlerr.Unsupported("an equality delete on field %d of the Iceberg table %s", id, t.label)
}
