package rest

import (
	"context"
	"net/http"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/ffai/ffai/libs/chinese"
	"github.com/ffai/ffai/libs/text"
)

// maxMessageBytes keeps an error from echoing a huge input.
const maxMessageBytes = 8 << 10

// Refuser is a ResponseWriter whose client expects errors in another shape.
type Refuser interface {
	WriteRefusal(httpStatus int, message string)
}

// WriteError answers with a gRPC error's HTTP status, and the error as JSON.
func WriteError(w http.ResponseWriter, err error) {
	known := status.Convert(err)
	WriteStatus(w, runtime.HTTPStatusFromCode(known.Code()), known)
}

// WriteStatus is for the HTTP statuses that no gRPC code maps to.
func WriteStatus(w http.ResponseWriter, httpStatus int, known *status.Status) {
	switch httpStatus {
	case http.StatusUnauthorized:
		// RFC 6750 wants a parameter, and Swift's HTTP client on Linux crashes without one.
		w.Header().Set("WWW-Authenticate", `Bearer realm="FFAI"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	answer := known.Proto()
	if answersInChinese(w) {
		chinese.Refusal(answer)
	}
	answer.Message = text.Valid(text.Head(answer.GetMessage(), maxMessageBytes))
	if refuser, ok := w.(Refuser); ok {
		refuser.WriteRefusal(httpStatus, answer.GetMessage())
		return
	}
	body, err := protojson.Marshal(answer)
	if err != nil {
		answer.Details = nil
		body, _ = protojson.Marshal(answer)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(httpStatus)
	_, _ = w.Write(append(body, '\n'))
}

func routingError(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, httpStatus int) {
	code := codes.InvalidArgument
	if httpStatus == http.StatusNotFound {
		code = codes.NotFound
	}
	WriteStatus(w, httpStatus, status.Newf(code, "there is no route for %s %s", r.Method, r.URL.EscapedPath()))
}

// NotFound answers a path outside the API.
func NotFound(w http.ResponseWriter, r *http.Request) {
	routingError(r.Context(), nil, nil, w, r, http.StatusNotFound)
}
