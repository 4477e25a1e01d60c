package flightsql

import (
	"cmp"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

// unpack reads a Flight SQL command, a request or a ticket: all travel inside an Any.
func unpack(packed []byte) (proto.Message, error) {
	var envelope anypb.Any
	if proto.Unmarshal(packed, &envelope) == nil {
		if message, err := envelope.UnmarshalNew(); err == nil {
			if err := refuseTransaction(message); err != nil {
				return nil, err
			}
			return message, nil
		}
	}
	return nil, badRequest("what was sent is not a Flight SQL command or ticket").
		WithHint(`plain Flight takes the DoGet ticket {"sql": "..."} and the DoPut path [table]`)
}

func pack(message proto.Message) ([]byte, error) {
	envelope, err := anypb.New(message)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(envelope)
}

func refuseTransaction(message proto.Message) error {
	if command, ok := message.(interface{ GetTransactionId() []byte }); ok && len(command.GetTransactionId()) > 0 {
		return sqlerr.Unsupported("a transaction of several statements")
	}
	return nil
}

func unsupported(command proto.Message) error {
	return sqlerr.Unsupported("%s in this call", proto.MessageName(command).Name())
}

// checkCatalog accepts the one catalog, or none.
func checkCatalog(name string) error {
	if cmp.Or(name, warehouse.CatalogName) == warehouse.CatalogName {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedSchema, "catalog %q does not exist", name).
		WithHint("the only catalog is %q", warehouse.CatalogName)
}
