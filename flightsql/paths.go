package flightsql

import (
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"freshet/warehouse"
)

// ListFlights lists the tables and views that the client may know of, each by the path [schema, table].
func (s *service) ListFlights(criteria *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	if len(criteria.Expression) > 0 {
		return badRequest("ListFlights takes no criteria")
	}
	session := clientOf(stream.Context()).session
	for _, table := range session.Tables() {
		if warehouse.IsSystemSchema(table.Schema) {
			continue
		}
		descriptor := &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{table.Schema, table.Name}}
		ticket, err := json.Marshal(Query{SQL: queryOfPath(descriptor.Path)})
		if err != nil {
			return err
		}
		if err := stream.Send(flightInfo(descriptor, tableSchema(table, session), ticket, unknownCount)); err != nil {
			return err
		}
	}
	return nil
}

// commandOf takes a path for the query that reads its table.
func commandOf(descriptor *flight.FlightDescriptor) (proto.Message, error) {
	if descriptor.Type != flight.DescriptorPATH {
		return unpack(descriptor.Cmd)
	}
	return &pb.CommandStatementQuery{Query: queryOfPath(descriptor.Path)}, checkPath(descriptor.Path)
}

func checkPath(path []string) error {
	if len(path) < 1 || len(path) > 2 {
		return badRequest("the path %q is neither [table] nor [schema, table]", path)
	}
	return nil
}

func queryOfPath(path []string) string {
	quoted := make([]string, len(path))
	for i, name := range path {
		quoted[i] = quoteName(name)
	}
	return "TABLE " + strings.Join(quoted, ".")
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
