package rest

import (
	"context"
	"net/http"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ffai/ffai/libs/fault"
)

type headersKey struct{}

// takeHeaders fills in the fields that HTTP carries as headers: any request's
// idempotency_key, and where a request that can follow a stream goes on from.
func takeHeaders(ctx context.Context, req proto.Message) error {
	headers, _ := ctx.Value(headersKey{}).(http.Header)
	message := req.ProtoReflect()
	fields := message.Descriptor().Fields()
	if field, key := fields.ByName("idempotency_key"), headers.Get("Idempotency-Key"); field != nil && key != "" {
		if !utf8.ValidString(key) {
			return fault.Invalid("Idempotency-Key", "must be UTF-8")
		}
		message.Set(field, protoreflect.ValueOfString(key))
	}
	if field := fields.ByName("after"); field != nil && fields.ByName("follow") != nil && headers.Get("Last-Event-ID") != "" {
		after, err := strconv.ParseInt(headers.Get("Last-Event-ID"), 10, 64)
		if err != nil {
			return fault.Invalid("Last-Event-ID", "must be the number of an event")
		}
		message.Set(field, protoreflect.ValueOfInt64(after))
	}
	return nil
}
