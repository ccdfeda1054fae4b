package rest

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/rpc"
)

type queryKey struct{}

// withQuery lets checkQuery see a request's parameters.
func withQuery(ctx context.Context, u *url.URL) context.Context {
	if u.RawQuery == "" {
		return ctx
	}
	return context.WithValue(ctx, queryKey{}, u.Query())
}

// checkQuery refuses the query parameters that grpc-gateway would ignore: a
// misspelt filter must not look as if it had been applied.
func checkQuery(ctx context.Context, fullMethod string) error {
	query, _ := ctx.Value(queryKey{}).(url.Values)
	if len(query) == 0 {
		return nil
	}
	found := rpc.Describe(fullMethod)
	rule, _ := proto.GetExtension(found.Options(), annotations.E_Http).(*annotations.HttpRule)
	fields := found.Input().Fields()
	var violations fault.Violations
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if rule.GetBody() == "*" || !namesField(fields, name) {
			violations.Add(name, "is not a query parameter of this route")
		}
	}
	return violations.Err()
}

// namesField accepts "field", "field.subfield" and "field[key]", in either spelling of a name.
func namesField(fields protoreflect.FieldDescriptors, parameter string) bool {
	path, _, _ := strings.Cut(parameter, "[")
	name, rest, nested := strings.Cut(path, ".")
	field := fields.ByJSONName(name)
	if field == nil {
		field = fields.ByName(protoreflect.Name(name))
	}
	return field != nil && (!nested || (field.Message() != nil && namesField(field.Message().Fields(), rest)))
}
