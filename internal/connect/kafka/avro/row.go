package avro

import (
	"slices"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/atype"

	"freshet/internal/connect/kafka/datum"
	"freshet/internal/message"
)

// AppendRow spells a record as a flat JSON object. The table stands in for Avro's reader schema: a
// field that names no column goes to the one that its aliases name.
func AppendRow(dst []byte, value any, shape *datum.Shape, columns datum.Columns) (_ []byte, err error) {
	record, ok := value.(map[string]any)
	if !ok {
		return nil, datum.Fault("the message is not an Avro record")
	}
	dst = append(dst, '{')
	for name, value := range record {
		member := shape.Member(name)
		column, found := columns.Find(name)
		for i := 0; !found && member != nil && i < len(member.Aliases); i++ {
			if column, found = columns.Find(member.Aliases[i]); found {
				name = column.Name
			}
		}
		if !found && name != message.OpKey {
			value = nil // It is stored nowhere, so it is no reason to reject the rest.
		}
		if dst, err = datum.AppendMember(dst, name, value, member, column.Type); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

// shapeOf finds what the decoded values do not show: whether a time is a date or has no zone, and
// the types that Kafka Connect names in properties.
func shapeOf(node *avro.SchemaNode) *datum.Shape {
	name, _ := node.Props["connect.name"].(string)
	parameters, _ := node.Props["connect.parameters"].(map[string]any)
	scale, _ := parameters["scale"].(string)
	shape := datum.OfConnectType(name, scale)
	switch {
	case node.LogicalType == atype.Date:
		shape = datum.Shape{Meaning: datum.Date}
	case strings.HasPrefix(node.LogicalType, "local-timestamp-") && node.Type == atype.Long:
		shape.Meaning = datum.Timestamp
	case node.Type == atype.Array:
		shape.Element = shapeOf(node.Items)
	case node.Type == atype.Map:
		shape.Element = shapeOf(node.Values)
	case len(node.Fields) > 0:
		shape.Members = map[string]*datum.Shape{}
		for _, field := range node.Fields {
			shape.Members[field.Name] = shapeOf(&field.Type)
			shape.Members[field.Name].Aliases = field.Aliases
		}
	case len(node.Branches) > 0:
		branches := slices.DeleteFunc(slices.Clone(node.Branches), func(b avro.SchemaNode) bool { return b.Type == atype.Null })
		if len(branches) == 1 {
			return shapeOf(&branches[0])
		}
	}
	return &shape
}
