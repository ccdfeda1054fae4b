// Package rest serves the contracts' HTTP routes, with their streams as SSE.
package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/rpc"
	"github.com/ffai/ffai/proto/routes"
)

// New routes to services by name. Requests must already be authenticated.
func New(services map[string]grpc.ClientConnInterface) (http.Handler, error) {
	conn := byOwner(services)
	none := func(string) (string, bool) { return "", false }
	mux := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, newMarshaler()),
		runtime.WithIncomingHeaderMatcher(none),
		runtime.WithOutgoingHeaderMatcher(none),
		runtime.WithUnescapingMode(runtime.UnescapingModeAllExceptReserved),
		runtime.WithDisablePathLengthFallback(),
		runtime.WithDisableHTTPMethodOverride(),
		runtime.WithErrorHandler(func(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, err error) {
			if !errors.Is(err, errDetached) {
				WriteError(w, err)
			}
		}),
		runtime.WithForwardResponseRewriter(translateCauses),
		runtime.WithRoutingErrorHandler(routingError),
		runtime.WithForwardResponseOption(func(_ context.Context, w http.ResponseWriter, resp proto.Message) error {
			if resp == nil {
				// A stream is starting.
				unbuffered(w)
			}
			return nil
		}),
	)
	// A later route replaces an earlier one, and some downloads are described as streams.
	err := errors.Join(routes.Register(context.Background(), mux, eventStreams{conn}), addDownloads(mux, conn))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if route, ok := uploadFor(r); ok {
			route.serve(w, r, conn)
			return
		}
		mux.ServeHTTP(w, r.WithContext(context.WithValue(withQuery(r.Context(), r.URL), headersKey{}, r.Header)))
	}), err
}

// byOwner sends each call to the service that has its method, once the request's query and headers are dealt with.
type byOwner map[string]grpc.ClientConnInterface

func (services byOwner) Invoke(ctx context.Context, method string, in, out any, opts ...grpc.CallOption) error {
	if err := cmp.Or(checkQuery(ctx, method), takeHeaders(ctx, in.(proto.Message))); err != nil {
		return err
	}
	return services[rpc.Owner(method)].Invoke(ctx, method, in, out, opts...)
}

func (services byOwner) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	if err := checkQuery(ctx, method); err != nil {
		return nil, err
	}
	return services[rpc.Owner(method)].NewStream(ctx, desc, method, opts...)
}
