// Package grpcapi serves over gRPC, to holders of an API key, the methods that they could call over REST.
package grpcapi

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
)

const (
	contentType     = "application/grpc"
	maxMessageBytes = 32 << 20
)

// Is reports whether a request is a gRPC call.
func Is(r *http.Request) bool {
	return r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), contentType)
}

// Before stands before the guard. It answers health checks, which need no key,
// and has the guard's refusals worded as gRPC's.
func Before(guard http.Handler, ready func(context.Context) bool) http.Handler {
	open := grpc.NewServer(grpc.MaxRecvMsgSize(1 << 10))
	grpc_health_v1.RegisterHealthServer(open, health{ready: ready})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/grpc.health.v1.Health/") {
			open.ServeHTTP(w, r)
		} else {
			guard.ServeHTTP(reply{w}, r)
		}
	})
}

// New stands behind the guard, for what came through Before.
func New(services map[string]grpc.ClientConnInterface) http.Handler {
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxMessageBytes), grpc.UnknownServiceHandler(proxy(services).carry))
	described := reflection.ServerOptions{Services: catalog{}, DescriptorResolver: catalog{}}
	reflectionv1.RegisterServerReflectionServer(server, reflection.NewServerV1(described))
	reflectionv1alpha.RegisterServerReflectionServer(server, reflection.NewServer(described))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server.ServeHTTP(w.(reply).ResponseWriter, r)
	})
}

// reply is the response to a gRPC client.
type reply struct{ http.ResponseWriter }

var refusals = map[int]codes.Code{
	http.StatusBadRequest:         codes.InvalidArgument,
	http.StatusUnauthorized:       codes.Unauthenticated,
	http.StatusForbidden:          codes.PermissionDenied,
	http.StatusTooManyRequests:    codes.ResourceExhausted,
	http.StatusServiceUnavailable: codes.Unavailable,
	http.StatusGatewayTimeout:     codes.DeadlineExceeded,
}

// WriteRefusal answers with headers alone, which gRPC reads as trailers.
func (w reply) WriteRefusal(httpStatus int, message string) {
	code, known := refusals[httpStatus]
	if !known {
		code = codes.Internal
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Grpc-Status", strconv.Itoa(int(code)))
	w.Header().Set("Grpc-Message", url.PathEscape(message))
	w.WriteHeader(http.StatusOK)
}

type health struct {
	grpc_health_v1.UnimplementedHealthServer
	ready func(context.Context) bool
}

func (h health) Check(ctx context.Context, _ *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	if !h.ready(ctx) {
		return &grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_NOT_SERVING}, nil
	}
	return &grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_SERVING}, nil
}
