package flightsql

import (
	"context"
	"slices"
	"strconv"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

// The session options that drivers know. Any other is a setting, as for SET.
const (
	catalogOption = "catalog"
	schemaOption  = "schema"
)

func getSessionOptions(ctx context.Context, _ []byte) (proto.Message, error) {
	session := clientOf(ctx).session
	options := session.Settings()
	options[catalogOption], options[schemaOption] = warehouse.CatalogName, session.Schema()
	reply := &pb.GetSessionOptionsResult{SessionOptions: map[string]*pb.SessionOptionValue{}}
	for name, value := range options {
		reply.SessionOptions[name] = &pb.SessionOptionValue{OptionValue: &pb.SessionOptionValue_StringValue{StringValue: value}}
	}
	return reply, nil
}

func setSessionOptions(ctx context.Context, body []byte) (proto.Message, error) {
	var request pb.SetSessionOptionsRequest
	if err := proto.Unmarshal(body, &request); err != nil {
		return nil, badRequest("the request is not a SetSessionOptionsRequest: %w", err)
	}
	reply := &pb.SetSessionOptionsResult{Errors: map[string]*pb.SetSessionOptionsResult_Error{}}
	for name, value := range request.SessionOptions {
		if err := setOption(clientOf(ctx).session, name, value); sqlerr.CodeOf(err) == sqlerr.UndefinedObject {
			reply.Errors[name] = &pb.SetSessionOptionsResult_Error{Value: pb.SetSessionOptionsResult_INVALID_NAME}
		} else if err != nil {
			reply.Errors[name] = &pb.SetSessionOptionsResult_Error{Value: pb.SetSessionOptionsResult_INVALID_VALUE}
		}
	}
	return reply, nil
}

// setOption takes text or a whole number, or no value for the default.
func setOption(session *warehouse.Session, name string, value *pb.SessionOptionValue) error {
	var text *string
	switch value := value.GetOptionValue().(type) {
	case nil:
	case *pb.SessionOptionValue_StringValue:
		text = &value.StringValue
	case *pb.SessionOptionValue_Int64Value:
		text = new(strconv.FormatInt(value.Int64Value, 10))
	default:
		return badRequest("an option is text or a whole number")
	}
	switch {
	case name == catalogOption:
		return checkCatalog(value.GetStringValue())
	case name != schemaOption:
		return session.Set(name, text)
	case text == nil:
		return session.Set("search_path", nil)
	case !slices.Contains(session.Schemas(), *text):
		return sqlerr.New(sqlerr.UndefinedSchema, "schema %q does not exist", *text)
	}
	return session.Set("search_path", new(quoteName(*text)))
}
